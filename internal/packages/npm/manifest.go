package npm

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
)

// ReadManifests reads package.json.
func (Ecosystem) ReadManifests(need packages.Need) (specs []packages.Spec, err error) {
	content, _, err := need.Read("package.json")
	if strings.TrimSpace(content) == "" {
		return nil, err
	}
	var manifest struct{ Dependencies, DevDependencies map[string]string }
	if err := json.Unmarshal([]byte(content), &manifest); err != nil {
		return nil, packages.BadSpec("package.json is not valid: %v", err)
	}
	for _, group := range []map[string]string{manifest.Dependencies, manifest.DevDependencies} {
		var texts []string
		for _, name := range slices.Sorted(maps.Keys(group)) {
			texts = append(texts, strings.TrimSuffix(name+"@"+strings.TrimSpace(group[name]), "@"))
		}
		more, err := packages.ParseSpecs(Ecosystem{}, texts)
		if err != nil {
			return nil, packages.ErrorIn("package.json", err)
		}
		specs = packages.Overlay(specs, more)
	}
	return specs, nil
}
