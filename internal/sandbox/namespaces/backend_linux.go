package namespaces

import (
	"cmp"
	"context"
	"os"
	"sync"

	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/native"
)

type backend struct {
	options sandbox.Options
	abi     func() int
	// filter is for sandboxes without writable mounts.
	filter func() []byte
	idmaps idmaps
}

// New returns the backend.
func New(options sandbox.Options) sandbox.Backend {
	filter := sync.OnceValue(func() []byte { return confine.Seccomp(confine.Exposure{}) })
	return &backend{options: options, abi: sync.OnceValue(confine.LandlockABI), filter: filter}
}

func (*backend) Name() string            { return name }
func (*backend) Traits() sandbox.Traits  { return traits }
func (*backend) Path(host string) string { return host }
func (b *backend) Close() error          { return b.idmaps.close() }

// Check says why spec would be refused, without starting anything.
func (*backend) Check(spec sandbox.Spec) error {
	view, err := native.Resolve(spec)
	if err == nil {
		_, err = planRoot(view, nil, spec)
	}
	return err
}

func (b *backend) Start(ctx context.Context, spec sandbox.Spec) (*sandbox.Box, error) {
	if spec.Within != nil {
		id, _ := native.SpareID() // It served for the fork server.
		return b.startWithin(ctx, spec, id == 0)
	}
	view, err := native.Resolve(spec)
	if err != nil {
		return nil, err
	}
	copies := view.Copies()
	if len(copies) > 0 && spec.ForkServer {
		return nil, errCopyShared
	}
	if chooseOverlays(copies) {
		// Only trying shows whether the kernel, its security module and the folder's file system allow an overlay.
		if box, err := b.start(ctx, spec, view, copies); err == nil || ctx.Err() != nil || sandbox.Transient(err) {
			return box, err
		}
		copies = view.Copies()
	}
	return b.start(ctx, spec, view, copies)
}

func (b *backend) start(ctx context.Context, spec sandbox.Spec, view sandbox.View, copies sandbox.Copies) (*sandbox.Box, error) {
	id, err := native.SpareID()
	if err != nil {
		return nil, err
	}
	if err := copies.MakeRoom(ctx, &spec.Limits); err != nil {
		return nil, err
	}
	layout, err := planRoot(view, copies, spec)
	if err != nil {
		return nil, err
	}
	builder := newBuilder()
	builder.Dirs, builder.Copies, builder.Plan = layout.dirs, copies, b.plan(view, layout, spec)
	err = limit(builder, spec.Limits, id == 0)
	if err == nil && spec.ForkServer {
		err = makeForkServer(builder)
	}
	namespaces := confine.Namespaces{User: confine.User{UID: os.Geteuid(), GID: os.Getegid()}, HostNetwork: spec.HostNetwork}
	if err == nil && id != 0 {
		namespaces.User, namespaces.Privileged = confine.User{UID: id, GID: id}, true
		builder.Plan.User = &confine.User{UID: confine.InsideID, GID: confine.InsideID}
		err = cmp.Or(native.HandOver(view, id), b.cloneAsRoot(builder, view, id))
	}
	if err != nil {
		return nil, builder.Discard(err)
	}
	return builder.Launch(ctx, b.options, &namespaces, spec)
}

func newBuilder() *native.Builder {
	// Without it Bash looks up its user, for which the C library makes a socket, and the network namespace cannot serve again.
	return &native.Builder{Guest: sandbox.Guest{Env: []string{"SHELL=" + loginShell}}}
}

func (b *backend) plan(view sandbox.View, layout layout, spec sandbox.Spec) confine.Plan {
	plan := confine.Plan{
		Root:  &confine.Root{Steps: layout.steps, Loopback: !spec.HostNetwork, Hostname: hostname},
		Links: sandbox.HomeLinks(spec.Mounts, layout.dirs.Home, b.Path),
	}
	// A fork server runs no program, and is given a filter of its own.
	if view.HasWritable() && !spec.ForkServer {
		plan.Exposure = &confine.Exposure{WritableMounts: true}
	} else {
		plan.Seccomp = b.filter()
	}
	// At ABI 1 Landlock forbids every rename between folders, which costs more than it adds here.
	if abi := b.abi(); abi >= confine.ABIRefer {
		plan.Landlock = confine.NewLandlock(abi, layout.rules, false)
	}
	return plan
}

func limit(builder *native.Builder, limits sandbox.Limits, sameUser bool) error {
	if err := builder.Limit(limits, sameUser); err != nil {
		return err
	}
	if builder.Meter == nil {
		// The mount keeps the disk limit, which it rounds up to a page.
		builder.Plan.Watch.Tmpfs, builder.Plan.Watch.Disk = []string{scratch}, limits.Disk+int64(os.Getpagesize())
	} else {
		builder.Plan.Memory.Tmpfs = []string{scratch}
	}
	// Before Linux 5.14 the count is of all the user's processes.
	if kernelAtLeast(5, 14) {
		builder.CountProcesses(limits)
	}
	return nil
}
