package deps

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/call"
	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/registry"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// noGit is the name that npm is given for git. No such program exists.
const noGit = "sandpit-refuses-git"

const importHookFile = "imports.cjs"

//go:embed data/imports.cjs
var importHook []byte

type npm struct{}

// npmLock is what Sandpit reads of a package-lock.json.
type npmLock struct {
	// Packages is by folder. The project itself is "".
	Packages map[string]struct {
		Version, Resolved                string
		Link, Optional, HasInstallScript bool
		Dependencies                     map[string]string
		BundleDependencies               any
	}
}

func (j *job) npmStep(b bench, do func(w *workshop, npm string) error) error {
	tool := j.Tools["npm"]
	if tool == "" {
		return hostFailure("cannot install %s: this Node has no npm beside it; install npm", brief(j.specs))
	}
	b.online = true
	for _, setting := range []string{
		"registry=" + registry.NPMAddress, "replace_registry_host=npmjs", "omit_lockfile_registry_resolved=false", "lockfile_version=3",
		"ignore_scripts=true", "git=" + noGit, "allow_git=none", "fetch_retries=1", "fetch_retry_mintimeout=500",
		"audit=false", "fund=false", "update_notifier=false", "logs_max=0", "loglevel=error", "noproxy=",
	} {
		b.env = append(b.env, "npm_config_"+setting)
	}
	return j.step(b, func(w *workshop) error { return do(w, tool) })
}

// packageFile gives a package.json. npm refuses an override that differs from the project's own
// dependency, which here may be an import or an exact version, so the two are made the same.
func (j *job) packageFile(dependencies map[string]string) []byte {
	manifest := map[string]any{"name": "sandpit-environment", "private": true, "dependencies": dependencies}
	overrides := j.settings.Overrides()
	for name, wanted := range dependencies {
		table, key := overrides, name
		if inner, ok := overrides[name].(map[string]any); ok {
			table, key = inner, "."
		}
		forced, ok := table[key].(string)
		if !ok {
			continue
		}
		if other, refers := strings.CutPrefix(forced, "$"); refers {
			forced = dependencies[other]
		}
		dependencies[name] = cmp.Or(wanted, forced)
		table[key] = cmp.Or(dependencies[name], "*")
	}
	if overrides != nil {
		manifest["overrides"] = overrides
	}
	return encode(manifest)
}

// lock gives a package-lock.json, for which npm reads metadata alone.
func (npm) lock(j *job, specs []spec) (string, error) {
	wanted := map[string]string{}
	for _, s := range specs {
		version, err := j.pinnedVersion(s)
		if err != nil {
			return "", err
		}
		if version != "" || wanted[s.Name] == "" {
			wanted[s.Name] = version
		}
	}
	b := bench{files: []sandbox.File{{Path: "package.json", Data: j.packageFile(wanted)}}}
	if j.pinned != nil && j.pinned.entry != nil {
		// npm keeps the versions in an existing lock where it can.
		earlier, _ := readFiles(j.pinned.entry.Dir, "package-lock.json")
		b.files = append(b.files, earlier...)
	}
	var data bytes.Buffer
	err := j.npmStep(b, func(w *workshop, npm string) error {
		if _, err := w.run("", npm, "install", "--package-lock-only"); err != nil {
			return err
		}
		return w.Fetch(w.ctx, w.Dirs.Workspace, "package-lock.json", maxPrinted, &data)
	})
	if err != nil {
		return "", err
	}
	return exactLock(data.Bytes())
}

// pinnedVersion gives the version to ask for: a session's own, where it has the package.
func (j *job) pinnedVersion(s spec) (string, error) {
	if j.pinned == nil || j.pinned.Packages[s.id()] == "" {
		return s.Version, nil
	}
	have := j.pinned.Packages[s.id()]
	if !slices.ContainsFunc(j.pinned.Specs, s.same) && s.Version != have && !satisfies(s.Kind, have, s.Version) {
		return "", failure("cannot install %s: this session already has %s@%s; start a new session", s, s.Name, have)
	}
	return have, nil
}

