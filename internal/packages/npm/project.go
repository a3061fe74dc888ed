package npm

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
	"github.com/sandpit/sandpit/internal/text"
)

// The names of a request's settings in a packages.Project.
const (
	npmrcFile   = ".npmrc"
	packageJSON = "package.json"
	members     = "the workspace's members"
)

var settingsFiles = []packages.SettingsFile{
	{Name: npmrcFile, Words: []string{"=", "offline", "ignore-scripts", "legacy-peer-deps"}},
	{Name: packageJSON, Words: []string{`"overrides"`, `"workspaces"`, `"optionalDependencies"`}},
}

func (Ecosystem) ReadProject(p *packages.Project, need packages.Need) {
	takeLock(p, need)
	for _, file := range settingsFiles {
		p.Take(need, file)
	}
	if p.Text(packageJSON) != "" {
		ReadMembers(p, need)
	}
}

// ReadMembers adds to the project the names of the JavaScript packages in the request's folders.
func ReadMembers(p *packages.Project, need packages.Need) {
	known, _ := p.Value(members).([]string)
	names := slices.Clone(known)
	for _, file := range need.Files() {
		folder, base := path.Split(path.Clean(file.Path))
		isManifest := base == packageJSON || base == "deno.json" || base == "deno.jsonc"
		inMember := folder != "" && !strings.Contains(folder, "node_modules/")
		if !isManifest || !inMember || len(file.Data) > packages.MaxManifest {
			continue
		}
		var manifest struct{ Name string }
		content, _ := text.Decode(file.Data)
		if json.Unmarshal(text.PlainJSON(content), &manifest) == nil && manifest.Name != "" {
			names = append(names, manifest.Name)
		}
	}
	slices.Sort(names)
	p.Set(members, slices.Compact(names))
}

// With applies a request's package.json and .npmrc.
func (s *Settings) With(p packages.Project) (packages.Settings, error) {
	own := *s
	if own.lock = lockOf(p); own.lock.unread != nil {
		return nil, own.lock.unread
	}
	const why = "with another package or a place, and aliases, git, URL and path dependencies are refused"
	overrides, err := own.AddPackageJSON(p, isAliasOrLocation, why)
	if err != nil {
		return nil, err
	}
	if len(overrides) > 0 {
		own.overrides = string(packages.Encode(overrides))
	}
	return &own, own.AddNpmrc(p)
}

func (s *Settings) SameFor(names iter.Seq[string], operators packages.Settings) bool {
	for name := range names {
		if s.WhyBarred(name) != "" || strings.Contains(s.overrides, `"`+name) {
			return false
		}
	}
	rest, operator := *s, operators.(*Settings)
	rest.Barred, rest.overrides = operator.Barred, operator.overrides
	// These two decide whether an install works, and what the operator has installed did.
	rest.ignoreScripts, rest.legacyPeers = operator.ignoreScripts, operator.legacyPeers
	return rest.Key() == operator.Key()
}

// AddNpmrc applies a request's .npmrc. It gets none of the host's variables, and its logins are not used.
func (s *Settings) AddNpmrc(p packages.Project) error {
	values := parseNpmrc(p.Text(npmrcFile), func(text string) string { return text })
	maps.DeleteFunc(values, func(_, value string) bool { return value == "null" })
	operator := *s
	s.Named = maps.Clone(s.Named)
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
		if !public.HasAddress(values[key]) {
			source, err = s.Configured(".npmrc", values[key])
		}
		switch {
		case err != nil:
			return err
		case isScoped:
			s.Named[scope] = source
		default:
			s.Sources = []gateway.Index{source}
		}
	}
	return s.addRules(".npmrc", values)
}

// AddPackageJSON keeps a workspace's members from the registry, and gives the overrides that can be honoured.
// The packages of the others are barred, and why ends the sentence that says so.
func (s *Settings) AddPackageJSON(p packages.Project, refused func(version string) bool, why string) (map[string]any, error) {
	var manifest struct {
		Overrides            map[string]any
		Workspaces           any
		OptionalDependencies map[string]any
	}
	if err := DecodeJSON(packageJSON, cmp.Or(p.Text(packageJSON), "{}"), &manifest); err != nil {
		return nil, err
	}
	if manifest.Workspaces != nil {
		s.BarMembers(p)
	}
	barred := map[string]string{}
	for _, name := range removeOverrides("", manifest.Overrides, refused) {
		barred[name] = "package.json overrides it " + why
	}
	for name, version := range manifest.OptionalDependencies {
		if isAliasOrLocation(fmt.Sprint(version)) {
			barred[name] = "package.json takes it from elsewhere, and aliases, git, URL and path dependencies are refused"
		}
	}
	s.Bar(barred)
	return manifest.Overrides, CheckPatterns("package.json", len(s.Barred))
}

// BarMembers keeps a stranger's package of the same name from standing in for one of the request's own.
func (s *Settings) BarMembers(p packages.Project) {
	names, _ := p.Value(members).([]string)
	barred := map[string]string{}
	for _, name := range names {
		barred[name] = "it is a member of the request's workspace, which Sandpit does not link; import it by its path"
	}
	s.Bar(barred)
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

// isAliasOrLocation tells an alias, URL, path or repository from a range, a tag or a reference such as $@scope/name.
func isAliasOrLocation(version string) bool {
	isFile := strings.HasPrefix(version, ".") || strings.HasSuffix(version, ".tgz") || strings.Contains(version, ".tar")
	return !strings.HasPrefix(version, "$") && (isFile || strings.ContainsAny(version, `:/\`))
}
