package pypi

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sandpit/sandpit/internal/packages/gateway"
)

// versionRules are the settings that uv applies when it chooses versions.
type versionRules struct {
	// Requirements are constraints, overrides and exclusions.
	Requirements []requirement
	// RequireHashes is the setting that wants a hash for every package, if any.
	RequireHashes string
	// Resolution and Prerelease are values of uv's options of those names.
	Resolution, Prerelease string
	// NoBuild gives the setting that forbids building a project, or "*", from source.
	NoBuild map[string]string
	// PreferBinary takes an older release's wheel over a newer one's source.
	PreferBinary bool
}

// whyNoBuild gives the setting that forbids building a project from source, if any does.
func (r versionRules) whyNoBuild(project string) string {
	return cmp.Or(r.NoBuild[project], r.NoBuild["*"])
}

// forBuilds gives the rules for build requirements. The program's versions do not bind those, but the operator's do.
func (r versionRules) forBuilds(operator versionRules) versionRules {
	rules := versionRules{RequireHashes: operator.RequireHashes, NoBuild: r.NoBuild, PreferBinary: r.PreferBinary}
	for _, line := range r.Requirements {
		if line.Role == roleBuildConstraint {
			// It stays as well, for the builds that these requirements need in their turn.
			rules.Requirements = append(rules.Requirements, line)
			line.Role = roleConstraint
			rules.Requirements = append(rules.Requirements, line)
		} else if line.Role == roleConstraint && line.Operator {
			rules.Requirements = append(rules.Requirements, line)
		}
	}
	return rules
}

func (r versionRules) key() []string {
	parts := []string{fmt.Sprint(r.RequireHashes != ""), r.Resolution, r.Prerelease}
	for _, line := range r.Requirements {
		parts = append(parts, line.Role, line.Text)
	}
	for _, project := range slices.Sorted(maps.Keys(r.NoBuild)) {
		parts = append(parts, "no-build", project)
	}
	if r.PreferBinary {
		parts = append(parts, "prefer-binary")
	}
	return parts
}

// addRules takes the layers with the strongest first. What s already has is stronger still.
func (s *settings) addRules(layers []settingsLayer) error {
	rules, barred := &s.rules, map[string]string{}
	rules.Requirements = slices.Clip(rules.Requirements)
	noBuild := map[string]string{}
	for _, layer := range layers {
		for _, line := range layer.requirements() {
			// Such a line matters only if its project is wanted. It is not quoted, as the URL may hold a password.
			if project, ok := line.direct(); ok {
				barred[project] = line.Place + " takes it from a URL, and git, URL and path dependencies are refused"
			} else {
				rules.Requirements = append(rules.Requirements, line)
			}
		}
		if layer.RequireHashes {
			rules.RequireHashes = cmp.Or(rules.RequireHashes, "require-hashes in "+layer.from)
		}
		if layer.Offline {
			s.Offline = cmp.Or(s.Offline, "offline in "+layer.from)
		}
		rules.Resolution = cmp.Or(rules.Resolution, layer.Resolution)
		rules.Prerelease = cmp.Or(rules.Prerelease, layer.Prerelease)
		if err := layer.check(); err != nil {
			return err
		}
		layer.bar(barred)
		layer.forbidBuilds(noBuild)
		rules.PreferBinary = rules.PreferBinary || layer.preferBinary
	}
	maps.Copy(noBuild, rules.NoBuild)
	rules.NoBuild = noBuild
	s.Bar(barred)
	return nil
}

// addUVAges merges uv's cutoffs, of which the strongest layer's count.
func (s *settings) addUVAges(layers []settingsLayer) (err error) {
	rule := gateway.AgeRule{Packages: map[string]gateway.Cutoff{}, Indexes: map[string]gateway.Cutoff{}}
	for _, layer := range slices.Backward(layers) {
		parse := func(value scalar) gateway.Cutoff {
			c, problem := gateway.ParseCutoff("exclude-newer", string(value), endOfDay)
			if problem != nil {
				err = fmt.Errorf("%s: %w", layer.from, problem)
			}
			return c
		}
		if layer.ExcludeNewer != "" {
			rule.All = parse(layer.ExcludeNewer)
		}
		for name, value := range layer.ExcludeNewerPackage {
			rule.Packages[normalize(name)] = parse(value)
		}
		for _, named := range layer.Named {
			// A malformed address is reported with the indexes.
			if i, _, _ := gateway.ParseIndex("", layer.resolve(named.URL)); named.ExcludeNewer != "" {
				rule.Indexes[i.Address()] = parse(named.ExcludeNewer)
			}
		}
	}
	s.AddAge(rule)
	return err
}

// endOfDay is uv's reading of a date, and startOfDay pip's.
func endOfDay(date time.Time) time.Time   { return date.AddDate(0, 0, 1) }
func startOfDay(date time.Time) time.Time { return date }