// exactLock refuses what is not from the registry, and puts versions in place of
// the project's own ranges, so that all orders with one result share an environment.
func exactLock(data []byte) (string, error) {
	var lock npmLock
	var whole struct {
		LockfileVersion int                       `json:"lockfileVersion"`
		Packages        map[string]map[string]any `json:"packages"`
	}
	if json.Unmarshal(data, &lock) != nil || json.Unmarshal(data, &whole) != nil || whole.Packages[""] == nil {
		return "", hostFailure("npm wrote no usable lock file; npm 7 or later is needed")
	}
	for _, folder := range slices.Sorted(maps.Keys(lock.Packages)) {
		p := lock.Packages[folder]
		// A package's own shrinkwrap file names the public registry, which to npm means the configured one.
		if rest, public := strings.CutPrefix(p.Resolved, "https://registry.npmjs.org/"); public {
			whole.Packages[folder]["resolved"] = registry.NPMAddress + rest
		} else if p.Link || p.Resolved != "" && !strings.HasPrefix(p.Resolved, registry.NPMAddress) {
			return "", failure("cannot install %s: %s", packageIn(folder), onlyIndexes)
		}
		// Older npm leaves a path that does not exist out of the lock.
		if p.BundleDependencies == nil && slices.ContainsFunc(slices.Collect(maps.Values(p.Dependencies)), isPlace) {
			return "", failure("cannot install %s: %s", packageIn(folder), onlyIndexes)
		}
	}
	exact := map[string]string{}
	for name := range lock.Packages[""].Dependencies {
		exact[name] = lock.Packages["node_modules/"+name].Version
	}
	whole.Packages[""]["dependencies"] = exact
	return string(encode(whole)), nil
}

// isPlace tells a URL, path or repository from a range or an alias.
func isPlace(version string) bool {
	return strings.ContainsAny(version, ":/") && !strings.HasPrefix(version, "npm:")
}

func packageIn(folder string) string {
	parts := strings.Split(folder, "node_modules/")
	return parts[len(parts)-1]
}

func (npm) install(j *job, text, dir string) (contents, error) {
	c := contents{Packages: map[string]string{}}
	var lock npmLock
	if err := json.Unmarshal([]byte(text), &lock); err != nil {
		return c, err
	}
	call.Report(j.ctx, "Installing %s", brief(j.specs))
	b := bench{target: dir}
	if err := errors.Join(save(dir, "package.json", j.packageFile(lock.Packages[""].Dependencies)), save(dir, "package-lock.json", []byte(text)),
		os.Chmod(filepath.Join(dir, "package.json"), 0o644), os.Chmod(filepath.Join(dir, "package-lock.json"), 0o644)); err != nil {
		return c, err
	}
	earlier := j.gateway.Denial()
	err := j.npmStep(b, func(w *workshop, npm string) error {
		_, err := w.run(j.Backend.Path(dir), npm, "ci")
		return err
	})
	if err != nil {
		return c, err
	}
	// npm passes over an optional package that it fails to get.
	if j.ctx.Err() != nil {
		return c, j.ctx.Err()
	} else if denial := j.gateway.Denial(); !errors.Is(denial, earlier) {
		return c, denial
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return c, err
	}
	defer root.Close()
	for _, folder := range slices.Sorted(maps.Keys(lock.Packages)) {
		p, name := lock.Packages[folder], packageIn(folder)
		if _, err := root.Lstat(folder); err != nil {
			continue
		}
		if folder == "node_modules/"+name {
			c.Packages[name] = p.Version
		}
		if !p.Optional && needsBuild(root, folder) {
			return c, errNeedsBuild(name)
		} else if p.HasInstallScript {
			c.Scripted = append(c.Scripted, name)
		}
	}
	// Without the link, as on Windows, only npx fails.
	_ = root.Symlink("node_modules/.bin", "bin")
	return c, save(dir, importHookFile, importHook)
}

// needsBuild says whether a package is a native addon that ships no binary.
// Most other install scripts only check something or print a message.
func needsBuild(root *os.Root, folder string) bool {
	if _, err := root.Lstat(folder + "/binding.gyp"); err != nil {
		return false
	}
	// Binaries often come as one optional package for each system.
	if manifest, _ := safefs.ReadFile(root.Name(), folder+"/package.json", maxManifest); bytes.Contains(manifest, []byte(`"optionalDependencies"`)) {
		return false
	}
	for file := range safefs.Walk(root, folder, func(dir string, _ fs.FileInfo) bool { return path.Base(dir) != "node_modules" }) {
		if ext := path.Ext(file); ext == ".node" || ext == ".wasm" {
			return false
		}
	}
	return true
}

func errNeedsBuild(name string) error {
	return failure("cannot install %s: it needs an install script to build or download native code, and Sandpit runs none; choose a package that is plain JavaScript or ships its binaries", name)
}

func (npm) expose(e *Environment, rt *language.Runtime, p *part) error {
	e.Env = append(e.Env, "NODE_PATH="+p.inside(rt, "node_modules"))
	e.Bin = append(e.Bin, p.inside(rt, "node_modules", ".bin"))
	return nil
}
