package guest

import (
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandpit/sandpit/internal/confine"
)

// memoryCgroup reads the programs' cgroup, of version 1 or 2.
type memoryCgroup struct {
	confine.CgroupFiles
	buffer [8192]byte
}

// ownCgroup opens the files of the container's cgroup.
func ownCgroup() confine.CgroupFiles {
	open := func(version2, version1 string) int {
		fd, err := unix.Open("/sys/fs/cgroup/"+version2, unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			fd, _ = unix.Open("/sys/fs/cgroup/memory/"+version1, unix.O_RDONLY|unix.O_CLOEXEC, 0)
		}
		return max(fd, 0)
	}
	return confine.CgroupFiles{
		Stat:   open("memory.stat", "memory.stat"),
		Peak:   open("memory.peak", "memory.max_usage_in_bytes"),
		Events: open("memory.events", "memory.oom_control"),
		Limit:  open("memory.max", "memory.limit_in_bytes"),
	}
}

// read gives a file's text after a newline, so that every key follows one. It lasts until the next read.
func (c *memoryCgroup) read(fd int) []byte {
	c.buffer[0] = '\n'
	if fd == 0 {
		return nil
	}
	n, _ := syscall.Pread(fd, c.buffer[1:], 0)
	return c.buffer[:1+max(n, 0)]
}

// charges is what a cgroup is charged for, apart from the kernel's own memory.
type charges struct {
	// held cannot be dropped to make room. shared is the part of it in tmpfs files, memfds and shared mappings.
	held, shared int64
	// cached are copies of what is on a disk.
	cached int64
}

// charges goes by the kernel's lists of pages. Both versions give those the
// same names, and list a page that a program has given back lazily as cached.
func (c *memoryCgroup) charges() charges {
	stat := c.read(c.Stat)
	value := func(key string) int64 { return max(0, valueAfter(stat, "\n"+key+" ")) }
	swapped := value("swap")
	return charges{
		held:   value("active_anon") + value("inactive_anon") + value("unevictable") + swapped,
		shared: value("shmem") + swapped,
		cached: value("active_file") + value("inactive_file"),
	}
}

// peak is the most that the cgroup has been charged. It is zero before Linux 5.19 under version 2.
func (c *memoryCgroup) peak() int64 { return max(0, valueAfter(c.read(c.Peak), "\n")) }

// resetPeak does nothing in a container, nor before Linux 6.12 under version 2.
func (c *memoryCgroup) resetPeak() {
	if c.Peak != 0 {
		_, _ = syscall.Write(c.Peak, []byte("0"))
	}
}

func (c *memoryCgroup) limit() int64 { return valueAfter(c.read(c.Limit), "\n") }

// events counts the processes that the kernel has killed, for any shortage of memory,
// and the shortages that were the cgroup's own. Version 1 has no such count, and gives -1.
func (c *memoryCgroup) events() (kills, ownShortages int64) {
	events := c.read(c.Events)
	return valueAfter(events, "\noom_kill "), valueAfter(events, "\noom ")
}
