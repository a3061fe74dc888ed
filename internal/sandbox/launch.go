package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/sandpit/sandpit/internal/safefs"
)

// Program is the path to start a guest by. On Linux the default still works after the binary has been replaced.
func (o Options) Program() (string, error) {
	switch {
	case o.GuestBinary != "" && runtime.GOOS == "linux":
		return o.GuestBinary, nil
	case runtime.GOOS == "linux":
		return Self, nil
	}
	return os.Executable()
}

// Self is Dirs.Self on Linux: the guest's binary, to a child that has yet to exec.
const Self = "/proc/self/exe"

// Launched is a guest on this machine. It ends when its Stream is closed.
type Launched struct {
	Stream io.ReadWriteCloser
	Cmd    *exec.Cmd
}

// Wait waits for a guest whose stream is closed, and kills one that does not end.
func (l *Launched) Wait() error {
	// A guest that is busy has yet to see its stream end, and without namespaces or a cgroup only it can end its tree.
	defer time.AfterFunc(time.Second, func() { _ = l.Cmd.Process.Signal(syscall.SIGTERM) }).Stop()
	defer time.AfterFunc(5*time.Second, func() { _ = l.Cmd.Process.Kill() }).Stop()
	// Apart from SIGSYS, its status says nothing that its stream did not.
	if err := l.Cmd.Wait(); err != nil && strings.Contains(err.Error(), "bad system call") {
		return ErrForbiddenCall
	}
	return nil
}

// ErrForbiddenCall is a guest that the host's seccomp filter killed, as systemd's SystemCallFilter does.
var ErrForbiddenCall = errors.New("the host's system call filter killed the sandbox's first process")

// Scratch is a private host folder that holds a sandbox's writable folders, on tiers that have no mounts.
type Scratch struct {
	Path string
	Dirs Dirs
}

// NewScratch makes the folder, in parent or else the system's temporary one. The guest makes those within it.
func NewScratch(parent string) (Scratch, error) {
	dir, err := os.MkdirTemp(parent, "sandpit-")
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return Scratch{}, fmt.Errorf("making the sandbox's folder: %w; set TMPDIR to a writable one", err)
	}
	in := func(name string) string { return filepath.Join(dir, name) }
	return Scratch{dir, Dirs{Workspace: in("workspace"), Home: in("home"), Tmp: in("tmp"), Private: in("private")}}, nil
}

// Remove removes the folder, whatever a program left in it.
func (s Scratch) Remove() error { return safefs.RemoveAll(s.Path) }

// Then returns a Release that calls each in turn.
func Then(releases ...func() error) func() error {
	return func() (err error) {
		for _, release := range releases {
			err = errors.Join(err, release())
		}
		return err
	}
}
