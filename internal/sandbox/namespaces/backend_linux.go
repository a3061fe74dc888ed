package namespaces

import (
	"context"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/native"
)

// insideID is the uid and gid of programs, as they see it.
const insideID = 1000

type backend struct {
	options sandbox.Options
	abi     func() int
	// filters are for sandboxes without writable mounts, and with them.
	filters map[bool]func() []byte
	idmaps  idmaps
}

// New returns the backend.
func New(options sandbox.Options) sandbox.Backend {
	b := &backend{options: options, abi: sync.OnceValue(confine.LandlockABI), filters: map[bool]func() []byte{}}
	for _, writable := range []bool{false, true} {
		b.filters[writable] = sync.OnceValue(func() []byte { return confine.Seccomp(confine.Exposure{WritableMounts: writable}) })
	}
	return b
}

func (*backend) Name() string            { return Name }
func (*backend) Path(host string) string { return host }
func (b *backend) Close() error          { return b.idmaps.close() }

// Check says why spec would be refused, without starting anything.
func (*backend) Check(spec sandbox.Spec) error {
	view, err := native.Resolve(spec)
	if err == nil {
		_, err = planRoot(view, spec, hostFiles{})
	}
	return err
}

func (b *backend) Start(ctx context.Context, spec sandbox.Spec) (*sandbox.Box, error) {
	draft, attr, err := b.draft(spec)
	if err != nil {
		return nil, err
	}
	return draft.Launch(ctx, b.options, attr, spec)
}

func (b *backend) draft(spec sandbox.Spec) (*native.Draft, syscall.SysProcAttr, error) {
	id, err := native.SpareID()
	if err != nil {
		return nil, syscall.SysProcAttr{}, err
	}
	attr := attributes(id, spec.HostNetwork)
	view, err := native.Resolve(spec)
	if err != nil {
		return nil, attr, err
	}
	layout, err := planRoot(view, spec, hostFiles{})
	if err != nil {
		return nil, attr, err
	}
	draft := &native.Draft{Guest: sandbox.Guest{Dirs: layout.dirs, Plan: b.plan(view, layout, spec)}}
	if err := b.limit(draft, spec.Limits, id == 0); err != nil {
		return nil, attr, draft.Discard(err)
	}
	if id == 0 {
		return draft, attr, nil
	}
	draft.Plan.User = &confine.User{UID: insideID, GID: insideID}
	if err := native.HandOver(view, id); err != nil {
		return nil, attr, draft.Discard(err)
	}
	if err := b.cloneAsRoot(draft, view, id); err != nil {
		return nil, attr, draft.Discard(err)
	}
	return draft, attr, nil
}

func (b *backend) plan(view sandbox.View, layout layout, spec sandbox.Spec) confine.Plan {
	plan := confine.Plan{
		Root:    &confine.Root{Steps: layout.steps, Loopback: !spec.HostNetwork, Hostname: hostname},
		Links:   sandbox.HomeLinks(spec.Mounts, layout.dirs.Home, b.Path),
		Seccomp: b.filters[native.HasWritable(view)](),
	}
	// At ABI 1 Landlock forbids every rename between folders, which costs more than it adds here.
	if abi := b.abi(); abi >= confine.ABIRefer {
		plan.Landlock = confine.NewLandlock(abi, layout.rules, false)
	}
	return plan
}

func (*backend) limit(draft *native.Draft, limits sandbox.Limits, sameUser bool) error {
	if err := draft.Limit(limits, sameUser); err != nil {
		return err
	}
	if draft.Meter == nil {
		draft.Plan.Watch.Tmpfs = scratch
	}
	// Before Linux 5.14 the count is of all the user's processes.
	if kernelAtLeast(5, 14) {
		draft.CountProcesses(limits)
	}
	return nil
}

// attributes starts a guest in its namespaces. With an id, the server is root and programs run as that id.
func attributes(id int, hostNetwork bool) syscall.SysProcAttr {
	uid, gid := id, id
	if id == 0 {
		uid, gid = os.Geteuid(), os.Getegid()
	}
	attr := syscall.SysProcAttr{
		Cloneflags:                 unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS,
		UidMappings:                []syscall.SysProcIDMap{{ContainerID: insideID, HostID: uid, Size: 1}},
		GidMappings:                []syscall.SysProcIDMap{{ContainerID: insideID, HostID: gid, Size: 1}},
		GidMappingsEnableSetgroups: id != 0,
		// The guest is not root inside, so only these survive its exec. They count in its namespaces alone.
		AmbientCaps: []uintptr{
			unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_SETUID, unix.CAP_SETGID,
			unix.CAP_SETPCAP, unix.CAP_DAC_OVERRIDE, unix.CAP_SYS_PTRACE,
		},
	}
	if !hostNetwork {
		attr.Cloneflags |= unix.CLONE_NEWNET
	}
	return attr
}
