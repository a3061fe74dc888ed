package cgroup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"
)

const systemdTimeout = 3 * time.Second

// managedBySystemd says whether own is the group of a unit without Delegate=yes. Its files may be writable, but
// systemd stops such a unit when the kernel kills any process in it for memory, and may take its controllers back.
func managedBySystemd(own string) bool {
	unit := filepath.Base(own)
	kind := map[string]string{".service": "Service", ".scope": "Scope"}[filepath.Ext(unit)]
	if kind == "" {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), systemdTimeout)
	defer cancel()
	conn, err := connect(ctx)
	if err != nil {
		return false
	}
	defer conn.Close()
	// A user's manager does not know the system's units, and those are writable only where they are delegated.
	if _, err := conn.GetUnitByPID(ctx, uint32(os.Getpid())); err != nil {
		return false
	}
	delegate, err := conn.GetUnitTypePropertyContext(ctx, unit, kind, "Delegate")
	return err == nil && delegate.Value.Value() == false
}

// enterScope asks systemd to move this process from own to a delegated scope, and returns the scope's folder.
func enterScope(own string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), systemdTimeout)
	defer cancel()
	conn, err := connect(ctx)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	name := fmt.Sprintf("sandpit-%d.scope", os.Getpid())
	finished := make(chan string, 1)
	_, err = conn.StartTransientUnitContext(ctx, name, "fail", append(limitsOf(own),
		systemd.PropDescription("Sandpit and its sandboxes"),
		systemd.PropPids(uint32(os.Getpid())),
		systemd.Property{Name: "Delegate", Value: dbus.MakeVariant(true)},
		systemd.Property{Name: "CollectMode", Value: dbus.MakeVariant("inactive-or-failed")},
	), finished)
	if err != nil {
		return "", err
	}
	select {
	case <-finished:
	case <-ctx.Done():
	}
	folders, err := ownFolders()
	if err == nil && filepath.Base(folders[""]) != name {
		err = errors.New("the scope did not start")
	}
	return folders[""], err
}

// limitsOf gives a scope the limits of the group that this process leaves, which would otherwise cease to hold.
func limitsOf(own string) (limits []systemd.Property) {
	for _, limit := range [][2]string{
		{"memory.max", "MemoryMax"}, {"memory.high", "MemoryHigh"}, {"pids.max", "TasksMax"}, {"cpu.max", "CPUQuotaPerSecUSec"},
	} {
		text, _ := os.ReadFile(filepath.Join(own, limit[0]))
		var value, period uint64
		n, _ := fmt.Sscan(string(text), &value, &period) // None is read from "max", or from a file that is missing.
		if n == 2 {
			value = value * uint64(time.Second/time.Microsecond) / period
		}
		if n > 0 {
			limits = append(limits, systemd.Property{Name: limit[1], Value: dbus.MakeVariant(value)})
		}
	}
	return limits
}

func connect(ctx context.Context) (*systemd.Conn, error) {
	return systemd.NewConnection(func() (*dbus.Conn, error) { return dialSystemd(ctx) })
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
