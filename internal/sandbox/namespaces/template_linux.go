package namespaces

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/native"
	"github.com/sandpit/sandpit/internal/wire"
)

// templateFiles holds a template's driver. The sandboxes that it forks into see it too, read-only.
const templateFiles = scratch + "/template"

// tiePatience is how long a template's guest may take to start or end another.
const tiePatience = 5 * time.Second

// hostTemplate makes a draft a template's sandbox. Its process keeps the right
// to enter the namespaces below it, and has no Landlock, whose rules would not
// cover what is mounted there later.
func hostTemplate(draft *native.Draft) error {
	ours, theirs, err := sandbox.SocketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return err
	}
	draft.OnRelease(ours.Close)
	draft.Nursery, draft.Dirs.Template = &sandbox.Nursery{Socket: ours, Root: identify(draft.Plan.Root.Steps)}, templateFiles
	draft.Plan.Nursery = draft.Inherit(theirs)
	draft.Plan.Landlock, draft.Plan.Seccomp = nil, confine.Seccomp(confine.Exposure{Template: true})
	// The kernel would count every run within the template against this limit, so one run could stop its forks.
	draft.Plan.Rlimits = slices.DeleteFunc(draft.Plan.Rlimits, func(limit confine.Rlimit) bool { return limit.Resource == unix.RLIMIT_NPROC })
	// Without these links nothing in a mount can pass for the user's own Python settings.
	draft.Plan.Links = nil
	return nil
}

// startWithin has a template's guest start the draft's.
func startWithin(ctx context.Context, draft *native.Draft, spec sandbox.Spec) (*sandbox.Box, error) {
	if err := inherit(draft.Plan.Root, spec.Within.Nursery()); err != nil {
		return nil, draft.Discard(err)
	}
	draft.Plan.Root.Steps = append(draft.Plan.Root.Steps, confine.Step{Op: confine.Bind, Path: templateFiles, Arg: templateFiles})
	draft.Plan.Template = draft.NextDescriptor()
	tie, theirTie, tieErr := sandbox.SocketPair(unix.SOCK_STREAM)
	stream, theirStream, streamErr := sandbox.SocketPair(unix.SOCK_STREAM)
	err := errors.Join(tieErr, streamErr)
	if err == nil {
		nest := confine.Nest{User: confine.User{UID: confine.InsideID, GID: confine.InsideID}, HostNetwork: spec.HostNetwork}
		err = send(spec.Within.Nursery().Socket, nest, append([]*os.File{theirTie, theirStream}, draft.Files...))
	}
	theirTie.Close()
	theirStream.Close()
	if err == nil {
		_ = tie.SetDeadline(time.Now().Add(tiePatience))
		_, err = tie.Read(make([]byte, 1))
	}
	if err != nil {
		tie.Close()
		stream.Close()
		return nil, draft.Discard(fmt.Errorf("asking a template for a sandbox: %w", err))
	}
	draft.Stream = stream
	return draft.Attach(ctx, func() error {
		defer tie.Close()
		_ = tie.SetDeadline(time.Now().Add(tiePatience))
		_, _ = tie.Write([]byte{0})
		_, _ = io.Copy(io.Discard, tie)
		return nil
	}, spec)
}

func send(socket *os.File, nest confine.Nest, files []*os.File) error {
	packet := wire.Encode(nest)
	var fds []int
	for _, file := range files {
		fds = append(fds, int(file.Fd()))
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	controlErr := raw.Control(func(fd uintptr) { err = unix.Sendmsg(int(fd), packet, unix.UnixRights(fds...), nil, unix.MSG_NOSIGNAL) })
	return errors.Join(controlErr, err)
}
