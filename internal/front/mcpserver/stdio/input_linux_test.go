package stdio

import (
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestPolledInputIsReadWholeAndStaysBlockingForOthers(t *testing.T) {
	var pipe [2]int
	sockets, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil || unix.Pipe2(pipe[:], unix.O_CLOEXEC) != nil {
		t.Fatal("no pipe or socket", err)
	}
	for name, ends := range map[string][2]int{"pipe": pipe, "socket": sockets} {
		in, out := os.NewFile(uintptr(ends[0]), name), os.NewFile(uintptr(ends[1]), name)
		defer in.Close()
		reader := polled(in)
		if flags, _ := unix.FcntlInt(uintptr(ends[0]), unix.F_GETFL, 0); reader == io.Reader(in) || flags&unix.O_NONBLOCK != 0 {
			t.Errorf("%s: got a %T, and the flags %#o", name, reader, flags)
		}
		want := strings.Repeat("line\n", 200_000)
		go func() {
			_, _ = out.WriteString(want)
			out.Close()
		}()
		if got, err := io.ReadAll(reader); string(got) != want || err != nil {
			t.Errorf("%s: read %d bytes, %v", name, len(got), err)
		}
	}
}
