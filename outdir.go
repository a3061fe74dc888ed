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

	"github.com/sandpit/sandpit/internal/kept"
	"github.com/sandpit/sandpit/internal/safefs"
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
	hidden := beneath(r.policy.OutDir, r.hidden)
	var failures []error
	for i := range result.Files {
		if err := r.saveFile(ctx, x.output, &result.Files[i], folder, hidden); err != nil {
			failures = append(failures, err)
		}
	}
	if len(failures) > 0 {
		result.Notes = append(result.Notes, fmt.Sprintf("%d of the files could not be saved in %s: %v", len(failures), r.policy.OutDir, failures[0]))
	}
}

func (r *Runner) saveFile(ctx context.Context, run *kept.Run, info *FileInfo, folder string, hidden []string) error {
	// Either would let a program run code on the host, or change its own policy.
	// Letter case is ignored, as macOS and Windows ignore it.
	name := path.Join(folder, info.Path)
	folded := "/" + strings.ToLower(name) + "/"
	if strings.Contains(folded, "/.git/") || slices.ContainsFunc(hidden, func(rel string) bool {
		return strings.HasPrefix(folded, "/"+strings.ToLower(rel)+"/")
	}) {
		return fmt.Errorf("%q would be among git's or Sandpit's own files", info.Path)
	}
	file, err := run.OpenFile(ctx, info.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	info.SavedAs, err = safefs.Save(r.policy.OutDir, name, file, file.Size(), file.Executable)
	return err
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
