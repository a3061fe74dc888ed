package pypi

import (
	"cmp"
	"slices"

	"github.com/sandpit/sandpit/internal/packages"
)

// The names in a packages.Project of a session's lock, and of the settingsLayer that it makes for this call.
const (
	lockSettings = "Python's lock"
	lockLayer    = "Python's locked versions"
)

// A listed is what a project's pyproject.toml and lock file say, of which it may have either.
type listed struct {
	pyproject
	lock *lockFile
}

// readListed gives nothing for a language that has no use for them, or a shell that has had to leave them out.
func readListed(need packages.Need, project packages.Project) (l listed, err error) {
	if len(need.Files()) < 2 || !need.Runtime.Language.InstallsPython() || omitsProject(need) {
		return l, nil
	}
	if l.pyproject, err = readPyproject(need, project.Path(pyprojectFile)); err != nil || need.SkipLocks {
		return l, err
	}
	l.lock, err = readLock(need, project)
	l.locked = l.lock != nil
	return l, err
}

func omitsProject(need packages.Need) bool {
	return need.Omit >= packages.OmitUnneeded && need.Runtime.Language.Packages != Kind.Name
}

// ownName gives the project's name, or "".
func (l listed) ownName() string {
	if l.lock == nil {
		return l.name()
	}
	return cmp.Or(l.name(), l.lock.project)
}

// wanted gives the packages to install. Their locked versions are among the project's settings.
func (l listed) wanted(need packages.Need) ([]packages.Spec, error) {
	specs, known, err := l.dependencies(need)
	if err != nil {
		return nil, err
	}
	if l.lock != nil && !known {
		texts := l.lock.wanted
		if need.Omit == packages.OmitNothing {
			texts = slices.Concat(texts, l.lock.development)
		}
		specs, err = packages.ParseSpecs(Ecosystem{}, texts)
		return specs, packages.ErrorIn(l.lock.file, err)
	}
	all := specs
	if need.Omit == packages.OmitNothing {
		development, err := l.development()
		if all = slices.Concat(specs, development); err != nil {
			return nil, err
		}
	}
	switch {
	case l.lock == nil:
		return all, nil
	case l.lock.name == pylockFile:
		// It is often exported without the development packages.
		return all, l.lock.check(l.pyproject, specs)
	}
	return all, l.lock.check(l.pyproject, all)
}

// takeLock puts the request's lock among its settings. A session keeps it until a call brings the project without it.
func takeLock(p *packages.Project, need packages.Need) {
	// What is wrong with these files is reported with their packages.
	l, _ := readListed(need, *p)
	kept, _ := p.Value(lockSettings).([]*lockFile)
	switch {
	case l.lock != nil:
		kept = []*lockFile{l.lock}
	case len(kept) == 0:
		return
	case l.file != "" || omitsProject(need):
		kept = nil
	}
	var layers []settingsLayer
	for _, lock := range kept {
		stronger := strongerSpecs(need)
		// A session's versions cannot change, so other pins would stop every later install.
		for name, version := range need.SessionVersions(Kind) {
			stronger = append(stronger, packages.Spec{Kind: Kind, Name: name, Version: "==" + version})
		}
		layers = append(layers, lock.layer(stronger))
	}
	p.Set(lockSettings, kept)
	p.Set(lockLayer, layers)
}

// strongerSpecs gives those that override a project's pyproject.toml and lock.
func strongerSpecs(need packages.Need) []packages.Spec {
	specs, _ := namedSpecs(need)
	for _, text := range need.Declared {
		if s, err := packages.ParseSpec(Ecosystem{}, text); err == nil {
			specs = append(specs, s)
		}
	}
	return specs
}
