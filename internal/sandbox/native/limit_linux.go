package native

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/sandpit/sandpit/internal/cgroup"
	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// Limit plans the limits on memory, processes and CPU: by a cgroup, or else by
// the guest's watchdog. sameUser says that the guest runs as the server's user.
// limits.Disk is what the sandbox's folders may hold in memory.
func (d *Draft) Limit(limits sandbox.Limits, sameUser bool) error {
	d.Plan.Rlimits = []confine.Rlimit{{Resource: unix.RLIMIT_CORE}, {Resource: unix.RLIMIT_NOFILE, Value: 8192}}
	parent, err := cgroup.Find(sandbox.Passing)
	if sandbox.Passing(err) {
		return fmt.Errorf("looking for a cgroup: %w", err)
	} else if err != nil {
		d.Plan.Watch = &confine.Watch{Memory: limits.Memory, Processes: limits.Processes, CPUs: limits.CPUs}
		return nil
	}
	if limits.CPUs > 0 && !parent.LimitsCPU() {
		d.Plan.Watch = &confine.Watch{CPUs: limits.CPUs}
	}
	group, err := parent.New(cgroup.Limits{
		Memory: limits.Memory, Files: limits.Disk, Processes: limits.Processes, CPUs: limits.CPUs,
	})
	if err != nil {
		return err
	}
	d.Meter = group
	d.OnRelease(group.Remove)
	if err := d.guardMemory(group, limits); err != nil {
		return err
	}
	doors, err := group.Doors()
	for _, door := range doors {
		d.Plan.Cgroups = append(d.Plan.Cgroups, d.Inherit(door))
	}
	if err != nil || group.Folder() == "" || !sameUser {
		return err
	}
	folder, err := os.OpenFile(group.Folder(), unix.O_PATH, 0)
	if err == nil {
		d.Plan.CgroupFolder = d.Inherit(folder)
	}
	return err
}

// guardMemory has the guest tell the programs' memory from their files, which the group cannot.
func (d *Draft) guardMemory(group *cgroup.Group, limits sandbox.Limits) error {
	files, err := group.MemoryFiles()
	inherit := func(file *os.File) int {
		if file == nil {
			return 0
		}
		return d.Inherit(file)
	}
	d.Plan.Memory = &confine.Memory{Limit: limits.Memory, Files: limits.Disk, Cgroup: confine.CgroupFiles{
		Stat: inherit(files.Stat), Peak: inherit(files.Peak), Events: inherit(files.Events), Limit: inherit(files.Limit),
	}}
	return err
}

// guestThreads is room for the guest's own threads in a limit that counts them too.
const guestThreads = 8

// CountProcesses adds the kernel's limit on a user's processes, where no cgroup
// has one. It is right only for a sandbox with a user, or a user namespace, to itself.
func (d *Draft) CountProcesses(limits sandbox.Limits) {
	if d.Meter == nil {
		d.Plan.Rlimits = append(d.Plan.Rlimits, confine.Rlimit{Resource: unix.RLIMIT_NPROC, Value: uint64(limits.Processes + guestThreads)})
		d.Plan.Watch.Processes = 0
	}
}
