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

// forkServerFiles holds a fork server's driver. The sandboxes that it forks into see it too, read-only.
const forkServerFiles = scratch + "/forkserver"

// controlTimeout is how long a fork server's guest may take to start or end another.
const controlTimeout = 5 * time.Second

// makeForkServer makes the sandbox a fork server's sandbox. Its process keeps the right
// to enter the namespaces below it, and has no Landlock, whose rules would not
// cover what is mounted there later.
func makeForkServer(builder *native.Builder) error {
	ours, theirs, err := sandbox.SocketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return err
	}
	builder.OnRelease(ours.Close)
	builder.ForkServerHandle = &sandbox.ForkServerHandle{Socket: ours, Root: identify(builder.Plan.Root.Steps)}
	builder.Dirs.ForkServer = forkServerFiles
	builder.Plan.GuestRequestSocket = builder.Inherit(theirs)
	builder.Plan.Landlock, builder.Plan.Seccomp = nil, confine.Seccomp(confine.Exposure{ForkServer: true})
	// The kernel would count every run within the fork server against this limit, so one run could stop its forks.
	builder.Plan.Rlimits = slices.DeleteFunc(builder.Plan.Rlimits, func(limit confine.Rlimit) bool {
		return limit.Resource == unix.RLIMIT_NPROC
	})
	// Without these links nothing in a mount can pass for the user's own Python settings.
	builder.Plan.Links = nil
	return nil
}

// startWithin has a fork server's guest start the guest of the sandbox being built.
func startWithin(ctx context.Context, builder *native.Builder, spec sandbox.Spec) (*sandbox.Box, error) {
	if err := inherit(builder.Plan.Root, spec.Within.ForkServerHandle()); err != nil {
		return nil, builder.Discard(err)
	}
	showDriver := confine.Step{Op: confine.Bind, Path: forkServerFiles, Arg: forkServerFiles}
	builder.Plan.Root.Steps = append(builder.Plan.Root.Steps, showDriver)
	builder.Plan.ForkRequestSocket = builder.NextDescriptor()
	control, theirControl, controlErr := sandbox.SocketPair(unix.SOCK_STREAM)
	stream, theirStream, streamErr := sandbox.SocketPair(unix.SOCK_STREAM)
	err := errors.Join(controlErr, streamErr)
	if err == nil {
		user := confine.User{UID: confine.InsideID, GID: confine.InsideID}
		namespaces := confine.Namespaces{User: user, HostNetwork: spec.HostNetwork}
		files := append([]*os.File{theirControl, theirStream}, builder.Files...)
		err = send(spec.Within.ForkServerHandle().Socket, namespaces, files)
	}
	theirControl.Close()
	theirStream.Close()
	if err == nil {
		_ = control.SetDeadline(time.Now().Add(controlTimeout))
		_, err = control.Read(make([]byte, 1))
	}
	if err != nil {
		control.Close()
		stream.Close()
		return nil, builder.Discard(fmt.Errorf("asking a fork server for a sandbox: %w", err))
	}
	builder.Stream = stream
	return builder.Attach(ctx, func() error {
		defer control.Close()
		_ = control.SetDeadline(time.Now().Add(controlTimeout))
		_, _ = control.Write([]byte{0})
		_, _ = io.Copy(io.Discard, control)
		return nil
	}, spec)
}

func send(socket *os.File, namespaces confine.Namespaces, files []*os.File) error {
	packet := wire.Encode(namespaces)
	var fds []int
	for _, file := range files {
		fds = append(fds, int(file.Fd()))
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	controlErr := raw.Control(func(fd uintptr) {
		err = unix.Sendmsg(int(fd), packet, unix.UnixRights(fds...), nil, unix.MSG_NOSIGNAL)
	})
	return errors.Join(controlErr, err)
}
