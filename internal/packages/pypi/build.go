package pypi

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/progress"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
)

//go:embed data/build_wheel.py
var frontend []byte

const (
	// recipeOption ends a lock's line for a release that is built, and is followed by the recipe's JSON.
	recipeOption = " --recipe="
	// reportFile and wheelFolder are in a build's entry of the cache.
	reportFile  = "report.json"
	wheelFolder = "dist"
	// maxBuildDepth bounds a chain of build requirements that have to be built themselves.
	maxBuildDepth = 5
	// maxAttempts allows for a TOML parser, the declared requirements, the backend's own, and the build.
	maxAttempts = 4
)

// A recipe names all the code that takes part in a build. It is the key of the wheel,
// and as part of a lock it is also in the key of every environment that has the wheel.
type recipe struct {
	Project, Version string
	Archive, SHA256  string
	// Requires are the build requirements that are known so far, and Lock is what they were resolved to.
	Requires []string
	Lock     string
}

// A report is what data/build_wheel.py prints. Package code may have forged any of it.
type report struct {
	// Needs are further build requirements, without which no build was tried.
	Needs []string
	// Wheel is the name of what was built, and Metadata its headers that a resolver reads.
	Wheel, Metadata string
	// Log is the end of what a build printed that failed.
	Log string
}

type builtWheel struct {
	recipe recipe
	report
}

// build finds a release's build requirements and builds it, each unless some process has.
func (r *resolver) build(release sourceRelease) (built builtWheel, err error) {
	if slices.Contains(r.building, release.String()) || len(r.building) == maxBuildDepth {
		return built, packages.Failure("building it needs a chain of source builds that does not end (%s)",
			strings.Join(append(slices.Clip(r.building), release.String()), " needs "))
	}
	sum, err := r.checkedDigest(release)
	if err != nil {
		return built, err
	}
	built.recipe = recipe{Project: release.project, Version: release.version, Archive: release.file.Name, SHA256: sum}
	for range maxAttempts {
		entry, err := built.recipe.follow(r.in)
		if err != nil {
			return built, err
		}
		built.report, err = readReport(entry)
		if entry.Release(); err != nil || len(built.Needs) == 0 {
			return built, err
		}
		built.recipe.Requires = append(built.recipe.Requires, built.Needs...)
		if built.recipe.Lock, err = r.lockRequirements(release, built.recipe.Requires); err != nil {
			return built, err
		}
	}
	return built, packages.Failure("its build backend keeps asking for more packages")
}

// checkedDigest gives the SHA-256 of a release's archive. One that the user's hashes rule out is not built.
func (r *resolver) checkedDigest(release sourceRelease) (sum string, err error) {
	if sum = strings.ToLower(release.file.Hashes["sha256"]); sum == "" {
		if sum, err = r.index.SHA256(r.in.Ctx, release.file.source); err != nil {
			return "", err
		}
	}
	pin, required := r.pins[release.project], settingsOf(r.in.Query).rules.RequireHashes
	if len(pin.Hashes) > 0 && !slices.Contains(pin.Hashes, "sha256:"+sum) {
		return "", packages.Failure("its source archive has the hash sha256:%s, which is not among those listed for it", sum)
	} else if len(pin.Hashes) == 0 && required != "" {
		return "", packages.Failure("%s wants a hash for every package; add %s==%s with its --hash to requirements.txt",
			required, release.project, release.version)
	}
	return sum, nil
}

// lockRequirements resolves a build's requirements apart from the packages that the program gets.
func (r *resolver) lockRequirements(release sourceRelease, requires []string) (string, error) {
	for _, text := range requires {
		if project, isDirect := (requirement{Text: text}).direct(); isDirect {
			return "", packages.Failure("its build requirement %v", notIndexed(project))
		}
	}
	specs, err := packages.ParseSpecs(Ecosystem{}, requires)
	if err != nil {
		return "", packages.Failure("its build requirements cannot be read: %v", err)
	}
	own := *settingsOf(r.in.Query)
	own.rules = own.rules.forBuilds(r.in.OperatorSettings.(*settings).rules)
	nested := *r.in
	nested.Specs, nested.Settings, nested.Pinned = specs, &own, nil
	lock, err := lock(&nested, specs, append(slices.Clip(r.building), release.String()))
	return lock, reword(err, func(message string) string { return "its build requirements failed: " + message })
}

