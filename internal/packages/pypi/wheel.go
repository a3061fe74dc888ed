package pypi

import (
	"context"
	"errors"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// installWheel checks, installs and byte-compiles the wheel of one line of a lock.
// uv refuses a file that has none of the line's hashes.
func installWheel(in *packages.Install, line string) (*cache.Entry, error) {
	key := "wheel-" + in.Key(settingsOf(in.Query).indexKey, line)
	return in.Share(in.Options().Area, in.Language.ID, key, func(_ context.Context, dir string) error {
		site, scratch := in.Backend.Path(filepath.Join(dir, "site")), filepath.Join(dir, "scratch")
		spec := packages.StepSpec{Target: dir, Online: true, Files: []sandbox.File{{Path: "wheel.txt", Data: []byte(line)}}}
		from := []string{"--index-url", gatewayAddress}
		if release, recipe, isBuilt := strings.Cut(line, recipeOption); isBuilt {
			built, err := rebuild(in, recipe)
			if err != nil {
				return err
			}
			defer built.Release()
			spec.Online, spec.Shown, spec.Files[0].Data = false, []string{built.Dir}, []byte(release)
			from = []string{"--no-index", "--find-links", in.Backend.Path(filepath.Join(built.Dir, wheelFolder))}
		}
		err := uvStep(in, spec, func(step *packages.Step, pip uvPip) error {
			// The user's own uv may be from before 0.5, which checks hashes only when told to.
			_, err := pip(append([]string{"install", "--requirement", "wheel.txt", "--verify-hashes", "--no-deps",
				"--target", site, "--cache-dir", in.Backend.Path(scratch)}, from...)...)
			if err != nil {
				return err
			}
			return byteCompile(in, step, site)
		})
		if err != nil {
			return in.Explain(err)
		}
		return safefs.RemoveAll(scratch)
	})
}

// byteCompile runs none of the wheel's code. The files never change, so Python need not check them.
func byteCompile(in *packages.Install, step *packages.Step, site string) error {
	// Test suites are half of the work.
	tests := "^" + regexp.QuoteMeta(site) + `.+[/\\]tests[/\\]`
	_, err := step.Run("", in.Tool(), "-I", "-S", "-m", "compileall", "-qq",
		"--invalidation-mode", "unchecked-hash", "-x", tests, site)
	if errors.As(err, new(*packages.Error)) {
		// Files that do not compile are common.
		return context.Cause(step.Ctx)
	}
	return err
}
