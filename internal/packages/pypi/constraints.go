package pypi

import (
	"maps"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
)

// A rule is a constraint, an override or an exclusion.
type rule struct {
	packages.Spec
	role     string
	operator bool
}

// rules gives those that apply to an install. A session's versions are constraints too.
func rules(q packages.Query) (rules []rule, err error) {
	for _, line := range settingsOf(q).rules.Requirements {
		if line.Role == roleBuildConstraint {
			continue
		}
		s, err := parseRequirement(line.Text)
		if err != nil && line.Operator {
			// The line is not quoted, as it may be a URL with a password.
			return nil, packages.HostFailure("cannot install %s: %s has a %s that is not a name with a version",
				packages.Brief(q.Specs), line.Place, line.Role)
		} else if err != nil {
			return nil, packages.ErrorIn(line.Place, err)
		}
		rules = append(rules, rule{s, line.Role, line.Operator})
		// A package may depend on the build that requests are steered away from.
		if written := writtenName(line.Text); written != s.Name {
			s.Name = written
			rules = append(rules, rule{s, line.Role, line.Operator})
		}
	}
	if q.Pinned != nil {
		for _, name := range slices.Sorted(maps.Keys(q.Pinned.Packages)) {
			s := packages.Spec{Kind: Kind, Name: name, Version: "==" + q.Pinned.Packages[name]}
			rules = append(rules, rule{Spec: s, role: roleConstraint})
		}
	}
	return rules, nil
}

// A versionPin is what an install wants of one project: any of these versions, and any of these hashes, each "ALGORITHM:DIGEST".
type versionPin struct{ Versions, Hashes []string }

// pins gives the exact versions and the hashes that an install wants.
func pins(q packages.Query) (map[string]versionPin, error) {
	rules, err := rules(q)
	if err != nil {
		return nil, err
	}
	for _, s := range q.Specs {
		rules = append(rules, rule{Spec: s})
	}
	pins, allowed := map[string]versionPin{}, map[string][]string{}
	for _, r := range rules {
		version, pin := r.ExactVersion(), pins[r.Name]
		if version == "" || r.role == roleExclusion {
			continue
		}
		if pin.Versions = append(pin.Versions, version); r.operator {
			allowed[r.Name] = append(allowed[r.Name], r.Hashes...)
		} else {
			pin.Hashes = append(pin.Hashes, r.Hashes...)
		}
		pins[r.Name] = pin
	}
	// A request may choose among the operator's hashes, but not add to them.
	for name, hashes := range allowed {
		pin := pins[name]
		if len(pin.Hashes) == 0 {
			pin.Hashes = hashes
		} else if len(hashes) > 0 {
			pin.Hashes = slices.DeleteFunc(pin.Hashes, func(hash string) bool { return !slices.Contains(hashes, hash) })
			if len(pin.Hashes) == 0 {
				return nil, packages.Failure("cannot install %s: no --hash of %s is among those "+
					"that the operator's constraints allow", packages.Brief(q.Specs), name)
			}
		}
		pins[name] = pin
	}
	return pins, nil
}

func (pin versionPin) hasHash(file indexFile) bool {
	for algorithm, digest := range file.Hashes {
		if slices.Contains(pin.Hashes, strings.ToLower(algorithm+":"+digest)) {
			return true
		}
	}
	return false
}

// hasVersion compares as PEP 440's == does: 1.0 is 1.0.0, and also 1.0+cpu.
func (pin versionPin) hasVersion(file indexFile) bool {
	_, version := file.release()
	full := plainVersion(version)
	public, _, _ := strings.Cut(full, "+")
	return slices.ContainsFunc(pin.Versions, func(v string) bool { return plainVersion(v) == full || plainVersion(v) == public })
}
