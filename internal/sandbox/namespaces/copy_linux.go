package namespaces

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// layers holds what programs write to copy mounts, within the disk limit. It is covered once those are mounted.
const layers = scratch + "/layers"

// kernelHasOverlays says whether a tmpfs takes the extended attributes that an unprivileged overlay needs.
func kernelHasOverlays() bool { return kernelAtLeast(6, 6) }

// chooseOverlays marks the copies that an overlay would serve, and reports whether there are any.
func chooseOverlays(copies sandbox.Copies) (chosen bool) {
	for _, c := range copies {
		c.Overlay = kernelHasOverlays() && isMapped(c.Real) && !holdsMounts(c.Real) &&
			!slices.ContainsFunc(c.Hidden(), ignoresCase)
		chosen = chosen || c.Overlay
	}
	return chosen
}

// isMapped says whether the folder's owner and group exist in the sandbox. An overlay cannot change the files of any other.
func isMapped(dir string) bool {
	var stat unix.Stat_t
	return os.Geteuid() == 0 || unix.Stat(dir, &stat) == nil && int(stat.Uid) == os.Geteuid() && int(stat.Gid) == os.Getegid()
}

// holdsMounts says whether anything is mounted beneath dir, which an overlay would leave out.
func holdsMounts(dir string) bool {
	table, _ := os.ReadFile("/proc/self/mountinfo")
	prefix := strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, `\`, `\134`).Replace(dir) + "/"
	for line := range strings.Lines(string(table)) {
		if fields := strings.Split(line, " "); len(fields) > 4 && strings.HasPrefix(fields[4], prefix) {
			return true
		}
	}
	return false
}

// ignoresCase says whether a file also answers to another spelling, which would get past its whiteout.
func ignoresCase(file string) bool {
	named, err := os.Lstat(file)
	dir, name := path.Split(file)
	return err == nil && slices.ContainsFunc([]string{strings.ToUpper(name), strings.ToLower(name)}, func(spelling string) bool {
		other, err := os.Lstat(dir + spelling)
		return spelling != name && err == nil && os.SameFile(named, other)
	})
}

// addMounts adds the steps, with each Copy made an overlay or an empty folder for the host to fill.
func (l *layout) addMounts(steps []confine.Step, copies sandbox.Copies) {
	for _, step := range steps {
		i := slices.IndexFunc(copies, func(c *sandbox.Copy) bool { return step.Op == confine.Copy && c.Real == step.Arg })
		if i < 0 {
			l.steps = append(l.steps, step)
			continue
		}
		c, own := copies[i], fmt.Sprint(layers, "/", i)
		c.Dir = c.Real
		l.add(confine.Folder, own+confine.UpperLayer, "", true)
		if !c.Overlay {
			l.add(confine.Alias, c.Dir, own+confine.UpperLayer, true)
			continue
		}
		l.add(confine.Folder, own+confine.WorkFolder, "", true)
		for _, rel := range c.PlanWhiteouts() {
			l.add(confine.Whiteout, path.Join(own, confine.UpperLayer, rel), "", true)
		}
		l.add(confine.Bind, own+confine.LowerLayer, c.Real, false)
		l.add(confine.Overlay, c.Dir, own, true)
	}
	if len(copies) > 0 {
		l.add(confine.Tmpfs, layers, "mode=755,size=64k", false)
	}
}
