package pypi

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
)

// Warnings leave a file's errors to the install, which reports them.
func (e Ecosystem) Warnings(need packages.Need) (all []string) {
	if !need.Runtime.Language.InstallsPython() {
		return nil
	}
	l, _ := readListed(need, need.Project())
	wants := [][2]string{{l.file, l.python()}}
	if l.lock != nil {
		all = l.lock.warnings(need)
		if l.python() == "" {
			wants[0] = [2]string{l.lock.file, l.lock.python}
		}
	}
	if need.Runtime.Language.Packages == Kind.Name {
		wants = append(wants, [2]string{scriptBlock, scriptPython(need.Files()[0].Data)})
	}
	for _, want := range wants {
		if want[1] == "" {
			continue
		}
		if have := need.VersionOf(e); rulesOut(strings.ReplaceAll(want[1], " ", ""), have) {
			all = append(all, fmt.Sprintf("%s requires Python %.80s, but this is Python %s; the operator can name another with "+
				"tools under [language.python] in the config file, or with --image python=REF", want[0], want[1], have))
		}
	}
	_, known, err := l.dependencies(need)
	dynamic := slices.Contains(l.Project.Dynamic, "dependencies")
	if dynamic && !known && err == nil && (l.lock == nil || l.lock.wanted == nil) && !need.Has(requirementsFile) {
		all = append(all, l.file+" has dynamic dependencies, which were not installed; list them in dependencies")
	}
	return append(all, unusedLocks(need, l.lock)...)
}

func (lock *lockFile) warnings(need packages.Need) (all []string) {
	if len(lock.undecided) > 0 {
		all = append(all, fmt.Sprintf("%s has several versions of %s and no marker to choose by, so those are not pinned",
			lock.file, packages.Brief(lock.undecided)))
	}
	if overriding := slices.DeleteFunc(strongerSpecs(need), func(s packages.Spec) bool {
		s.Hashes = nil
		return !lock.overrides(s)
	}); len(overriding) > 0 {
		all = append(all, fmt.Sprintf("the request's %s overrides %s", packages.Brief(overriding), lock.file))
	}
	have := need.SessionVersions(Kind)
	return append(all, need.KeptVersions(Kind, lock.file, func(name string) (versions []string) {
		for _, p := range lock.versions(packages.Spec{Name: name}) {
			if plainVersion(p.version) == plainVersion(have[name]) {
				return nil
			}
			versions = append(versions, p.version)
		}
		return versions
	})...)
}

// unusedLocks names the lock files of the project's folder other than the one that is used.
func unusedLocks(need packages.Need, used *lockFile) (all []string) {
	var names []string
	for _, file := range need.Files()[1:] {
		name := path.Base(file.Path)
		isNamed, _ := path.Match("pylock.*.toml", name)
		isOther := used != nil && name != used.name &&
			slices.ContainsFunc(lockFormats, func(format lockFormat) bool { return format.name == name })
		if (isNamed || isOther) && path.Clean(file.Path) == need.Project().Path(name) {
			names = append(names, name)
		}
	}
	switch {
	case len(names) == 0:
		return nil
	case used == nil:
		return []string{packages.Brief(names) + " was not used; to have it used, name it pylock.toml"}
	}
	return []string{packages.Brief(names) + " was not used, as " + used.name + " decides the versions"}
}

// scriptPython gives a script block's requires-python. The driver reports the block only once the program has started.
func scriptPython(source []byte) string {
	_, rest, found := bytes.Cut(source, []byte("# /// script"))
	block, _, closed := bytes.Cut(rest, []byte("\n# ///"))
	if !found || !closed || len(block) > packages.MaxManifest {
		return ""
	}
	var script struct {
		Python string `toml:"requires-python"`
	}
	_ = packages.DecodeTOML(strings.NewReplacer("\r", "", "\n#", "\n").Replace(string(block)), &script)
	return script.Python
}
