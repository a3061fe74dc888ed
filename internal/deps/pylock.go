package deps

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/registry"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// rules gives the constraints, overrides and exclusions that apply to a Python order, by role.
// A session's versions are constraints too.
func (o order) rules() (map[string][]spec, error) {
	rules := map[string][]spec{}
	for _, line := range o.settings.Python().Requirements {
		s, err := parseRequirement(line.Text)
		if err != nil && line.Operator {
			// The line is not quoted, as it may be a URL with a password.
			return nil, hostFailure("cannot install %s: %s has a %s that is not a name with a version", brief(o.specs), line.Place, line.Role)
		} else if err != nil {
			return nil, within(line.Place, err)
		}
		rules[line.Role] = append(rules[line.Role], s)
	}
	if o.pinned != nil {
		for _, name := range slices.Sorted(maps.Keys(o.pinned.Packages)) {
			pin := spec{Kind: kindPyPI, Name: name, Version: "==" + o.pinned.Packages[name]}
			rules[registry.Constraint] = append(rules[registry.Constraint], pin)
		}
	}
	return rules, nil
}

// pins gives the exact versions and the hashes that a Python order wants.
func (o order) pins() (map[string]registry.Pin, error) {
	rules, err := o.rules()
	pins := map[string]registry.Pin{}
	for _, s := range slices.Concat(o.specs, rules[registry.Constraint], rules[registry.Override]) {
		if version := s.exactVersion(); version != "" {
			pin := pins[s.Name]
			pins[s.Name] = registry.Pin{Versions: append(pin.Versions, version), Hashes: append(pin.Hashes, s.Hashes...)}
		}
	}
	return pins, err
}

// lock gives a line for each project: its version and the hashes that its file may have.
func (pypi) lock(j *job, specs []spec) (string, error) {
	pins, err := j.pins()
	if err != nil {
		return "", err
	}
	lock, err := j.compile(specs)
	if err != nil {
		return "", err
	}
	// needHashes are the lines that must have a hash of the user's: all, or what the hashed requirements bring in.
	needHashes, required := lock, j.settings.Python().RequireHashes
	hashed := slices.DeleteFunc(slices.Clone(specs), func(s spec) bool { return !s.hashed() })
	if required == "" && len(hashed) == 0 {
		needHashes = ""
	} else if required == "" && len(hashed) < len(specs) {
		if needHashes, err = j.compile(hashed); err != nil {
			return "", err
		}
	}
	for line := range strings.Lines(needHashes) {
		pin, _, _ := strings.Cut(strings.TrimSpace(line), " ")
		if name, _, _ := strings.Cut(pin, "=="); len(pins[name].Hashes) == 0 {
			return "", failure("cannot install %s: %s wants a hash for every package; add %s with its --hash to requirements.txt",
				brief(j.specs), cmp.Or(required, "a requirements.txt with hashes"), pin)
		}
	}
	var checked strings.Builder
	for line := range strings.Lines(lock) {
		pin, _, _ := strings.Cut(strings.TrimSpace(line), " ")
		if name, _, _ := strings.Cut(pin, "=="); len(pins[name].Hashes) > 0 {
			line = pin + " --hash=" + strings.Join(pins[name].Hashes, " --hash=") + "\n"
		}
		checked.WriteString(line)
	}
	return checked.String(), nil
}

// compile has uv choose versions, and list the hashes that the index gives for them.
func (j *job) compile(specs []spec) (lock string, err error) {
	rules, err := j.rules()
	if err != nil {
		return "", err
	}
	list := func(name string, specs []spec) (file sandbox.File) {
		file.Path = name
		for _, s := range specs {
			file.Data = fmt.Appendln(file.Data, s)
		}
		return file
	}
	files := []sandbox.File{list("wanted.txt", specs)}
	args := []string{"compile", "wanted.txt", "--generate-hashes", "--no-header", "--no-annotate", "--quiet"}
	options := map[string]string{registry.Constraint: "--constraint", registry.Override: "--override", registry.Exclusion: "--excludes"}
	for role, specs := range rules {
		files, args = append(files, list(role+".txt", specs)), append(args, options[role], role+".txt")
	}
	python := j.settings.Python()
	for option, value := range map[string]string{"--resolution": python.Resolution, "--prerelease": python.Prerelease} {
		if value != "" {
			args = append(args, option, value)
		}
	}
	err = j.uvStep(bench{files: files}, func(_ *workshop, pip func(...string) (string, error)) error {
		lock, err = pip(args...)
		return err
	})
	return strings.ReplaceAll(strings.ReplaceAll(lock, "\r", ""), "\\\n", ""), err
}
