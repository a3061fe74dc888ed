package pypi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
)

// Lock gives a line for each project: its version and the hashes that its file may have, and its recipe if it is built.
func (Ecosystem) Lock(in *packages.Install, specs []packages.Spec) (string, error) {
	return lock(in, specs, nil)
}

// lock is Lock for a program's packages, or for the requirements of the last of building.
func lock(in *packages.Install, specs []packages.Spec, building []string) (string, error) {
	r, err := newResolver(in, building)
	if err != nil {
		return "", err
	}
	pins := r.pins
	lock, err := r.resolve(specs)
	if err != nil {
		return "", err
	}
	// needHashes are the lines that must have a hash of the user's: all, or what the hashed requirements bring in.
	needHashes, required := lock, settingsOf(in.Query).rules.RequireHashes
	hashed := slices.DeleteFunc(slices.Clone(specs), func(s packages.Spec) bool { return !s.Hashed() })
	if required == "" && len(hashed) == 0 {
		needHashes = ""
	} else if required == "" && len(hashed) < len(specs) {
		if needHashes, err = r.resolve(hashed); err != nil {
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
		name, version := lockedRelease(line)
		if built, ok := r.built[releaseID(name, version)]; ok {
			line = name + "==" + version + recipeOption + string(packages.Encode(built.recipe)) + "\n"
		} else if len(pins[name].Hashes) > 0 {
			line = name + "==" + version + " --hash=" + strings.Join(pins[name].Hashes, " --hash=") + "\n"
		}
		checked.WriteString(line)
	}
	return checked.String(), nil
}

// lockedRelease reads the start of a lock's line.
func lockedRelease(line string) (name, version string) {
	release, _, _ := strings.Cut(strings.TrimSpace(line), " ")
	name, version, _ = strings.Cut(release, "==")
	return name, version
}
