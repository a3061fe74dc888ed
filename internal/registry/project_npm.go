package registry

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// addNodeProject applies a request's .npmrc and package.json.
func (s *settings) addNodeProject(project Project) error {
	overrides, err := s.addPackageJSON(project, isPlace, "with another package or a place, and aliases, git, URL and path dependencies are refused")
	if err != nil {
		return err
	}
	if len(overrides) > 0 {
		data, _ := json.Marshal(overrides)
		s.overrides = string(data)
	}
	return s.addNpmrc(project.Npmrc)
}

// Overrides gives the versions that a request's package.json forces, in that file's form.
func (s *Settings) Overrides() (overrides map[string]any) {
	_ = json.Unmarshal([]byte(s.main.overrides), &overrides)
	return overrides
}

// addNpmrc applies a request's .npmrc. It gets none of the host's variables, and its logins are not used.
func (s *settings) addNpmrc(content string) error {
	values := parseNpmrc(content, func(text string) string { return text })
	maps.DeleteFunc(values, func(_, value string) bool { return value == "null" })
	operator := *s
	s.scopes = maps.Clone(s.scopes)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		scope, isScoped := strings.CutSuffix(key, ":registry")
		switch {
		case key == "userconfig", key == "globalconfig":
			return fmt.Errorf(".npmrc has %s, which Sandpit cannot honour; remove it", key)
		case !isScoped && key != "registry":
			continue
		case strings.Contains(key, "${"):
			return errors.New(".npmrc names a scope by a variable, which has no value here; write the scope out")
		}
		source, err := operator.registryOf(scope), error(nil)
		if !isPublic(values[key]) {
			source, err = s.configured(".npmrc", values[key])
		}
		switch {
		case err != nil:
			return err
		case isScoped:
			s.scopes[scope] = source
		default:
			s.sources = []index{source}
		}
	}
	return s.addNPMRules(".npmrc", values)
}

// addPackageJSON keeps a workspace's members from the registry, and gives the overrides that can be honoured.
// The packages of the others are barred, and why ends the sentence that says so.
func (s *settings) addPackageJSON(project Project, refused func(version string) bool, why string) (overrides map[string]any, err error) {
	var manifest struct {
		Overrides            map[string]any
		Workspaces           any
		OptionalDependencies map[string]any
	}
	if project.PackageJSON != "" && json.Unmarshal([]byte(project.PackageJSON), &manifest) != nil {
		return nil, errors.New("package.json's overrides and optionalDependencies must be objects")
	}
	if manifest.Workspaces != nil {
		s.barMembers(project.Members)
	}
	barred := map[string]string{}
	for _, name := range removeOverrides("", manifest.Overrides, refused) {
		barred[name] = "package.json overrides it " + why
	}
	for name, version := range manifest.OptionalDependencies {
		if isPlace(fmt.Sprint(version)) {
			barred[name] = "package.json takes it from elsewhere, and aliases, git, URL and path dependencies are refused"
		}
	}
	s.bar(barred)
	return manifest.Overrides, checkPatterns("package.json", len(s.barred))
}

// barMembers keeps a stranger's package of the same name from standing in for one of the request's own.
func (s *settings) barMembers(names []string) {
	barred := map[string]string{}
	for _, name := range names {
		barred[name] = "it is a member of the request's workspace, which Sandpit does not link; import it by its path"
	}
	s.bar(barred)
}

// removeOverrides deletes the refused entries of one package's table of overrides, and gives the packages that they were for.
func removeOverrides(owner string, table map[string]any, refused func(version string) bool) (names []string) {
	for key, value := range table {
		// A key is a name with an optional range, or "." for the table's owner.
		name := key
		if at := strings.LastIndex(key, "@"); at > 0 {
			name = key[:at]
		} else if key == "." {
			name = owner
		}
		if inner, ok := value.(map[string]any); ok {
			names = append(names, removeOverrides(name, inner, refused)...)
		} else if refused(fmt.Sprint(value)) {
			names = append(names, name)
			delete(table, key)
		}
	}
	return names
}

// isPlace tells an alias, URL, path or repository from a range, a tag or a reference such as $@scope/name.
func isPlace(version string) bool {
	isFile := strings.HasPrefix(version, ".") || strings.HasSuffix(version, ".tgz") || strings.Contains(version, ".tar")
	return !strings.HasPrefix(version, "$") && (isFile || strings.ContainsAny(version, `:/\`))
}
