package npm

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
)

// ReadManifests reads package.json.
func (Ecosystem) ReadManifests(need packages.Need) (specs []packages.Spec, err error) {
	if omitsProject(need) {
		return nil, nil
	}
	content, _, err := need.Read(packageJSON)
	if strings.TrimSpace(content) == "" {
		return nil, err
	}
	var manifest struct{ Dependencies, DevDependencies map[string]string }
	if err := DecodeJSON(packageJSON, content, &manifest); err != nil {
		return nil, err
	}
	for _, group := range []map[string]string{manifest.Dependencies, manifest.DevDependencies} {
		var texts []string
		for _, name := range slices.Sorted(maps.Keys(group)) {
			texts = append(texts, strings.TrimSuffix(name+"@"+strings.TrimSpace(group[name]), "@"))
		}
		more, err := packages.ParseSpecs(Ecosystem{}, texts)
		if err != nil {
			return nil, packages.ErrorIn(packageJSON, err)
		}
		specs = packages.Overlay(specs, more)
	}
	return specs, nil
}

// DecodeJSON reads one of the request's files. Its error is an ErrSpec that names the line.
func DecodeJSON(file, content string, into any) error {
	err := json.Unmarshal([]byte(content), into)
	line := func(offset int64) int { return 1 + strings.Count(content[:max(0, offset-1)], "\n") }
	if e, ok := errors.AsType[*json.SyntaxError](err); ok {
		return packages.BadSpec("%s is not valid: line %d: %v", file, line(e.Offset), e)
	} else if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return packages.BadSpec("%s is not valid: line %d: a JSON %s cannot stand there", file, line(e.Offset), e.Value)
	}
	return err
}
