package unflushed

import (
	"encoding/binary"
	"strings"
	"testing"
)

// area lays out a file whose stdout holds text.
func area(text string) []byte {
	const self, begin, end, buffer = 0x7f0000001000, 64, 72, 128
	file := make([]byte, Size)
	for at, offset := range map[int]int{0: 0, 8: begin, 32: begin, 40: end, begin: buffer, end: buffer + len(text)} {
		binary.LittleEndian.PutUint64(file[at:], self+uint64(offset))
	}
	copy(file[buffer:], text+"stale")
	return file
}

func TestWhatAKilledFlushHadWrittenIsNotRepeated(t *testing.T) {
	page := strings.Repeat("a", pipeAtom-1) + "b"
	for _, c := range []struct{ buffer, killedAfter, want string }{
		{"two\n", "", "two\n"},
		{"two\n", "one\n", "two\n"},
		{"two\n", "one\ntwo\n", ""},
		{"\ntwo", "one\n", "\ntwo"},
		{page + "rest", "one\n" + page, "rest"},
	} {
		if got := Read(area(c.buffer), c.killedAfter); got != c.want {
			t.Errorf("%.20q after %.20q gave %.20q, want %q", c.buffer, c.killedAfter, got, c.want)
		}
	}
}

func FuzzAProgramMayWriteAnythingInTheFile(f *testing.F) {
	f.Add(area("text")[:140])
	f.Add(area("text")[:70])
	f.Add(Blank().Data[:48])
	f.Add([]byte(strings.Repeat("\xff", 64)))
	f.Fuzz(func(t *testing.T, file []byte) {
		if got := Read(file, "x"); len(got) > 2*len(file) {
			t.Errorf("%d bytes came of %d", len(got), len(file))
		}
	})
}
