package npm

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// lockFile is what Sandpit reads of a package-lock.json.
type lockFile struct {
	// Packages is by folder. The project itself is "".
	Packages map[string]struct {
		Version, Resolved  string
		Link, Optional     bool
		Dependencies       map[string]string
		BundleDependencies any
	}
}

// Lock gives a package-lock.json, for which npm reads metadata alone.
func (Ecosystem) Lock(in *packages.Install, specs []packages.Spec) (string, error) {
	wanted := map[string]string{}
	for _, s := range specs {
		version, err := in.PinnedVersion(s)
		if err != nil {
			return "", err
		}
		if version != "" || wanted[s.Name] == "" {
			wanted[s.Name] = version
		}
	}
	spec := packages.StepSpec{Online: true, Files: []sandbox.File{{Path: "package.json", Data: packageFile(in, wanted)}}}
	start, err := startingLock(in, wanted)
	if err != nil {
		return "", err
	} else if start != nil {
		// npm keeps the versions in an existing lock where it can.
		spec.Files = append(spec.Files, sandbox.File{Path: packageLock, Data: start})
	}
	var data bytes.Buffer
	err = npmStep(in, spec, func(step *packages.Step, npm string) error {
		if _, err := step.Run("", npm, "install", "--package-lock-only"); err != nil {
			return err
		}
		return step.Fetch(step.Ctx, step.Dirs.Workspace, packageLock, packages.MaxOutput, &data)
	})
	if err != nil {
		return "", err
	}
	return exactLock(data.Bytes())
}

// packageFile gives a package.json. npm refuses an override that differs from the project's own
// dependency, which here may be an import or an exact version, so the two are made the same.
func packageFile(in *packages.Install, dependencies map[string]string) []byte {
	manifest := map[string]any{"name": "sandpit-environment", "private": true, "dependencies": dependencies}
	var overrides map[string]any
	_ = json.Unmarshal([]byte(settingsOf(in.Query).overrides), &overrides) // They are "" where there are none.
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
	return packages.Encode(manifest)
}

// exactLock refuses what is not from the registry, and puts versions in place of
// the project's own ranges, so that all queries with one result share an environment.
func exactLock(data []byte) (string, error) {
	var lock lockFile
	var whole struct {
		LockfileVersion int                       `json:"lockfileVersion"`
		Packages        map[string]map[string]any `json:"packages"`
	}
	if json.Unmarshal(data, &lock) != nil || json.Unmarshal(data, &whole) != nil || whole.Packages[""] == nil {
		return "", packages.HostFailure("npm wrote no usable lock file; npm 7 or later is needed")
	}
	for _, folder := range slices.Sorted(maps.Keys(lock.Packages)) {
		p := lock.Packages[folder]
		// A package's own shrinkwrap file names the public registry, which to npm means the configured one.
		if rest, public := strings.CutPrefix(p.Resolved, "https://registry.npmjs.org/"); public {
			whole.Packages[folder]["resolved"] = Address + rest
		} else if p.Link || p.Resolved != "" && !strings.HasPrefix(p.Resolved, Address) {
			return "", packages.Failure("cannot install %s: %s", packageIn(folder), packages.OnlyIndexes)
		}
		// Older npm leaves a path that does not exist out of the lock.
		if p.BundleDependencies == nil && slices.ContainsFunc(slices.Collect(maps.Values(p.Dependencies)), isLocation) {
			return "", packages.Failure("cannot install %s: %s", packageIn(folder), packages.OnlyIndexes)
		}
	}
	exact := map[string]string{}
	for name := range lock.Packages[""].Dependencies {
		exact[name] = lock.Packages["node_modules/"+name].Version
	}
	whole.Packages[""]["dependencies"] = exact
	return string(packages.Encode(whole)), nil
}

// isLocation tells a URL, path or repository from a range or an alias.
func isLocation(version string) bool {
	return strings.ContainsAny(version, ":/") && !strings.HasPrefix(version, "npm:")
}

func packageIn(folder string) string {
	parts := strings.Split(folder, "node_modules/")
	return parts[len(parts)-1]
}
