package container

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/container/docker"
)

const (
	scratch   = "/sandpit"
	home      = scratch + "/home"
	guestPath = "/.sandpit"
)

// layout is what a container mounts on its image. The container engine orders mounts by their depth.
type layout struct {
	dirs  sandbox.Dirs
	binds []docker.Mount
	// tmpfs maps a path to mount options, and writable holds those that programs can fill.
	tmpfs    map[string]string
	writable map[string]bool
}

func (h host) inside(hostPath string) string { return inside(h.system, hostPath) }

// inside gives a host path's name in a container: C:\x is /mnt/c/x, and \\server\share is /mnt/unc/server/share.
func inside(system, hostPath string) string {
	if system != "windows" {
		return hostPath
	}
	name := strings.TrimPrefix(strings.ReplaceAll(hostPath, `\`, "/"), "//?/")
	if len(name) >= 2 && name[1] == ':' {
		return path.Join("/mnt", strings.ToLower(name[:1]), name[2:])
	}
	return path.Join("/mnt/unc", strings.TrimPrefix(name, "UNC/"))
}

// below is sandbox.Within for a container's paths, on any host.
func below(name, dir string) bool { return name == dir || strings.HasPrefix(name, dir+"/") }

func checkMounts(view sandbox.View) error {
	for _, mount := range view.Mounts {
		if mount.Swappable {
			return sandbox.Refuse("--mount %s is refused: it lies in another caller's writable mount, and the container engine "+
				"would follow a link that was put in its place; move it out of that folder", mount.Source)
		}
		for _, name := range []string{Path(mount.Source), Path(mount.Real)} {
			if below(name, scratch) || below(name, guestPath) {
				return sandbox.Refuse("%s cannot be mounted: the sandbox keeps its own files in %s", mount.Source, scratch)
			}
		}
	}
	return nil
}

func (h host) layOut(
	spec sandbox.Spec, view sandbox.View, copies sandbox.Copies, image docker.Image, staged string, who user,
) (*layout, error) {
	if err := checkMounts(view); err != nil {
		return nil, err
	}
	steps, err := sandbox.PlanMounts(view)
	if err != nil {
		return nil, err
	}
	l := &layout{tmpfs: map[string]string{}, writable: map[string]bool{}}
	addWritable := func(name string) {
		l.writable[name] = true
		l.tmpfs[name] = fmt.Sprintf("rw,exec,nosuid,nodev,mode=755,uid=%d,gid=%d,%s",
			who.uid, who.gid, sandbox.TmpfsSize(spec.Limits.Disk))
	}
	steps = h.translate(steps)
	for _, c := range copies {
		// It can have only one name: the one that it was asked for by, where that is mounted at all.
		c.Dir = h.inside(c.Source)
		if !slices.ContainsFunc(steps, func(step confine.Step) bool { return step.Op == confine.Copy && step.Path == c.Dir }) {
			c.Dir = h.inside(c.Real)
		}
		addWritable(c.Dir)
		// Where the cache lies in a copy, the container engine would make the folders above it, as root.
		for _, hidden := range c.Hidden() {
			name := c.Dir + filepath.ToSlash(hidden[len(c.Real):])
			if slices.ContainsFunc(steps, func(step confine.Step) bool { return below(step.Path, name) }) {
				for dir := path.Dir(name); dir != c.Dir; dir = path.Dir(dir) {
					addWritable(dir)
				}
			}
		}
	}
	for _, step := range steps {
		switch {
		case step.Op == confine.Tmpfs, step.Op == confine.Copy:
			l.cover(step.Path)
		case step.Arg == "/dev/null":
			h.bind(l, step.Path, filepath.Join(staged, stagedEmpty), false)
		default:
			h.bind(l, step.Path, step.Arg, step.Writable)
		}
	}
	h.bind(l, guestPath, filepath.Join(staged, stagedGuest), false)
	for _, name := range []string{"passwd", "group", "hosts"} {
		if name != "hosts" || !spec.HostNetwork {
			h.bind(l, "/etc/"+name, filepath.Join(staged, name), false)
		}
	}
	// Each folder has its usual name, unless a mount from the host needs that.
	place := func(name string) string {
		if l.taken(name) {
			return scratch + name
		}
		addWritable(name)
		return name
	}
	workspace := place(spec.WorkspaceName(view, h.inside))
	l.dirs = sandbox.Dirs{Workspace: workspace, Tmp: place("/tmp"), Home: home, Private: place(scratch) + "/private"}
	place("/dev/shm")
	if spec.Outputs {
		l.dirs.AddOutputs(view, h.inside)
	}
	for _, dir := range l.dirs.OutputMounts {
		place(dir)
	}
	// Otherwise the container engine gives each of an image's volumes a writable folder on its disk, with no limit.
	for volume := range image.Config.Volumes {
		l.cover(path.Join("/", volume))
	}
	if h.podman {
		for _, name := range podmanFolders {
			l.cover(name)
		}
	}
	return l, nil
}

// translate gives steps their paths in a container. An image's root cannot gain
// a link, so all that a link would lead to is mounted again under its name.
func (h host) translate(steps []confine.Step) (mounts []confine.Step) {
	for _, step := range steps {
		step.Path = h.inside(step.Path)
		if step.Op != confine.Symlink {
			mounts = append(mounts, step)
			continue
		}
		real := h.inside(step.Arg)
		for _, shown := range mounts {
			if below(shown.Path, real) {
				shown.Path = step.Path + shown.Path[len(real):]
				mounts = append(mounts, shown)
			}
		}
		// It has no step of its own when it lies in a read-only mount.
		mounts = append(mounts, confine.Step{Op: confine.Bind, Path: step.Path, Arg: step.Arg})
	}
	return mounts
}

// taken says whether something is mounted at name. The first to claim a name keeps it.
func (l *layout) taken(name string) bool {
	return l.tmpfs[name] != "" || slices.ContainsFunc(l.binds, func(m docker.Mount) bool { return m.Target == name })
}

func (h host) bind(l *layout, name, source string, writable bool) {
	if !l.taken(name) {
		mount := docker.Mount{Type: "bind", Source: source, Target: name, ReadOnly: !writable}
		if !writable {
			sealed := h.sealsSubmounts()
			mount.BindOptions.ReadOnlyForceRecursive, mount.BindOptions.NonRecursive = sealed, !sealed
		}
		l.binds = append(l.binds, mount)
	}
}

// cover puts an empty, read-only folder at name.
func (l *layout) cover(name string) {
	if !l.taken(name) {
		l.tmpfs[name] = "ro,nosuid,nodev,mode=755,size=64k"
	}
}
