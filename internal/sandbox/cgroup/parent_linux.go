package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// Parent is the place where this process can make groups.
type Parent struct {
	// Version is 1 or 2.
	Version int
	// dirs maps each controller that can be used to its folder.
	dirs map[string]string
}

var found struct {
	sync.Mutex
	parent *Parent
	err    error
}

// Find returns the Parent, or why there is none. It remembers either, except a failure that is transient.
func Find(isTransient func(error) bool) (*Parent, error) {
	found.Lock()
	defer found.Unlock()
	if found.parent == nil && (found.err == nil || isTransient(found.err)) {
		found.parent, found.err = find()
	}
	return found.parent, found.err
}

func find() (*Parent, error) {
	own, err := ownFolders()
	if err != nil {
		return nil, err
	}
	parent, err := version1(own)
	if own["memory"] == "" {
		parent, err = version2(own[""])
	}
	if err == nil {
		go parent.sweep()
	}
	return parent, err
}

// LimitsCPU says whether groups can be held to a number of cores.
func (p *Parent) LimitsCPU() bool { return p.dirs["cpu"] != "" }

func version1(own map[string]string) (*Parent, error) {
	p := &Parent{1, map[string]string{}}
	for _, controller := range []string{"memory", "pids", "cpuacct", "cpu"} {
		if writable(own[controller]) {
			p.dirs[controller] = own[controller]
		} else if controller != "cpu" {
			return nil, fmt.Errorf("this process may not write to its %s cgroup", controller)
		}
	}
	return p, nil
}

func writable(dir string) bool { return unix.Access(dir, unix.W_OK) == nil }

func ownFolders() (map[string]string, error) {
	groups, groupsErr := os.ReadFile("/proc/self/cgroup")
	mounts, mountsErr := os.ReadFile("/proc/self/mountinfo")
	return locate(string(groups), string(mounts)), errors.Join(groupsErr, mountsErr)
}

// locate maps each controller of version 1, and "" for version 2, to the folder of this process's group.
func locate(groups, mountinfo string) map[string]string {
	paths := map[string]string{}
	for line := range strings.Lines(groups) {
		if fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3); len(fields) == 3 {
			for controller := range strings.SplitSeq(fields[1], ",") {
				paths[controller] = fields[2]
			}
		}
	}
	folders := map[string]string{}
	for line := range strings.Lines(mountinfo) {
		before, after, _ := strings.Cut(line, " - ")
		mount, system := strings.Fields(before), strings.Fields(after)
		if len(mount) < 5 || len(system) < 3 || !slices.Contains([]string{"cgroup", "cgroup2"}, system[0]) {
			continue
		}
		controllers := []string{""}
		if system[0] == "cgroup" {
			controllers = strings.Split(system[2], ",")
		}
		for _, controller := range controllers {
			// A container's mount shows only a part of the hierarchy.
			if rel, err := filepath.Rel(mount[3], paths[controller]); err == nil && filepath.IsLocal(rel) {
				folders[controller] = filepath.Join(mount[4], rel)
			}
		}
	}
	return folders
}

// namePrefix begins the names of the groups of all servers whose pids mean the same as this one's.
var namePrefix = sync.OnceValue(func() string {
	var namespace unix.Stat_t
	_ = unix.Stat("/proc/self/ns/pid", &namespace)
	return fmt.Sprintf("sandpit-%d-", namespace.Ino)
})

// sweep removes the groups that a killed server left. Its programs may still be dying, so one rmdir is not enough.
func (p *Parent) sweep() {
	for _, dir := range p.dirs {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			var pid int
			_, err := fmt.Sscanf(entry.Name(), namePrefix()+"%d-", &pid)
			if err == nil && errors.Is(unix.Kill(pid, 0), unix.ESRCH) {
				_ = (&Group{folders: []string{filepath.Join(dir, entry.Name())}}).Remove()
			}
		}
	}
}
