package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// Limits bound a group. CPUs is zero for all.
type Limits struct {
	// Files is room beside Memory for the tmpfs files that the group's processes write.
	Memory, Files int64
	Processes     int
	CPUs          float64
}

// Group is one sandbox's control group.
type Group struct {
	version int
	// dirs maps a controller to the group's folder, and folders lists each of those once.
	dirs    map[string]string
	folders []string

	files int64

	mu          sync.Mutex
	memory      int64
	cpu         counter
	killedToFit bool
}

var made atomic.Int64

// New makes a group with no process in it.
func (p *Parent) New(limits Limits) (*Group, error) {
	g := &Group{version: p.Version, files: limits.Files, dirs: map[string]string{}}
	name := fmt.Sprintf("%s%d-%d", namePrefix(), os.Getpid(), made.Add(1))
	for controller, parent := range p.dirs {
		if controller == "cpu" && limits.CPUs == 0 {
			continue
		}
		dir := filepath.Join(parent, name)
		g.dirs[controller] = dir
		if slices.Contains(g.folders, dir) {
			continue
		}
		if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, errors.Join(err, g.Remove())
		}
		g.folders = append(g.folders, dir)
	}
	if err := errors.Join(g.limit(limits), g.openCPU()); err != nil {
		return nil, errors.Join(fmt.Errorf("setting up a cgroup: %w", err), g.Remove())
	}
	return g, nil
}

func (g *Group) limit(limits Limits) error {
	const period = 100_000 // microseconds, the kernel's default
	quota := strconv.Itoa(max(1000, int(limits.CPUs*period)))
	err := errors.Join(g.limitMemory(limits.Memory), write(g.dirs["pids"], "pids.max", strconv.Itoa(limits.Processes)))
	cpuFile := "cpu.max"
	if g.version == 1 {
		// A group inherits its parent's choice to freeze instead of killing.
		cpuFile, err = "cpu.cfs_quota_us", errors.Join(err, write(g.dirs["memory"], "memory.oom_control", "0"))
	} else {
		err = errors.Join(err, optional(write(g.dirs["memory"], "memory.swap.max", "0")))
	}
	if g.dirs["cpu"] != "" {
		// Version 1 refuses a quota above the parent's, which then holds.
		if cpuErr := write(g.dirs["cpu"], cpuFile, quota); g.version == 2 || !errors.Is(cpuErr, unix.EINVAL) {
			err = errors.Join(err, cpuErr)
		}
	}
	return err
}

func (g *Group) limitMemory(memory int64) error {
	if memory == g.memory {
		return nil
	}
	names := []string{"memory.max"}
	if g.version == 1 {
		// The limit that includes swap must never be the lower.
		names = []string{"memory.limit_in_bytes", "memory.memsw.limit_in_bytes"}
		if g.memory != 0 && memory > g.memory {
			slices.Reverse(names)
		}
	}
	for _, name := range names {
		err := write(g.dirs["memory"], name, strconv.FormatInt(memory+g.files, 10))
		if strings.Contains(name, "memsw") {
			err = optional(err)
		}
		if err != nil {
			return err
		}
	}
	g.memory = memory
	return nil
}

func (g *Group) openCPU() error {
	if g.version == 1 {
		return g.cpu.open(g.dirs["cpuacct"], "cpuacct.usage", "")
	}
	return g.cpu.open(g.dirs["memory"], "cpu.stat", "usage_usec ")
}

// MemoryFiles are a group's counts of memory, its peak and its kills.
// Peak is nil before Linux 5.19 under version 2, and where the kernel allows, a write resets it.
type MemoryFiles struct{ Stat, Peak, Events *os.File }

// MemoryFiles opens them. The caller closes those that are not nil, after an error too.
func (g *Group) MemoryFiles() (files MemoryFiles, err error) {
	dir, peak, events := g.dirs["memory"], "memory.peak", "memory.events"
	if g.version == 1 {
		peak, events = "memory.max_usage_in_bytes", "memory.oom_control"
	}
	var errs [3]error
	files.Stat, errs[0] = open(dir, "memory.stat", unix.O_RDONLY)
	files.Events, errs[1] = open(dir, events, unix.O_RDONLY)
	if files.Peak, err = open(dir, peak, unix.O_RDWR); errors.Is(err, fs.ErrPermission) {
		files.Peak, err = open(dir, peak, unix.O_RDONLY)
	}
	errs[2] = optional(err)
	return files, errors.Join(errs[:]...)
}

// OpenProcsFiles opens the files to which a process writes "0" to join the group.
func (g *Group) OpenProcsFiles() (procsFiles []*os.File, err error) {
	// Moving one thread spares version 1 the lock, and the wait, that moving a process takes.
	name := "tasks"
	if g.version == 2 {
		name = "cgroup.procs"
	}
	for _, dir := range g.folders {
		procsFile, openErr := open(dir, name, unix.O_WRONLY)
		if err = errors.Join(err, openErr); openErr == nil {
			procsFiles = append(procsFiles, procsFile)
		}
	}
	return procsFiles, err
}

// Folder is the group's folder under version 2, and empty under version 1.
func (g *Group) Folder() string {
	if g.version == 2 {
		return g.folders[0]
	}
	return ""
}

// Begin sets the memory limit and measures afresh.
func (g *Group) Begin(memory int64) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.cpu.base, g.killedToFit = g.cpu.read(), false
	if memory >= g.memory {
		return g.limitMemory(memory)
	}
	// Version 2 kills to reach a limit that is already passed, where version 1 refuses it.
	before := g.kills()
	err := g.limitMemory(memory)
	g.killedToFit = g.kills() > before
	if errors.Is(err, unix.EBUSY) {
		g.killedToFit, err = true, nil
		g.kill()
	}
	return err
}

// kills is zero under version 1.
func (g *Group) kills() int64 {
	var kills counter
	if g.version == 2 && kills.open(g.dirs["memory"], "memory.events", "oom_kill ") == nil {
		defer kills.close()
	}
	return kills.read()
}

// Usage gives the processor time since Begin, and whether Begin had to kill to set its limit.
func (g *Group) Usage() (cpu time.Duration, killedToFit bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	cpu = time.Duration(max(0, g.cpu.read()-g.cpu.base))
	if g.version == 2 {
		cpu *= time.Microsecond
	}
	return cpu, g.killedToFit
}

// Remove removes the group, killing any process that is still in it.
func (g *Group) Remove() (err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.cpu.close()
	for _, dir := range g.folders {
		failure := unix.Rmdir(dir)
		for tries := 0; errors.Is(failure, unix.EBUSY) && tries < 2000; tries++ {
			g.kill()
			time.Sleep(2 * time.Millisecond)
			failure = unix.Rmdir(dir)
		}
		if optional(failure) != nil {
			err = errors.Join(err, fmt.Errorf("removing the cgroup %s: %w", dir, failure))
		}
	}
	return err
}

func (g *Group) kill() {
	for _, dir := range g.folders {
		for _, word := range words(dir, "cgroup.procs") {
			if pid, _ := strconv.Atoi(word); pid > 0 {
				_ = unix.Kill(pid, unix.SIGKILL)
			}
		}
	}
}
