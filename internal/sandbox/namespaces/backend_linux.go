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

func (*backend) Name() string            { return Name }
func (*backend) Path(host string) string { return host }
func (b *backend) Close() error          { return b.idmaps.close() }

// Check says why spec would be refused, without starting anything.
func (*backend) Check(spec sandbox.Spec) error {
	view, err := native.Resolve(spec)
	if err == nil {
		_, err = planRoot(view, spec)
	}
	return err
}

func (b *backend) Start(ctx context.Context, spec sandbox.Spec) (*sandbox.Box, error) {
	id, err := native.SpareID()
	if err != nil {
		return nil, err
	}
	view, err := native.Resolve(spec)
	if err != nil {
		return nil, err
	}
	layout, err := planRoot(view, spec)
	if err != nil {
		return nil, err
	}
	draft := &native.Draft{Guest: sandbox.Guest{Dirs: layout.dirs, Plan: b.plan(view, layout, spec)}}
	err = limit(draft, spec.Limits, id == 0)
	if err == nil && spec.Within != nil {
		return startWithin(ctx, draft, spec)
	}
	if err == nil && spec.Template {
		err = hostTemplate(draft)
	}
	nest := confine.Nest{User: confine.User{UID: os.Geteuid(), GID: os.Getegid()}, HostNetwork: spec.HostNetwork}
	if err == nil && id != 0 {
		nest.User, nest.Privileged = confine.User{UID: id, GID: id}, true
		draft.Plan.User = &confine.User{UID: confine.InsideID, GID: confine.InsideID}
		err = cmp.Or(native.HandOver(view, id), b.cloneAsRoot(draft, view, id))
	}
	if err != nil {
		return nil, draft.Discard(err)
	}
	return draft.Launch(ctx, b.options, &nest, spec)
}

func (b *backend) plan(view sandbox.View, layout layout, spec sandbox.Spec) confine.Plan {
	plan := confine.Plan{
		Root:  &confine.Root{Steps: layout.steps, Loopback: !spec.HostNetwork, Hostname: hostname},
		Links: sandbox.HomeLinks(spec.Mounts, layout.dirs.Home, b.Path),
	}
	// A template runs no program, and is given a filter of its own.
	if native.HasWritable(view) && !spec.Template {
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

func limit(draft *native.Draft, limits sandbox.Limits, sameUser bool) error {
	if err := draft.Limit(limits, sameUser); err != nil {
		return err
	}
	if draft.Meter == nil {
		// The mount keeps the disk limit, which it rounds up to a page.
		draft.Plan.Watch.Tmpfs, draft.Plan.Watch.Disk = []string{scratch}, limits.Disk+int64(os.Getpagesize())
	} else {
		draft.Plan.Memory.Tmpfs = []string{scratch}
	}
	// Before Linux 5.14 the count is of all the user's processes.
	if kernelAtLeast(5, 14) {
		draft.CountProcesses(limits)
	}
	return nil
}
