package native

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/cgroup"
)

// Limit plans the limits on memory, processes and CPU: by a cgroup, or else by
// the guest's watchdog. sameUser says that the guest runs as the server's user.
// limits.Disk is what the sandbox's folders may hold in memory.
func (b *Builder) Limit(limits sandbox.Limits, sameUser bool) error {
	b.Plan.Rlimits = confine.BaseRlimits()
	parent, err := cgroup.Find(sandbox.Transient)
	if sandbox.Transient(err) {
		return fmt.Errorf("looking for a cgroup: %w", err)
	} else if err != nil {
		b.Plan.Watch = &confine.Watch{Memory: limits.Memory, Processes: limits.Processes, CPUs: limits.CPUs}
		return nil
	}
	if limits.CPUs > 0 && !parent.LimitsCPU() {
		b.Plan.Watch = &confine.Watch{CPUs: limits.CPUs}
	}
	group, err := parent.New(cgroup.Limits{
		Memory: limits.Memory, Files: limits.Disk, Processes: limits.Processes, CPUs: limits.CPUs,
	})
	if err != nil {
		return err
	}
	b.Meter = group
	b.OnRelease(group.Remove)
	if err := b.guardMemory(group, limits); err != nil {
		return err
	}
	procsFiles, err := group.OpenProcsFiles()
	for _, procsFile := range procsFiles {
		b.Plan.Cgroups = append(b.Plan.Cgroups, b.Inherit(procsFile))
	}
	if err != nil || group.Folder() == "" || !sameUser {
		return err
	}
	folder, err := os.OpenFile(group.Folder(), unix.O_PATH, 0)
	if err == nil {
		b.Plan.CgroupFolder = b.Inherit(folder)
	}
	return err
}

// guardMemory has the guest tell the programs' memory from their files, which the group cannot.
func (b *Builder) guardMemory(group *cgroup.Group, limits sandbox.Limits) error {
	files, err := group.MemoryFiles()
	inherit := func(file *os.File) int {
		if file == nil {
			return 0
		}
		return b.Inherit(file)
	}
	b.Plan.Memory = &confine.Memory{Limit: limits.Memory, Files: limits.Disk, Cgroup: confine.CgroupFiles{
		Stat: inherit(files.Stat), Peak: inherit(files.Peak), Events: inherit(files.Events),
	}}
	return err
}

// AddRlimit adds a resource limit for each process. It comes after Limit.
func (b *Builder) AddRlimit(resource int, value uint64) {
	b.Plan.Rlimits = append(b.Plan.Rlimits, confine.Rlimit{Resource: resource, Value: value})
}

// CountProcesses adds the kernel's limit on a user's processes, where no cgroup
// has one. It is right only for a sandbox with a user, or a user namespace, to itself.
func (b *Builder) CountProcesses(limits sandbox.Limits) {
	if b.Meter == nil {
		b.AddRlimit(unix.RLIMIT_NPROC, uint64(limits.Processes+confine.GuestThreads))
		b.Plan.Watch.Processes = 0
	}
}
