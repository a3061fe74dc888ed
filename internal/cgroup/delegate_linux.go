package cgroup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"
	"golang.org/x/sys/unix"
)

// serverGroup is where this process waits while its own group is a parent.
const serverGroup = "sandpit-server"

// left is the group that this process has stepped down from.
var left atomic.Pointer[string]

// version2 finds a parent: own where it already is one, or where this process is alone in it; else a new scope.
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
	if !writable(own) || !slices.Equal(words(own, "cgroup.procs"), []string{strconv.Itoa(os.Getpid())}) {
		var err error
		if own, err = enterScope(); err != nil {
			return nil, fmt.Errorf("this process has no cgroup to itself, and systemd gave none: %w", err)
		}
	}
	if err := stepDown(own); err != nil {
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

// stepDown moves this process into a child of own, so that own can hand down its controllers.
func stepDown(own string) error {
	server := filepath.Join(own, serverGroup)
	if err := os.MkdirAll(server, 0o755); err != nil {
		return err
	}
	left.Store(&own)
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

// moveBack undoes stepDown. Where it cannot, whoever owns the group removes it whole.
func moveBack() {
	own := left.Swap(nil)
	if own == nil {
		return
	}
	for _, controller := range words(*own, "cgroup.subtree_control") {
		_ = write(*own, "cgroup.subtree_control", "-"+controller)
	}
	_ = write(*own, "cgroup.procs", "0")
	_ = unix.Rmdir(filepath.Join(*own, serverGroup))
}

// enterScope asks the user's systemd for a delegated scope around this process, and returns its folder.
func enterScope() (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	conn, err := systemd.NewConnection(func() (*dbus.Conn, error) { return dialSystemd(ctx) })
	if err != nil {
		return "", err
	}
	defer conn.Close()
	name := fmt.Sprintf("sandpit-%d.scope", os.Getpid())
	finished := make(chan string, 1)
	_, err = conn.StartTransientUnitContext(ctx, name, "fail", []systemd.Property{
		systemd.PropDescription("Sandpit and its sandboxes"),
		systemd.PropPids(uint32(os.Getpid())),
		{Name: "Delegate", Value: dbus.MakeVariant(true)},
		{Name: "CollectMode", Value: dbus.MakeVariant("inactive-or-failed")},
	}, finished)
	if err != nil {
		return "", err
	}
	select {
	case <-finished:
	case <-ctx.Done():
	}
	own, err := ownFolders()
	if err == nil && filepath.Base(own[""]) != name {
		err = errors.New("the scope did not start")
	}
	return own[""], err
}

// dialSystemd uses the manager's own socket, which needs neither a session bus
// nor the variables that MCP clients leave out.
func dialSystemd(ctx context.Context) (*dbus.Conn, error) {
	socket := fmt.Sprintf("/run/user/%d/systemd/private", os.Geteuid())
	if os.Geteuid() == 0 {
		socket = "/run/systemd/private"
	}
	conn, err := dbus.Dial("unix:path="+socket, dbus.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	if err := conn.Auth([]dbus.Auth{dbus.AuthExternal(strconv.Itoa(os.Geteuid()))}); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// words reads a control file. One that is missing has none.
func words(dir, name string) []string {
	data, _ := os.ReadFile(filepath.Join(dir, name))
	return strings.Fields(string(data))
}
