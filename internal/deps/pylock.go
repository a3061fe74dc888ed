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

// A rule is a constraint, an override or an exclusion.
type rule struct {
	spec
	role     string
	operator bool
}

// rules gives those that apply to a Python order. A session's versions are constraints too.
func (o order) rules() (rules []rule, err error) {
	for _, line := range o.settings.Python().Requirements {
		s, err := parseRequirement(line.Text)
		if err != nil && line.Operator {
			// The line is not quoted, as it may be a URL with a password.
			return nil, hostFailure("cannot install %s: %s has a %s that is not a name with a version", brief(o.specs), line.Place, line.Role)
		} else if err != nil {
			return nil, within(line.Place, err)
		}
		rules = append(rules, rule{s, line.Role, line.Operator})
		// A package may depend on the build that requests are steered away from.
		if written := writtenName(line.Text); written != s.Name {
			s.Name = written
			rules = append(rules, rule{s, line.Role, line.Operator})
		}
	}
	if o.pinned != nil {
		for _, name := range slices.Sorted(maps.Keys(o.pinned.Packages)) {
			rules = append(rules, rule{spec: spec{Kind: kindPyPI, Name: name, Version: "==" + o.pinned.Packages[name]}, role: registry.Constraint})
		}
	}
	return rules, nil
}

// pins gives the exact versions and the hashes that a Python order wants.
func (o order) pins() (map[string]registry.Pin, error) {
	rules, err := o.rules()
	if err != nil {
		return nil, err
	}
	for _, s := range o.specs {
		rules = append(rules, rule{spec: s})
	}
	pins, allowed := map[string]registry.Pin{}, map[string][]string{}
	for _, r := range rules {
		version, pin := r.exactVersion(), pins[r.Name]
		if version == "" || r.role == registry.Exclusion {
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
			if pin.Hashes = slices.DeleteFunc(pin.Hashes, func(hash string) bool { return !slices.Contains(hashes, hash) }); len(pin.Hashes) == 0 {
				return nil, failure("cannot install %s: no --hash of %s is among those that the operator's constraints allow", brief(o.specs), name)
			}
		}
		pins[name] = pin
	}
	return pins, nil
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
	byRole := map[string][]spec{}
	for _, r := range rules {
		byRole[r.role] = append(byRole[r.role], r.spec)
	}
	for role, specs := range byRole {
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
