package deps

import (
	"context"
	"errors"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/registry"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// pypi installs each wheel once, alone, and makes an environment of hard links
// to them. No wheel can touch another's files, so any set may reuse any of them.
type pypi struct{}

// uvStep runs do with a function that runs a "uv pip" command.
func (j *job) uvStep(b bench, do func(w *workshop, pip func(args ...string) (string, error)) error) error {
	tool, err := j.uv()
	if err != nil {
		return err
	}
	defer tool.Release()
	b.online, b.shown = true, []string{tool.Dir}
	b.env = []string{"UV_NO_CONFIG=1", "UV_NO_PROGRESS=1", "UV_PYTHON_DOWNLOADS=never", "UV_HTTP_TIMEOUT=120"}
	return j.step(b, func(w *workshop) error {
		return do(w, func(args ...string) (string, error) {
			return w.run("", slices.Concat([]string{j.Backend.Path(filepath.Join(tool.Dir, executable("uv", j.Backend))), "pip"}, args,
				[]string{"--python", j.Tool(), "--index-url", registry.PyPIAddress, "--only-binary", ":all:"})...)
		})
	})
}

// wheel installs and byte-compiles one line of a lock.
func (j *job) wheel(line string) (*cache.Entry, error) {
	key := "wheel-" + cache.Key(layout, j.id, j.settings.IndexKey, line)[:32]
	entry, _, err := j.share(j.ctx, cache.Packages, j.Language.ID, key, func(_ context.Context, dir string) error {
		site, scratch := filepath.Join(dir, "site"), filepath.Join(dir, "scratch")
		b := bench{target: dir, files: []sandbox.File{{Path: "wheel.txt", Data: []byte(line)}}}
		err := j.uvStep(b, func(w *workshop, pip func(...string) (string, error)) error {
			inside := j.Backend.Path(site)
			// The user's own uv may be from before 0.5, which checks hashes only when told to.
			if _, err := pip("install", "--requirement", "wheel.txt", "--verify-hashes", "--no-deps", "--target", inside, "--cache-dir", j.Backend.Path(scratch)); err != nil {
				return err
			}
			// Compiling runs nothing. The files never change, so Python need not check them.
			// Test suites are half of the work, and files that do not compile are common.
			_, err := w.run("", j.Tool(), "-I", "-S", "-m", "compileall", "-qq", "--invalidation-mode", "unchecked-hash",
				"-x", "^"+regexp.QuoteMeta(inside)+`.+[/\\]tests[/\\]`, inside)
			if errors.As(err, new(*Error)) {
				return context.Cause(w.ctx)
			}
			return err
		})
		if err != nil {
			return j.explain(err)
		}
		return safefs.RemoveAll(scratch)
	})
	return entry, err
}
