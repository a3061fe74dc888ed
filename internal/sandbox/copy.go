package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// CopiesAreMade is what a tier without overlays reports of copy mounts.
const CopiesAreMade = "A :copy mount is copied for each run or session, and may hold as much as --disk."

// A Copy is one sandbox's own version of a host folder. It lacks what is hidden there.
type Copy struct {
	ResolvedMount
	// Dir is where programs find it.
	Dir string
	// Overlay says that it is an overlay on the host's folder. Otherwise the host puts each file in Dir.
	Overlay bool
	// Made is when it began to differ from the host's folder.
	Made time.Time
	// Skipped are the host's files that could not be put.
	Skipped Tally

	// hidden and whiteouts are relative to Real, with slashes.
	hidden, whiteouts []string
	// folder is the index of Dir in the guest's plan.
	folder int
	// put has the stamp of each path that the host put.
	put map[string]stamp
	// last moves with the changes to a new sandbox.
	last *lastWalk
}

// Copies are in the order of their mounts.
type Copies []*Copy

// HasCopies says whether any mount is a copy.
func (s Spec) HasCopies() bool {
	return slices.ContainsFunc(s.Mounts, func(m Mount) bool { return m.Copy })
}

// Copies returns those of a new sandbox. The tier gives each its Dir.
func (v View) Copies() (copies Copies) {
	for _, mount := range v.Mounts {
		if mount.Copy {
			c := &Copy{ResolvedMount: mount, Made: time.Now(), last: new(lastWalk)}
			for _, path := range v.Hidden {
				c.hide(path)
			}
			copies = append(copies, c)
		}
	}
	return copies
}

// checkCopies refuses a copy whose changes could reach the host, or would have no one place in a patch.
func (v View) checkCopies() error {
	for i, c := range v.Mounts {
		if !c.Copy {
			continue
		}
		if info, err := os.Stat(c.Real); err == nil && !info.IsDir() {
			return Refuse("--mount %s:copy is refused: it is not a folder; mount the folder that holds it", c.Source)
		}
		for j, other := range v.Mounts {
			overlaps := Within(other.Real, c.Real) || other.Writable && Within(c.Real, other.Real)
			if i != j && other.Kind == Operator && overlaps {
				return Refuse("--mount %s:copy overlaps --mount %s; a copy holds no other mount, "+
					"and can lie only within a read-only one", c.Source, other.Source)
			}
			if other.Copy && filepath.VolumeName(other.Real) != filepath.VolumeName(c.Real) {
				return Refuse("%s and %s are on different drives, so one patch cannot cover both; "+
					"give :copy to only one", c.Source, other.Source)
			}
		}
	}
	return nil
}

func (c *Copy) hide(path string) {
	if path != c.Real && Within(path, c.Real) {
		c.hidden = append(c.hidden, filepath.ToSlash(path[len(c.Real)+1:]))
	}
}

// Hidden lists the host's paths that the copy leaves out.
func (c *Copy) Hidden() (paths []string) {
	for _, rel := range c.hidden {
		paths = append(paths, filepath.Join(c.Real, rel))
	}
	return paths
}

// PlanWhiteouts lists the relative paths that an overlay must hide. One that does not
// exist yet is hidden from its first missing name, so that no folder is made up for it.
func (c *Copy) PlanWhiteouts() []string {
	var paths []string
	for _, rel := range c.hidden {
		for i := range len(rel) + 1 {
			if i < len(rel) && rel[i] != '/' {
				continue
			}
			info, err := os.Lstat(filepath.Join(c.Real, rel[:i]))
			if i == len(rel) || errors.Is(err, fs.ErrNotExist) {
				paths = append(paths, rel[:i])
				break
			} else if err == nil && !info.IsDir() {
				break
			}
		}
	}
	slices.Sort(paths)
	c.whiteouts = nil
	for _, rel := range paths {
		if !slices.ContainsFunc(c.whiteouts, func(outer string) bool { return strings.HasPrefix(rel+"/", outer+"/") }) {
			c.whiteouts = append(c.whiteouts, rel)
		}
	}
	return c.whiteouts
}

// Inside extends a tier's names for host paths, so that those within a copy mount lead to the copy.
func (copies Copies) Inside(tier func(host string) string) func(host string) string {
	return func(host string) string {
		for _, c := range copies {
			if Within(host, c.Source) {
				return c.Dir + filepath.ToSlash(host[len(c.Source):])
			}
		}
		return tier(host)
	}
}

// CopyVariable names the variable that tells programs where a copy is. The first has index 0.
func CopyVariable(index int) string {
	if index == 0 {
		return "SANDPIT_COPY"
	}
	return fmt.Sprint("SANDPIT_COPY_", index+1)
}

func (copies Copies) env() (env []string) {
	for i, c := range copies {
		env = append(env, CopyVariable(i)+"="+c.Dir)
	}
	return env
}
