package pypi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// Lock gives a line for each project: its version and the hashes that its file may have.
func (Ecosystem) Lock(in *packages.Install, specs []packages.Spec) (string, error) {
	pins, err := pins(in.Query)
	if err != nil {
		return "", err
	}
	lock, err := compile(in, specs)
	if err != nil {
		return "", err
	}
	// needHashes are the lines that must have a hash of the user's: all, or what the hashed requirements bring in.
	needHashes, required := lock, settingsOf(in.Query).rules.RequireHashes
	hashed := slices.DeleteFunc(slices.Clone(specs), func(s packages.Spec) bool { return !s.Hashed() })
	if required == "" && len(hashed) == 0 {
		needHashes = ""
	} else if required == "" && len(hashed) < len(specs) {
		if needHashes, err = compile(in, hashed); err != nil {
			return "", err
		}
	}
	for line := range strings.Lines(needHashes) {
		if name, version := lockedRelease(line); len(pins[name].Hashes) == 0 {
			return "", packages.Failure(
				"cannot install %s: %s wants a hash for every package; add %s==%s with its --hash to requirements.txt",
				packages.Brief(in.Specs), cmp.Or(required, "a requirements.txt with hashes"), name, version)
		}
	}
	var checked strings.Builder
	for line := range strings.Lines(lock) {
		if name, version := lockedRelease(line); len(pins[name].Hashes) > 0 {
			line = name + "==" + version + " --hash=" + strings.Join(pins[name].Hashes, " --hash=") + "\n"
		}
		checked.WriteString(line)
	}
	return checked.String(), nil
}

// compile has uv choose versions, and list the hashes that the index gives for them.
func compile(in *packages.Install, specs []packages.Spec) (lock string, err error) {
	rules, err := rules(in.Query)
	if err != nil {
		return "", err
	}
	list := func(name string, specs []packages.Spec) (file sandbox.File) {
		file.Path = name
		for _, s := range specs {
			file.Data = fmt.Appendln(file.Data, s)
		}
		return file
	}
	files := []sandbox.File{list("wanted.txt", specs)}
	args := []string{"compile", "wanted.txt", "--generate-hashes", "--no-header", "--no-annotate", "--quiet"}
	options := map[string]string{roleConstraint: "--constraint", roleOverride: "--override", roleExclusion: "--excludes"}
	byRole := map[string][]packages.Spec{}
	for _, r := range rules {
		byRole[r.role] = append(byRole[r.role], r.Spec)
	}
	for role, specs := range byRole {
		files, args = append(files, list(role+".txt", specs)), append(args, options[role], role+".txt")
	}
	choice := settingsOf(in.Query).rules
	for option, value := range map[string]string{"--resolution": choice.Resolution, "--prerelease": choice.Prerelease} {
		if value != "" {
			args = append(args, option, value)
		}
	}
	err = uvStep(in, packages.StepSpec{Files: files}, func(_ *packages.Step, pip uvPip) error {
		lock, err = pip(args...)
		return err
	})
	return strings.ReplaceAll(strings.ReplaceAll(lock, "\r", ""), "\\\n", ""), err
}

// lockedRelease reads the start of a lock's line.
func lockedRelease(line string) (name, version string) {
	release, _, _ := strings.Cut(strings.TrimSpace(line), " ")
	name, version, _ = strings.Cut(release, "==")
	return name, version
}
