package native

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/sandpit/sandpit/internal/cgroup"
	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// Limit plans the limits on memory, processes and CPU: by a cgroup, or else by
// the guest's watchdog. sameUser says that the guest runs as the server's user.
func (d *Draft) Limit(limits sandbox.Limits, sameUser bool) error {
	d.Plan.Rlimits = []confine.Rlimit{{Resource: unix.RLIMIT_CORE}, {Resource: unix.RLIMIT_NOFILE, Value: 8192}}
	parent, err := cgroup.Find()
	if err != nil {
		d.Plan.Watch = &confine.Watch{Memory: limits.Memory, Processes: limits.Processes, CPUs: limits.CPUs}
		return nil
	}
	if limits.CPUs > 0 && !parent.LimitsCPU() {
		d.Plan.Watch = &confine.Watch{CPUs: limits.CPUs}
	}
	group, err := parent.New(cgroup.Limits{Memory: limits.Memory, Processes: limits.Processes, CPUs: limits.CPUs})
	if err != nil {
		return err
	}
	d.Meter = meter{group}
	d.OnRelease(group.Remove)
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

type meter struct{ *cgroup.Group }

func (m meter) Usage() sandbox.Usage {
	used := m.Group.Usage()
	return sandbox.Usage{CPU: used.CPU, PeakMemory: used.PeakMemory, OutOfMemory: used.OutOfMemory}
}
