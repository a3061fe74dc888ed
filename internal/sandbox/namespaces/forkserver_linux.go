package namespaces

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/native"
)

// forkServerFiles holds a fork server's driver. The sandboxes that it forks into see it too, read-only.
const forkServerFiles = scratch + "/forkserver"

// replanTime is how long a plan of nothing but toolchains serves before it is checked against the host's files
// again. Sandboxes wait in the pool for far longer.
const replanTime = 250 * time.Millisecond

// A forkServer is the handle of a fork server's sandbox.
type forkServer struct {
	root   []rootStep
	guests guests

	mu sync.Mutex
	// plan and dirs are those of the sandboxes within it, as they were at planned.
	plan    confine.Plan
	dirs    sandbox.Dirs
	planned time.Time
}

// makeForkServer makes the sandbox a fork server's sandbox. Its process keeps the right
// to enter the namespaces below it, and has no Landlock, whose rules would not
// cover what is mounted there later.
func makeForkServer(builder *native.Builder) error {
	ours, theirs, err := sandbox.SocketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return err
	}
	server := &forkServer{root: identify(builder.Plan.Root.Steps), guests: guests{socket: ours}}
	builder.OnRelease(server.guests.close)
	builder.ForkServerHandle = server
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

// startWithin has one of a fork server's reusable guests make the sandbox.
func (b *backend) startWithin(ctx context.Context, spec sandbox.Spec, sameUser bool) (*sandbox.Box, error) {
	server := spec.Within.ForkServerHandle().(*forkServer)
	builder := newBuilder()
	var err error
	if builder.Plan, builder.Dirs, err = b.planWithin(server, spec); err != nil {
		return nil, err
	}
	builder.Plan.WatchSockets = spec.Brief && !spec.HostNetwork
	if err := limit(builder, spec.Limits, sameUser); err != nil {
		return nil, builder.Discard(err)
	}
	stream, theirStream, err := sandbox.SocketPair(unix.SOCK_STREAM)
	if err != nil {
		return nil, builder.Discard(err)
	}
	guest, err := server.guests.ask(append([]*os.File{theirStream}, builder.Files...))
	if theirStream.Close(); err != nil {
		stream.Close()
		return nil, builder.Discard(fmt.Errorf("asking a fork server for a sandbox: %w", err))
	}
	builder.Stream = stream
	return builder.Attach(ctx, func() error {
		server.guests.release(guest)
		return nil
	}, spec)
}

func (b *backend) planWithin(server *forkServer, spec sandbox.Spec) (confine.Plan, sandbox.Dirs, error) {
	server.mu.Lock()
	defer server.mu.Unlock()
	// Each call must see the operator's mounts as they are when it begins.
	if time.Since(server.planned) < replanTime && !spec.HasOperatorMounts() {
		return server.plan, server.dirs, nil
	}
	view, err := native.Resolve(spec)
	if err != nil {
		return confine.Plan{}, sandbox.Dirs{}, err
	}
	if len(view.Copies()) > 0 {
		return confine.Plan{}, sandbox.Dirs{}, errCopyShared
	}
	layout, err := planRoot(view, nil, spec)
	if err != nil {
		return confine.Plan{}, sandbox.Dirs{}, err
	}
	plan := b.plan(view, layout, spec)
	// The guest makes the filters, once.
	plan.Seccomp, plan.Exposure = nil, &confine.Exposure{WritableMounts: view.HasWritable()}
	if err := inherit(plan.Root, server.root); err != nil {
		return confine.Plan{}, sandbox.Dirs{}, err
	}
	server.plan, server.dirs, server.planned = plan, layout.dirs, time.Now()
	return plan, layout.dirs, nil
}

var errCopyShared = errors.New("a sandbox with a copy mount cannot share a fork server's root")
