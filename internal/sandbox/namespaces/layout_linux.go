package namespaces

import (
	"fmt"
	"path"
	"slices"

	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/sandbox"
)

const (
	hostname   = "sandpit"
	loginShell = "/bin/sh"
	// scratch is the one file system that holds all the writable folders, so that one limit covers them.
	scratch = "/sandpit"
	home    = scratch + "/home"
)

// layout is a sandbox's file system.
type layout struct {
	dirs  sandbox.Dirs
	steps []confine.Step
	rules []confine.Rule
}

func planRoot(view sandbox.View, copies sandbox.Copies, spec sandbox.Spec) (layout, error) {
	mounts, err := sandbox.PlanMounts(view)
	if err != nil {
		return layout{}, err
	}
	l := layout{rules: []confine.Rule{{Path: "/", Access: confine.Read}, {Path: "/dev", Access: confine.Devices}}}
	l.addDevices()
	l.addAccounts(spec.HostNetwork)
	l.addScratch(view, spec)
	l.addMounts(mounts, copies)
	for _, mount := range view.Mounts {
		if sandbox.Within(mount.Real, scratch) {
			return layout{}, sandbox.Refuse("%s cannot be mounted: the sandbox keeps its own files in %s", mount.Source, scratch)
		}
		if mount.Writable || mount.Copy {
			l.rules = append(l.rules, confine.Rule{Path: mount.Real, Access: confine.Write})
		}
	}
	if spec.ShowSelf {
		l.rules = append(l.rules, confine.Rule{Path: sandbox.Self, Access: confine.Read})
	}
	return l, nil
}

func (l *layout) add(op confine.Op, path, arg string, writable bool) {
	l.steps = append(l.steps, confine.Step{Op: op, Path: path, Arg: arg, Writable: writable})
}

func (l *layout) addDevices() {
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		l.add(confine.Device, "/dev/"+name, "/dev/"+name, false)
	}
	for _, link := range [][2]string{
		{"fd", "/proc/self/fd"},
		{"stdin", "/proc/self/fd/0"}, {"stdout", "/proc/self/fd/1"}, {"stderr", "/proc/self/fd/2"},
		{"ptmx", "pts/ptmx"},
	} {
		l.add(confine.Symlink, "/dev/"+link[0], link[1], false)
	}
	l.add(confine.Devpts, "/dev/pts", devptsOptions, true)
}

var devptsOptions = fmt.Sprint("newinstance,ptmxmode=0666,max=", confine.MaxTerminals)

func (l *layout) addAccounts(hostNetwork bool) {
	account := fmt.Sprintf("%s:x:%d:%[2]d::%s:%s\n", sandbox.UserName, confine.InsideID, home, loginShell)
	l.add(confine.File, "/etc/passwd", account+"nobody:x:65534:65534::/:/bin/false\n", false)
	l.add(confine.File, "/etc/group", fmt.Sprintf("%s:x:%d:\nnogroup:x:65534:\n", sandbox.UserName, confine.InsideID), false)
	l.add(confine.File, "/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n", false)
	if !hostNetwork {
		l.add(confine.File, "/etc/hosts", "127.0.0.1 localhost "+hostname+"\n::1 localhost\n", false)
	}
}

// addScratch makes the writable folders. Each has its usual name, unless a mount from the host needs that.
func (l *layout) addScratch(view sandbox.View, spec sandbox.Spec) {
	l.add(confine.Tmpfs, scratch, "mode=755,"+sandbox.TmpfsSize(spec.Limits.Disk), true)
	l.rules = append(l.rules, confine.Rule{Path: scratch, Access: confine.Write})
	place := func(name, usual string) string {
		own := scratch + "/" + name
		l.add(confine.Folder, own, "", true)
		needsName := func(mount sandbox.ResolvedMount) bool { return mount.Real == usual || mount.Source == usual }
		if slices.ContainsFunc(view.Mounts, needsName) {
			return own
		}
		l.add(confine.Alias, usual, own, true)
		l.rules = append(l.rules, confine.Rule{Path: usual, Access: confine.Write})
		return usual
	}
	inside := func(host string) string { return host }
	l.dirs = sandbox.Dirs{
		Workspace: place("workspace", spec.WorkspaceName(view, inside)),
		Tmp:       place("tmp", "/tmp"),
		Home:      home,
		Private:   scratch + "/private",
	}
	place("shm", "/dev/shm")
	if spec.Outputs {
		l.dirs.AddOutputs(view, inside)
	}
	for _, dir := range l.dirs.OutputMounts {
		place(path.Base(dir), dir)
	}
}
