package namespaces

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/guest"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/native"
)

// cloneAsRoot opens the mounts that need a root server's rights: the operator's,
// which are mapped so that id has their owner's access, and any other that lies
// beneath a folder of someone else's.
func (b *backend) cloneAsRoot(builder *native.Builder, view sandbox.View, id int) error {
	for i := range builder.Plan.Root.Steps {
		step := &builder.Plan.Root.Steps[i]
		if step.Op != confine.Bind {
			continue
		}
		var err error
		tree := 0
		isOperators := func(m sandbox.ResolvedMount) bool { return m.Kind == sandbox.Operator && m.Real == step.Arg }
		if slices.ContainsFunc(view.Mounts, isOperators) {
			if tree, err = b.cloneMapped(*step, id); err != nil {
				return sandbox.Refuse("--mount %s: a root server must id-map it, which this system or file system refuses (%v); "+
					"run Sandpit as the folder's owner", step.Arg, err)
			}
		} else if sandbox.Within(step.Arg, "/home") {
			// After a failure the guest tries for itself, and says what is wrong.
			tree, _ = confine.CloneTree(*step, 0)
		}
		if tree != 0 {
			step.Tree = builder.Inherit(os.NewFile(uintptr(tree), step.Arg))
		}
	}
	return nil
}

func (b *backend) cloneMapped(step confine.Step, id int) (int, error) {
	var stat unix.Stat_t
	if err := unix.Lstat(step.Arg, &stat); err != nil {
		return 0, err
	}
	idmap, err := b.idmaps.get(b.options, confine.User{UID: int(stat.Uid), GID: int(stat.Gid)}, id)
	if err != nil {
		return 0, err
	}
	return confine.CloneTree(step, int(idmap.Fd()))
}

// idmaps holds a user namespace for each owner of a mount, which maps that owner to the programs' id.
type idmaps struct {
	mu      sync.Mutex
	byOwner map[confine.User]*os.File
}

func (m *idmaps) get(options sandbox.Options, owner confine.User, id int) (*os.File, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if namespace := m.byOwner[owner]; namespace != nil {
		return namespace, nil
	}
	// A namespace is made by a process. This one is a guest that is never given a plan.
	program, _ := options.Program() // It fails only away from Linux.
	ours, theirs, err := sandbox.SocketPair(unix.SOCK_STREAM)
	if err != nil {
		return nil, err
	}
	defer ours.Close()
	defer theirs.Close()
	holder, err := os.StartProcess(program, []string{"sandpit", guest.OnDescriptor}, &os.ProcAttr{
		Env: []string{}, Files: []*os.File{nil, nil, nil, theirs},
		Sys: &syscall.SysProcAttr{
			Cloneflags:  unix.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{ContainerID: owner.UID, HostID: id, Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: owner.GID, HostID: id, Size: 1}},
		},
	})
	if err != nil {
		return nil, err
	}
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/user", holder.Pid))
	_ = holder.Kill()
	_, _ = holder.Wait()
	if err != nil {
		return nil, err
	}
	if m.byOwner == nil {
		m.byOwner = map[confine.User]*os.File{}
	}
	m.byOwner[owner] = namespace
	return namespace, nil
}

func (m *idmaps) close() (err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, namespace := range m.byOwner {
		err = errors.Join(err, namespace.Close())
	}
	m.byOwner = nil
	return err
}
