package npm

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
)

const (
	packageLock = "package-lock.json"
	shrinkwrap  = "npm-shrinkwrap.json"

	// maxLocked bounds a lock's entries, and maxFolder the path of one.
	maxLocked = 20000
	maxFolder = 1024
)

// lockNames are npm's lock files. Where a project has both, npm reads the first.
var lockNames = []string{shrinkwrap, packageLock}

// otherLocks are other tools' lock files, which npm cannot install from.
var otherLocks = []string{"yarn.lock", "pnpm-lock.yaml", "bun.lock", "bun.lockb", "deno.lock"}

// A requestLock is the lock file of a request, or of an earlier call in its session.
type requestLock struct {
	name, text string
	// unread is what kept it from being read.
	unread error
}

// takeLock only copies the text, so that a call whose packages are cached does not parse it.
func takeLock(p *packages.Project, need packages.Need) {
	for _, name := range lockNames {
		if content, found, err := need.ReadLock(p.Path(name)); found && !need.SkipLocks && !omitsProject(need) {
			p.Set(packageLock, []requestLock{{name, content, err}})
			return
		}
	}
}

// omitsProject says that a shell does without package.json's packages. Without their lock they might be a stranger's.
func omitsProject(need packages.Need) bool {
	return need.Omit == packages.OmitLocked && len(present(need, lockNames)) > 0
}

func lockOf(p packages.Project) requestLock {
	if taken, ok := p.Value(packageLock).([]requestLock); ok {
		return taken[0]
	}
	return requestLock{}
}

// A lockEntry is what Sandpit believes of one package in a request's lock.
type lockEntry struct {
	// Name is set for an alias.
	Name, Version, Integrity string
	// Resolved is a URL, a path, or false as old versions of npm wrote it.
	Resolved any
	Link     bool
}

// A nestedEntry is a package in a lock of version 1.
type nestedEntry struct {
	lockEntry
	Dependencies map[string]nestedEntry
}

// entries gives the lock's packages by their folders.
func (l requestLock) entries() (map[string]lockEntry, error) {
	if strings.TrimSpace(l.text) == "" {
		return nil, nil
	}
	var file struct {
		LockfileVersion int
		Packages        map[string]lockEntry
		Dependencies    map[string]nestedEntry
	}
	if err := DecodeJSON(l.name, l.text, &file); err != nil {
		return nil, err
	} else if file.LockfileVersion > 3 {
		return nil, packages.BadSpec("%s has lockfileVersion %d, and Sandpit reads 1 to 3", l.name, file.LockfileVersion)
	}
	fits := len(file.Packages) <= maxLocked
	if file.Packages == nil {
		file.Packages = map[string]lockEntry{}
		fits = flatten(file.Packages, "", file.Dependencies)
	}
	if !fits || slices.ContainsFunc(slices.Collect(maps.Keys(file.Packages)), isTooDeep) {
		return nil, packages.BadSpec("%s may have at most %d packages, in paths of at most %d bytes",
			l.name, maxLocked, maxFolder)
	}
	return file.Packages, nil
}

func isTooDeep(folder string) bool { return len(folder) > maxFolder }

// flatten puts a lock of version 1 in the form of the later ones. It is false for one that is too large.
func flatten(into map[string]lockEntry, parent string, nested map[string]nestedEntry) bool {
	for name, entry := range nested {
		if target, isAlias := aliasTarget(entry.Version); isAlias {
			entry.Name, entry.Version = target, strings.TrimPrefix(entry.Version, "npm:"+target+"@")
		}
		folder := parent + "node_modules/" + name
		into[folder] = entry.lockEntry
		if len(into) > maxLocked || isTooDeep(folder) || !flatten(into, folder+"/", entry.Dependencies) {
			return false
		}
	}
	return true
}

// aliasTarget gives the package that a version such as npm:NAME@RANGE stands for.
func aliasTarget(version string) (name string, isAlias bool) {
	name, isAlias = strings.CutPrefix(version, "npm:")
	if at := strings.LastIndex(name, "@"); at > 0 {
		name = name[:at]
	}
	return name, isAlias
}

// Warnings names the lock files that will not decide the versions.
func (Ecosystem) Warnings(need packages.Need) []string {
	fix := "to fix the versions, send a package-lock.json"
	if len(present(need, lockNames)) > 0 {
		fix = "the versions are those in npm's own lock file"
	}
	return slices.Concat(unreadLocks(need, otherLocks, "Sandpit installs with npm; "+fix), keptVersions(need))
}

// LockWarnings names every lock file of a request, for an installer that reads none. why ends the sentence.
func LockWarnings(need packages.Need, why string) []string {
	return unreadLocks(need, slices.Concat(lockNames, otherLocks), why)
}

func unreadLocks(need packages.Need, names []string, why string) (warnings []string) {
	for _, name := range present(need, names) {
		warnings = append(warnings, name+" was not used for the packages installed before the run, because "+why)
	}
	return warnings
}

func present(need packages.Need, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !need.Has(need.Project().Path(name)) })
}

func keptVersions(need packages.Need) []string {
	if len(need.SessionVersions(Kind)) == 0 || len(present(need, lockNames)) == 0 {
		return nil
	}
	lock := lockOf(need.Project())
	entries, _ := lock.entries() // An install says what is wrong with it.
	return need.KeptVersions(Kind, lock.name, func(name string) []string {
		return strings.Fields(entries["node_modules/"+name].Version)
	})
}

// startingLock gives the lock that npm is to complete, or nil: the session's so far, and the request's for the rest.
func startingLock(in *packages.Install, wanted map[string]string) ([]byte, error) {
	var earlier struct{ Packages map[string]json.RawMessage }
	if in.Pinned.Dir() != "" {
		if files, err := packages.ReadFiles(in.Pinned.Dir(), packageLock); err == nil {
			_ = json.Unmarshal(files[0].Data, &earlier) // Sandpit wrote it.
		}
	}
	all, err := checkLocked(in, wanted, earlier.Packages)
	if maps.Copy(all, earlier.Packages); err != nil || len(all) == 0 {
		return nil, err
	}
	// A project that differs from package.json makes npm work out afresh what is needed, and drop the rest.
	all[""] = []byte("{}")
	return packages.Encode(map[string]any{"lockfileVersion": 3, "packages": all}), nil
}
