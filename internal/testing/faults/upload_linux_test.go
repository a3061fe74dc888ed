//go:build slow

package faults

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/sandpit/sandpit/internal/sandbox"
)

func TestUploadsLeaveNothingOnAFullDiskOrAfterAKill(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a command a small disk")
	}
	s := newFixture(t)
	must(t, os.Mkdir(s.Path("cache"), 0o755))
	cmd := s.command("bash", "serve")
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `mount -t tmpfs -o size=1m,mode=755 small "$0" && exec "$@"`, s.Path("cache")}, cmd.Args...)
	cmd.SysProcAttr.Unshareflags = syscall.CLONE_NEWNS
	server := s.start(cmd)
	// An open folder keeps the disk once its server has gone.
	folder, err := os.Open(fmt.Sprintf("/proc/%d/root%s", server.Process.Pid, s.Path("cache")))
	must(t, err)
	defer folder.Close()
	isHalfFull := func() bool { return sandbox.HasLessRoom(fmt.Sprint("/proc/self/fd/", folder.Fd()), 512<<10) }

	content := strings.Repeat("x", 600<<10)
	id, err := server.Upload(t.Context(), strings.NewReader(content))
	must(t, err)
	// The first has a length, and the second fails only as it is written.
	for _, body := range []io.Reader{strings.NewReader(content), io.MultiReader(strings.NewReader(content[:500<<10]))} {
		var refusal struct{ Retry bool }
		must(t, server.Call(t.Context(), http.StatusInsufficientStorage, &refusal, "POST", "/v1/uploads", body, "Expect: 100-continue"))
		if !refusal.Retry {
			t.Error("a full disk is not to be retried")
		}
	}
	must(t, server.DeleteUpload(t.Context(), id))
	_, err = server.Upload(t.Context(), strings.NewReader(content))
	must(t, err)

	before := isHalfFull()
	_ = server.Stop(syscall.SIGKILL)
	if !before {
		t.Fatal("the upload took no room")
	}
	eventually(t, "the upload's room is free", func() bool { return !isHalfFull() })
}
