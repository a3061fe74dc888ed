package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// serverGroup is where this process waits while its own group is a parent.
const serverGroup = "sandpit-server"

// originalGroup is the group that this process has moved out of, into serverGroup.
var originalGroup atomic.Pointer[string]

// version2 finds a parent: own where it already is one, or where it is this process's alone; else a new scope.
func version2(own string) (*Parent, error) {
	if own == "" {
		return nil, errors.New("no cgroup file system is mounted")
	}
	if parent, err := parentAt(own); err == nil && writable(own) {
		return parent, nil
	}
	if !claimed.Load() {
		return nil, errors.New("a cgroup v2 limit would mean moving this program, which only the sandpit command does")
	}
	aloneInOwn := writable(own) && slices.Equal(words(own, "cgroup.procs"), []string{strconv.Itoa(os.Getpid())})
	if !aloneInOwn || managedBySystemd(own) {
		var err error
		if own, err = enterScope(own); err != nil {
			return nil, fmt.Errorf("this process has no cgroup to itself, and systemd gave none: %w", err)
		}
	}
	if err := moveToChildGroup(own); err != nil {
		moveBack()
		return nil, err
	}
	return parentAt(own)
}

func parentAt(dir string) (*Parent, error) {
	p := &Parent{2, map[string]string{}}
	for _, controller := range words(dir, "cgroup.subtree_control") {
		p.dirs[controller] = dir
	}
	if p.dirs["memory"] == "" || p.dirs["pids"] == "" {
		return nil, errors.New("the memory and pids controllers are not delegated to this process's cgroup")
	}
	return p, nil
}

// moveToChildGroup moves this process into a child of own, so that own can hand down its controllers.
func moveToChildGroup(own string) error {
	server := filepath.Join(own, serverGroup)
	if err := os.MkdirAll(server, 0o755); err != nil {
		return err
	}
	originalGroup.Store(&own)
	if err := write(server, "cgroup.procs", "0"); err != nil {
		return err
	}
	for _, controller := range words(own, "cgroup.controllers") {
		if controller == "memory" || controller == "pids" || controller == "cpu" {
			if err := write(own, "cgroup.subtree_control", "+"+controller); err != nil {
				return err
			}
		}
	}
	return nil
}

// moveBack undoes moveToChildGroup. Where it cannot, whoever owns the group removes it whole.
func moveBack() {
	own := originalGroup.Swap(nil)
	if own == nil {
		return
	}
	for _, controller := range words(*own, "cgroup.subtree_control") {
		_ = write(*own, "cgroup.subtree_control", "-"+controller)
	}
	_ = write(*own, "cgroup.procs", "0")
	_ = unix.Rmdir(filepath.Join(*own, serverGroup))
}

// words reads a control file. One that is missing has none.
func words(dir, name string) []string {
	data, _ := os.ReadFile(filepath.Join(dir, name))
	return strings.Fields(string(data))
}
