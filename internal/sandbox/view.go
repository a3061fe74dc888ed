package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// View is a Spec's paths as they really lie on the host, checked against the rules for mounts.
type View struct {
	Mounts []ResolvedMount
	// Hidden are real paths: the spec's, some of which may not exist, and then the credential stores in its mounts.
	Hidden []string
}

// ResolvedMount is a mount whose source exists.
type ResolvedMount struct {
	Mount
	// Real is Source with no link in it.
	Real string
	// Swappable says that it lies in a folder that only other sandboxes can write.
	// Their programs can put a link in its place at any moment.
	Swappable bool
}

// HasWritable says whether files written in the view can outlive the sandbox.
func (v View) HasWritable() bool {
	return slices.ContainsFunc(v.Mounts, func(mount ResolvedMount) bool { return mount.Writable })
}

// Resolve works out what spec shows. A mount that would be unsafe is a *PolicyError.
func Resolve(spec Spec) (View, error) {
	var view View
	own := WritableFolders(spec.Mounts)
	writable := own
	if spec.OthersWritable != nil {
		writable = slices.Concat(own, spec.OthersWritable())
	}
	for _, path := range spec.Hidden {
		real, err := RealPath(path, writable)
		if err != nil {
			return View{}, err
		}
		view.Hidden = append(view.Hidden, real)
	}
	for _, mount := range spec.Mounts {
		real, err := realPath(mount.Source, writable)
		_, refused := errors.AsType[*PolicyError](err)
		switch {
		case refused:
			return View{}, err
		case err != nil && mount.Kind == Toolchain:
			continue
		case err != nil && mount.Kind == Operator:
			return View{}, Refuse("--mount %s: %v", mount.Source, errors.Unwrap(err))
		case err != nil:
			return View{}, fmt.Errorf("mounting %s: %w", mount.Source, err)
		}
		shown := ResolvedMount{Mount: mount, Real: real}
		// The sandbox's own come first.
		i := slices.IndexFunc(writable, func(dir string) bool { return dir != real && Within(real, dir) })
		shown.Swappable = i >= len(own) && mount.Kind == Operator
		if err := view.check(shown); err != nil {
			return View{}, err
		}
		view.Mounts = append(view.Mounts, shown)
	}
	if err := view.checkCopies(); err != nil {
		return View{}, err
	}
	view.addOtherNames()
	view.Hidden = append(view.Hidden, credentialsWithin(view.Mounts)...)
	return view, nil
}

// addOtherNames hides each hidden path in every mount that leads to it.
func (v *View) addOtherNames() {
	for _, hidden := range v.Hidden {
		for _, mount := range v.Mounts {
			if mount.Kind != Operator {
				continue
			}
			if name, found := nameWithin(hidden, mount.Real); found && !slices.Contains(v.Hidden, name) {
				v.Hidden = append(v.Hidden, name)
			}
		}
	}
}

func (v View) check(mount ResolvedMount) error {
	if filepath.Dir(mount.Real) == mount.Real {
		return Refuse("%s is the whole file system, which cannot be mounted; name the folder that programs need", mount.Source)
	}
	if mount.Kind != Operator {
		return nil
	}
	for _, system := range []string{"/proc", "/sys", "/dev", "/run", "/private/var/run"} {
		if Within(mount.Real, system) || Within(mount.Source, system) {
			return Refuse("--mount %s is refused: %s gives control of the host", mount.Source, system)
		}
	}
	for _, hidden := range v.Hidden {
		if _, found := nameWithin(mount.Real, hidden); found {
			return Refuse("--mount %s is refused: %s is Sandpit's own", mount.Source, hidden)
		}
	}
	return nil
}

// WritableFolders gives the real paths of the operator's writable mounts.
func WritableFolders(mounts []Mount) (dirs []string) {
	for _, mount := range mounts {
		if mount.Kind == Operator && mount.Writable {
			real, _ := realPath(mount.Source, nil)
			dirs = append(dirs, real)
		}
	}
	return dirs
}

// RealPath resolves the links in a path that need not exist. One in a writable folder is a *PolicyError.
func RealPath(path string, writable []string) (string, error) {
	real, err := realPath(path, writable)
	if _, refused := errors.AsType[*PolicyError](err); refused {
		return "", err
	}
	return real, nil
}

// realPath resolves the links in an absolute path. Where the path ends early it
// returns the rest unresolved, with the error. It refuses a link that lies in a
// writable folder, since a program could have pointed that anywhere.
func realPath(path string, writable []string) (string, error) {
	for range 40 {
		path = spell(filepath.Clean(path))
		link, err := firstLink(path)
		if link == "" {
			return path, err
		}
		if slices.ContainsFunc(writable, func(dir string) bool { return Within(link, dir) }) {
			return path, Refuse("%s is a link inside a writable mount, so a program could redirect it; "+
				"use its real path, or mount read-only", link)
		}
		target, err := os.Readlink(link)
		if runtime.GOOS == "windows" && (err != nil || strings.HasPrefix(target, `\\?\Volume{`)) {
			return path, nil // It leads to no other path, as where a disk is mounted.
		}
		if err != nil {
			return path, err
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(link), target)
		}
		path = target + path[len(link):]
	}
	return path, &fs.PathError{Op: "resolve", Path: path, Err: errors.New("too many links")}
}

// firstLink returns the shortest part of path that is a link, if one is.
func firstLink(path string) (string, error) {
	for end := len(filepath.VolumeName(path)) + 2; end <= len(path); end++ {
		if end < len(path) && path[end] != filepath.Separator {
			continue
		}
		info, err := os.Lstat(path[:end])
		if err != nil {
			return "", err
		}
		if isLink(info) {
			return path[:end], nil
		}
	}
	return "", nil
}

// isLink includes what Go calls irregular on Windows: a junction, or a link that was made from Linux.
func isLink(info fs.FileInfo) bool {
	return info.Mode().Type() == fs.ModeSymlink || info.Mode().Type() == fs.ModeIrregular
}

// Within says whether path is dir or lies beneath it. Both are clean and absolute.
func Within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(dir, string(filepath.Separator)))
	return ok && (rest == "" || rest[0] == filepath.Separator)
}
