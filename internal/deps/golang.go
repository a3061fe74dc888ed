package deps

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/mod/modfile"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/call"
	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/registry"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
)

type golang struct{}

const goModule = "module main\n"

func goEnv(more ...string) []string {
	return append([]string{"GOVCS=*:off", "GOTOOLCHAIN=local", "GOWORK=off", "GOENV=off"}, more...)
}

func (m *Manager) resolveGo(ctx context.Context, e *Environment, need Need, specs []spec) (err error) {
	if need.vendors() {
		return nil
	}
	if e.Imports, err = m.goImports(ctx, need); err != nil {
		return err
	}
	for _, path := range e.Imports {
		specs = append(specs, spec{Kind: kindGo, Name: path, Origin: inferred})
	}
	for _, local := range need.workspaceModules() {
		isLocal := func(path string) bool { return strings.HasPrefix(path+"/", local+"/") }
		e.Imports = slices.DeleteFunc(e.Imports, isLocal)
		specs = slices.DeleteFunc(specs, func(s spec) bool { return isLocal(s.Name) })
	}
	if err := m.resolveFor(ctx, e, need.Runtime, specs, need.Pin); err != nil || e.Key == "" {
		return err
	}
	if err := need.checkGoChoices(e); err != nil {
		return err
	}
	// The program imports its own packages by the path in its own go.mod.
	own, err := need.module()
	if own != nil && own.Module != nil {
		goMod := &e.Files[0]
		goMod.Data = []byte(strings.Replace(string(goMod.Data), goModule, "module "+modfile.AutoQuote(own.Module.Mod.Path)+"\n", 1))
	}
	return err
}

// quotedModule matches any string that could be a third-party import.
var quotedModule = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("[\"`][a-z0-9-]+(\\.[a-z0-9-]+)+/[\\w./~+-]+[\"`]")
})

// goImports gives a program's third-party imports. Go itself reads the source,
// in a sandbox with no network, unless no string in it looks like one.
func (m *Manager) goImports(ctx context.Context, need Need) (imports []string, err error) {
	files, parts := []sandbox.File{{Path: "go.mod", Data: []byte(goModule)}}, []string{layout}
	for _, file := range need.files() {
		if path.Ext(file.Path) == ".go" && quotedModule().Match(file.Data) {
			files, parts = append(files, file), append(parts, file.Path, string(file.Data))
		}
	}
	if len(files) == 1 {
		return nil, nil
	}
	t := newTarget(need.Runtime)
	entry, _, err := m.fillInTurn(ctx, cache.Builds, t.Language.ID, "imports-"+cache.Key(append(parts, t.id)...), func(ctx context.Context, dir string) error {
		ctx, cancel := context.WithTimeoutCause(ctx, m.options.Timeout, hostFailure("reading the program's imports timed out"))
		defer cancel()
		gateway, ctx := registry.Open(ctx, nil, registry.Options{})
		defer gateway.Close()
		j := &job{m, order{target: t, settings: &registry.Settings{}, specs: []spec{{Name: "the program's imports"}}}, ctx, gateway}
		return j.step(bench{files: files, env: goEnv("GOPROXY=off", "GOFLAGS=-mod=mod -buildvcs=false")}, func(w *workshop) error {
			listed, err := w.run("", t.Tool(), "list", "-e", "-f", `{{range .Imports}}{{println .}}{{end}}`, "./...")
			if isFinal(err) {
				// What is wrong with the source is for the compiler to say.
				err = context.Cause(w.ctx)
			}
			return errors.Join(err, save(dir, "imports", []byte(listed)))
		})
	})
	if err != nil {
		return nil, err
	}
	defer entry.Release()
	listed, err := os.ReadFile(filepath.Join(entry.Dir, "imports"))
	own, _ := need.module()
	for _, name := range splitList(strings.Join(strings.Fields(string(listed)), ",")) {
		if s, ok := parseModule(name); ok && s.Version == "" && (own == nil || own.Module == nil || !strings.HasPrefix(name+"/", own.Module.Mod.Path+"/")) {
			imports = append(imports, name)
		}
	}
	if len(imports) > maxSpecs {
		return nil, errTooMany()
	}
	return imports, err
}

// lock leaves the choice of versions to install, as Go must download a module to know what it holds.
func (golang) lock(_ *job, specs []spec) (string, error) { return string(encode(specs)), nil }

func (golang) install(j *job, lock, dir string) (contents, error) {
	c := contents{Packages: map[string]string{}}
	var specs []spec
	if err := json.Unmarshal([]byte(lock), &specs); err != nil {
		return c, err
	}
	index, err := j.gateway.Go()
	if err != nil {
		return c, j.failed(err)
	}
	var named, packages []string
	for _, s := range specs {
		if s.Origin == declared {
			named = append(named, s.String())
		}
		if s.Origin == declared && j.offered {
			packages = append(packages, s.Name+"/...")
		} else if s.Origin != declared {
			packages = append(packages, s.Name)
		}
	}
	call.Report(j.ctx, "Installing %s", brief(specs))
	env := goEnv("GOMODCACHE="+j.Backend.Path(filepath.Join(dir, "modules")), "GOFLAGS=-mod=mod -modcacherw -buildvcs=false")
	err = j.step(bench{target: dir, online: true, env: append(env, index.Env...)}, func(w *workshop) error {
		commands := [][]string{{"mod", "init", "main"}}
		if len(named) > 0 {
			commands = append(commands, append([]string{"get"}, named...))
		}
		if len(packages) > 0 {
			// Unlike "go get", this adds the missing modules and upgrades none that was named.
			commands = append(commands, append([]string{"list", "-e", "-deps", "-f", "{{with .Error}}{{println .Err}}{{end}}"}, packages...))
		}
		for _, args := range commands {
			problems, err := w.run(j.Backend.Path(dir), append([]string{j.Tool()}, args...)...)
			if err != nil {
				return err
			}
			// A package that its module lacks is the compiler's to report.
			for line := range strings.Lines(problems) {
				if !j.offered && !strings.Contains(line, "does not contain package") && !strings.Contains(line, "build constraints exclude") && strings.TrimSpace(line) != "" {
					return j.diagnose("go: "+strings.TrimSpace(problems), 1)
				}
			}
		}
		return nil
	})
	if err != nil {
		return c, err
	}
	data, err := safefs.ReadFile(dir, "go.mod", maxManifest)
	if err != nil {
		return c, err
	}
	file, err := modfile.ParseLax("go.mod", data, nil)
	if err != nil {
		return c, err
	}
	for _, require := range file.Require {
		c.Packages[require.Mod.Path] = require.Mod.Version
	}
	sums, _ := safefs.ReadFile(dir, "go.sum", maxPrinted)
	return c, save(dir, "go.sum", sums)
}

func (golang) expose(e *Environment, rt *language.Runtime, p *part) (err error) {
	e.Env = append(e.Env, "GOMODCACHE="+p.inside(rt, "modules"), "GOPROXY=off", "GOSUMDB=off")
	e.Files, err = readFiles(p.entry.Dir, "go.mod", "go.sum")
	return err
}
