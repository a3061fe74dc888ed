package packages

import (
	"fmt"
	"maps"
	"slices"
)

// AgainstLock gives the session's packages of a kind that a lock has in other versions, in order.
// locked gives the lock's versions of a package.
func (need Need) AgainstLock(kind *Kind, locked func(name string) []string) (labels []string) {
	have := need.SessionVersions(kind)
	for _, name := range slices.Sorted(maps.Keys(have)) {
		if versions := locked(name); len(versions) > 0 && !slices.Contains(versions, have[name]) {
			labels = append(labels, kind.label(name, have[name]))
		}
	}
	return labels
}

// KeptVersions warns of a lock file that comes after its session has installed other versions.
func (need Need) KeptVersions(kind *Kind, file string, locked func(name string) []string) []string {
	kept := need.AgainstLock(kind, locked)
	if kept == nil {
		return nil
	}
	return []string{fmt.Sprintf("this session keeps %s, though %s has other versions; start a new session to get those",
		Brief(kept), file)}
}

// AddAnew is Add that keeps a session's packages but not their versions, for a language whose sessions load none.
func (plan *Plan) AddAnew(specs []Spec) error {
	if pin := plan.Need.pin; pin != nil {
		specs = Canonical(Overlay(specs, pin.Specs))
	}
	alone := *plan
	alone.Need.Session = nil
	return alone.Add(specs)
}