// follow holds the cache's entry for a recipe. That has a report, and a wheel unless the report has needs.
func (c recipe) follow(in *packages.Install) (*cache.Entry, error) {
	key := "built-" + in.Key(settingsOf(in.Query).indexKey, string(frontend), string(packages.Encode(c)))
	return in.Share(in.Options().Area, in.Language.ID, key, func(ctx context.Context, dir string) error {
		in := in.Within(ctx)
		archive, err := c.download(in)
		if err != nil {
			return in.Failed(err)
		}
		tools, err := in.Share(in.Options().Area, in.Language.ID, "buildenv-"+in.Key(settingsOf(in.Query).indexKey, c.Lock),
			func(ctx context.Context, dir string) error {
				_, err := Ecosystem{}.Install(in.Within(ctx), c.Lock, dir)
				return err
			})
		if err != nil {
			return err
		}
		defer tools.Release()
		progress.Report(in.Ctx, "Building %s %s from source", c.Project, c.Version)
		return in.Explain(c.run(in, archive, tools.Dir, dir))
	})
}

func (c recipe) download(in *packages.Install) ([]byte, error) {
	index, err := indexOf(in)
	if err != nil {
		return nil, err
	}
	files, err := index.files(in.Ctx, c.Project)
	if err != nil {
		return nil, err
	}
	file, ok := byFileName(files)[c.Archive]
	if !ok {
		return nil, packages.Failure("the package index no longer has %s", c.Archive)
	}
	return index.Download(in.Ctx, file.source, "sha256", c.SHA256)
}

// run is the only place where a source archive's code runs. The step has no network and
// can write no folder of the host's, which copies the wheel out to dir.
func (c recipe) run(in *packages.Install, archive []byte, tools, dir string) error {
	spec := packages.StepSpec{Shown: []string{tools}, Files: []sandbox.File{
		{Path: "build_wheel.py", Data: frontend}, {Path: "archive", Data: archive},
	}}
	return in.Step(spec, func(step *packages.Step) error {
		site := in.Backend.Path(filepath.Join(tools, "site"))
		printed, err := step.Run("", slices.Concat([]string{in.Tool(), "-I", "-B", "build_wheel.py", site}, c.Requires)...)
		if err != nil {
			return err
		}
		var outcome report
		if json.Unmarshal([]byte(printed), &outcome) != nil || len(outcome.Needs) == 0 && outcome.Wheel == "" {
			return buildFailure(outcome.Log)
		}
		if len(outcome.Needs) == 0 {
			project, version := indexFile{Name: outcome.Wheel}.release()
			if releaseID(project, version) != releaseID(c.Project, c.Version) || strings.ContainsAny(outcome.Wheel, `/\`) {
				return packages.Failure("its build made %.100q, which is another release", outcome.Wheel)
			}
			if err := saveWheel(step, wheelFolder+"/"+outcome.Wheel, dir); err != nil {
				return err
			}
		}
		return packages.Save(dir, reportFile, packages.Encode(outcome))
	})
}

func saveWheel(step *packages.Step, name, dir string) error {
	from, to := io.Pipe()
	defer from.Close()
	go func() { to.CloseWithError(step.Fetch(step.Ctx, step.Dirs.Workspace, name, packages.MaxToolSize, to)) }()
	_, err := safefs.Save(dir, name, from, packages.MaxToolSize, false)
	return cmp.Or(context.Cause(step.Ctx), err)
}

func readReport(entry *cache.Entry) (outcome report, err error) {
	data, err := os.ReadFile(filepath.Join(entry.Dir, reportFile))
	if err == nil {
		err = json.Unmarshal(data, &outcome)
	}
	return outcome, err
}

// rebuild holds the wheel of a lock's recipe, which the cache may have evicted since the lock was made.
func rebuild(in *packages.Install, encoded string) (*cache.Entry, error) {
	var c recipe
	if err := json.Unmarshal([]byte(encoded), &c); err != nil {
		return nil, err
	}
	entry, err := c.follow(in)
	if errors.As(err, new(*packages.Error)) {
		return nil, notBuilt(in, sourceRelease{project: c.Project, version: c.Version}, err)
	}
	return entry, err
}
