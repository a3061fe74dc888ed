package pypi

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
)

const requirementsFile = "requirements.txt"

// ReadManifests reads the script block, requirements.txt, and pyproject.toml or a lock file. Each overrides those after it.
func (Ecosystem) ReadManifests(need packages.Need) ([]packages.Spec, error) {
	named, err := namedSpecs(need)
	if err != nil {
		return nil, err
	}
	project, err := readListed(need, need.Project())
	if err != nil {
		return nil, err
	}
	wanted, err := project.wanted(need)
	if len(wanted) > packages.MaxSpecs {
		return nil, packages.TooManySpecs()
	}
	return packages.Overlay(named, wanted), err
}

func namedSpecs(need packages.Need) ([]packages.Spec, error) {
	script, err := scriptSpecs(need)
	if err != nil {
		return nil, err
	}
	listed, err := requirementsSpecs(need, requirementsFile)
	return packages.Overlay(script, listed), err
}

func scriptSpecs(need packages.Need) (specs []packages.Spec, err error) {
	if need.Script == "" {
		return nil, nil
	}
	var block struct{ Dependencies []string }
	if err = packages.DecodeTOML(need.Script, &block); err == nil {
		specs, err = packages.ParseSpecs(Ecosystem{}, block.Dependencies)
	}
	return specs, packages.ErrorIn(scriptBlock, err)
}

// requirementLines reads a requirements.txt, and the request's files that it includes.
func requirementLines(need packages.Need, file string) ([]requirement, error) {
	if _, found, _ := need.Read(file); !found {
		return nil, nil
	}
	lines, err := readRequirements(file, roleWanted, func(name string) (string, error) {
		content, found, err := need.Read(name)
		if !found {
			return "", fmt.Errorf("%q is not among the files", name)
		}
		return content, err
	})
	if err != nil {
		return nil, packages.BadSpec("%v", err)
	}
	return lines, nil
}

// requirementsSpecs gives the packages that a requirements.txt wants. Its options are among the project's settings.
func requirementsSpecs(need packages.Need, file string) (specs []packages.Spec, err error) {
	lines, err := requirementLines(need, file)
	if err != nil {
		return nil, err
	}
	var places []string
	for _, line := range lines {
		if strings.HasPrefix(line.Role, "-") {
			err = checkOption(line)
		} else if line.Role == roleWanted {
			var s packages.Spec
			s, err = parseRequirement(line.Text)
			specs, places, err = append(specs, s), append(places, line.Place), packages.ErrorIn(line.Place, err)
		}
		if err != nil {
			return nil, packages.BadSpec("%v", err)
		} else if len(specs) > packages.MaxSpecs {
			return nil, packages.TooManySpecs()
		}
	}
	// As for pip, one hash asks for all.
	if slices.ContainsFunc(specs, packages.Spec.Hashed) {
		for i, s := range specs {
			isTwin := func(other packages.Spec) bool { return other.Name == s.Name && other.Hashed() }
			if !slices.ContainsFunc(specs, isTwin) {
				return nil, packages.BadSpec("%s: %s has no --hash, though other requirements have; add its hash",
					places[i], s.Name)
			}
		}
	}
	return specs, nil
}
