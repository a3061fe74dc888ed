package pypi

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/sandpit/sandpit/internal/packages"
)

// maxLocked bounds a lock's packages, which are those of every system and every extra.
const maxLocked = 5 * packages.MaxSpecs

// A lockFile is a project's lock. Its pins become constraints, so uv works out which of its packages this system needs.
type lockFile struct {
	lockFormat
	// file is its path among the request's.
	file string
	// project is the name of the project itself, and python the versions that it is for. Either may be empty.
	project, python string
	// wanted and development are the requirements that it lists, for a project that has no pyproject.toml.
	wanted, development []string
	packages            []lockedPackage

	// byName has the packages under their normalised names.
	byName map[string][]lockedPackage
	// constraints pin the packages, but for those that are undecided between several versions.
	constraints map[string][]requirement
	undecided   []string
}

type lockedPackage struct {
	name, version string
	// markers are the systems that the version is for, where a lock has several.
	markers []string
	hashes  []string
	// index is the address that it was locked from, if the lock says. outside is for git, a URL or a path.
	index   string
	outside bool
}

// latestLock spares a call, which reads its files several times, from parsing a large lock each time.
var latestLock atomic.Pointer[parsedLock]

type parsedLock struct {
	content string
	lock    *lockFile
}

// readLock gives the project's lock, or nil. It must not be changed.
func readLock(need packages.Need, project packages.Project) (*lockFile, error) {
	for _, format := range lockFormats {
		file := project.Path(format.name)
		content, found, err := need.ReadLock(file)
		if err != nil {
			return nil, err
		} else if !found {
			continue
		}
		if latest := latestLock.Load(); latest != nil && latest.lock.file == file && latest.content == content {
			return latest.lock, nil
		}
		lock, err := format.parse(content)
		if lock.lockFormat, lock.file = format, file; err == nil {
			err = lock.pin()
		}
		if err != nil {
			return nil, packages.ErrorIn(file, err)
		}
		latestLock.Store(&parsedLock{content, &lock})
		return &lock, nil
	}
	return nil, nil
}

// pin fills in the fields that follow from the packages.
func (lock *lockFile) pin() error {
	if len(lock.packages) > maxLocked {
		return packages.BadSpec("it has more than %d packages", maxLocked)
	}
	lock.byName, lock.constraints = map[string][]lockedPackage{}, map[string][]requirement{}
	for _, p := range lock.packages {
		lock.byName[normalize(p.name)] = append(lock.byName[normalize(p.name)], p)
	}
	for _, name := range slices.Sorted(maps.Keys(lock.byName)) {
		all := lock.byName[name]
		several := slices.ContainsFunc(all, func(p lockedPackage) bool { return p.version != all[0].version })
		if several && slices.ContainsFunc(all, func(p lockedPackage) bool { return strings.Join(p.markers, "") == "" }) {
			lock.undecided = append(lock.undecided, name)
			continue
		}
		for _, p := range all {
			if !several {
				p.markers = []string{""}
			}
			for _, text := range p.constraints(name) {
				if _, err := parseRequirement(text); err != nil {
					return packages.ErrorIn("the package "+name[:min(len(name), 80)], err)
				}
				line := requirement{Role: roleConstraint, Text: text, Place: lock.file}
				lock.constraints[name] = append(lock.constraints[name], line)
			}
		}
	}
	return nil
}

func (p lockedPackage) constraints(name string) (texts []string) {
	if p.outside {
		return nil
	}
	var hashes strings.Builder
	for _, hash := range p.hashes {
		if digest, ok := strings.CutPrefix(hash, "sha256:"); ok && digest != "" {
			hashes.WriteString(" --hash=" + hash)
		}
	}
	for _, marker := range p.markers {
		// The hashes count for the project wherever they stand, so one line has them.
		texts = append(texts, withMarker(name+"=="+p.version, marker)+hashes.String())
		if hashes.Reset(); projectToInstall(name) != name {
			texts = append(texts, withMarker(projectToInstall(name)+"=="+p.version, marker))
		}
	}
	return texts
}

// versions gives what the lock has for a spec, whose name may be that of another build.
func (lock *lockFile) versions(s packages.Spec) []lockedPackage {
	if all, ok := lock.byName[s.Name]; ok || !strings.HasPrefix(s.Name, "opencv-") {
		return all
	}
	return lock.byName[strings.TrimSuffix(s.Name, "-headless")]
}

// check refuses a lock that cannot meet a project's requirements. One with a marker may be for no system that was locked.
func (lock *lockFile) check(p pyproject, specs []packages.Spec) error {
	for _, s := range specs {
		all := lock.versions(s)
		fits := func(locked lockedPackage) bool { return !rulesOut(s.Version, locked.version) }
		if s.Marker != "" || slices.ContainsFunc(all, fits) || len(all) > 0 && len(p.Tool.UV.Overrides) > 0 {
			continue
		}
		has := "lacks it"
		if len(all) > 0 {
			has = "has " + all[0].version
		}
		return packages.BadSpec("%s is out of date: %s wants %s, and the lock %s; %s, or leave the lock out of files",
			lock.file, p.file, s, has, lock.update)
	}
	return nil
}

// overrides says that a spec of the request's own takes the place of the lock's pin.
func (lock *lockFile) overrides(s packages.Spec) bool {
	all := lock.versions(s)
	misfits := func(locked lockedPackage) bool { return !admitsVersion(s.Version, locked.version) }
	return len(all) > 0 && (s.Hashed() || slices.ContainsFunc(all, misfits))
}

// layer gives the lock as a request's settings, without the packages that stronger specs override.
func (lock *lockFile) layer(stronger []packages.Spec) settingsLayer {
	layer := settingsLayer{from: lock.file, Sources: map[string]any{}}
	overridden := map[string]bool{}
	for _, s := range stronger {
		if lock.overrides(s) {
			overridden[normalize(lock.versions(s)[0].name)] = true
		}
	}
	named := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(lock.byName)) {
		if !overridden[name] {
			layer.lines = append(layer.lines, lock.constraints[name]...)
		}
		for _, p := range lock.byName[name] {
			if p.outside {
				layer.Sources[name] = map[string]any{}
			} else if p.index != "" && !public.HasAddress(p.index) {
				if layer.Sources[name] = map[string]any{"index": p.index}; !named[p.index] {
					layer.Named = append(layer.Named, indexSetting{Name: p.index, URL: p.index, Explicit: true})
				}
				named[p.index] = true
			}
		}
	}
	return layer
}
