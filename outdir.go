package sandpit

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/sandpit/sandpit/internal/kept"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// save copies the run's files to the policy's OutDir.
func (r *Runner) save(ctx context.Context, x *execution, result *Result) {
	r.saving.Lock()
	defer r.saving.Unlock()
	// A lone run replaces its earlier output, as any command does. Among many,
	// an earlier result's path must go on naming that result's file.
	var folder string
	if !x.options.Once && slices.ContainsFunc(result.Files, func(file FileInfo) bool {
		_, err := os.Lstat(filepath.Join(r.policy.OutDir, file.Path))
		return err == nil
	}) {
		folder = "run-" + strings.ToLower(rand.Text()[:8])
	}
	out, err := r.locateOutDir()
	if err != nil {
		result.Notes = append(result.Notes, fmt.Sprintf("the files could not be saved in %s: %v", r.policy.OutDir, err))
		return
	}
	var failures []error
	for i := range result.Files {
		if err := r.saveFile(ctx, x.output, &result.Files[i], out, folder); err != nil {
			failures = append(failures, err)
		}
	}
	if len(failures) > 0 {
		result.Notes = append(result.Notes, fmt.Sprintf("%d of the files could not be saved in %s: %v", len(failures), r.policy.OutDir, failures[0]))
	}
}

// An outDir is OutDir as rel beneath base, a folder that no program can replace.
type outDir struct {
	base, rel string
	// hidden are Sandpit's own paths within it.
	hidden []string
}

// locateOutDir follows no link within a writable mount, where a program could have put one in OutDir's place.
func (r *Runner) locateOutDir() (outDir, error) {
	view, err := sandbox.Resolve(sandbox.Spec{Mounts: r.spec(nil).Mounts, Hidden: []string{r.policy.OutDir}})
	if err != nil {
		return outDir{}, err
	}
	real := view.Hidden[0]
	out := outDir{base: real, hidden: beneath(real, r.hidden)}
	for _, mount := range view.Mounts {
		if mount.Writable && sandbox.Within(out.base, mount.Real) {
			out.base = mount.Real
		}
	}
	rel, err := filepath.Rel(out.base, real)
	out.rel = filepath.ToSlash(rel)
	return out, err
}

func (r *Runner) saveFile(ctx context.Context, run *kept.Run, info *FileInfo, out outDir, folder string) error {
	// Either would let a program run code on the host, or change its own policy.
	name := path.Join(folder, info.Path)
	folded := fold(name)
	if strings.Contains(folded, "/.git/") || strings.Contains(folded, "/git~1/") ||
		slices.ContainsFunc(out.hidden, func(rel string) bool { return strings.HasPrefix(folded, fold(rel)) }) {
		return fmt.Errorf("%q would be among git's or Sandpit's own files", info.Path)
	}
	file, err := run.OpenFile(ctx, info.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err = safefs.Save(out.base, path.Join(out.rel, name), file, file.Size(), file.Executable); err == nil {
		info.SavedAs = filepath.Join(r.policy.OutDir, filepath.FromSlash(name))
	}
	return err
}

// fold gives one spelling, between slashes, to the paths that macOS or Windows takes for the same.
func fold(rel string) string {
	folded := "/"
	for name := range strings.FieldsFuncSeq(rel, func(r rune) bool { return r == '/' || r == '\\' }) {
		name, _, _ = strings.Cut(name, ":")
		name = strings.Map(func(r rune) rune {
			if unicode.Is(unicode.Cf, r) {
				return -1
			}
			return unicode.ToLower(unicode.ToUpper(r))
		}, name)
		folded += strings.TrimRight(name, ". ") + "/"
	}
	return folded
}

// beneath returns those of paths that lie beneath dir, relative to it and slash-separated.
func beneath(dir string, paths []string) (relative []string) {
	dir = resolve(dir)
	for _, name := range paths {
		if rel, err := filepath.Rel(dir, resolve(name)); err == nil && filepath.IsLocal(rel) {
			relative = append(relative, filepath.ToSlash(rel))
		}
	}
	return relative
}

// resolve follows the links in as much of an absolute path as exists.
func resolve(name string) string {
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	if parent := filepath.Dir(name); parent != name {
		return filepath.Join(resolve(parent), filepath.Base(name))
	}
	return name
}
