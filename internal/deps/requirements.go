package deps

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/registry"
)

const requirementsFile = "requirements.txt"

func (n Need) scriptBlock() (specs []spec, err error) {
	if n.Script == "" {
		return nil, nil
	}
	var block struct{ Dependencies []string }
	if err = decodeTOML(n.Script, &block); err == nil {
		specs, err = parseSpecs(kindPyPI, block.Dependencies)
	}
	return specs, within("the # /// script block", err)
}

// requirementLines reads a requirements.txt, and the request's files that it includes.
func (n Need) requirementLines(file string) ([]registry.Requirement, error) {
	if _, found, _ := n.read(file); !found {
		return nil, nil
	}
	lines, err := registry.ReadRequirements(file, registry.Wanted, func(name string) (string, error) {
		content, found, err := n.read(name)
		if !found {
			return "", fmt.Errorf("%q is not among the files", name)
		}
		return content, err
	})
	if err != nil {
		return nil, badSpec("%v", err)
	}
	return lines, nil
}

// requirements gives the packages that requirements.txt wants. Its options are among the project's settings.
func (n Need) requirements() (specs []spec, err error) {
	lines, err := n.requirementLines(requirementsFile)
	if err != nil {
		return nil, err
	}
	var places []string
	for _, line := range lines {
		if strings.HasPrefix(line.Role, "-") {
			err = registry.CheckOption(line)
		} else if line.Role == registry.Wanted {
			var s spec
			s, err = parseRequirement(line.Text)
			specs, places, err = append(specs, s), append(places, line.Place), within(line.Place, err)
		}
		if err != nil {
			return nil, badSpec("%v", err)
		} else if len(specs) > maxSpecs {
			return nil, errTooMany()
		}
	}
	// As for pip, one hash asks for all.
	if slices.ContainsFunc(specs, spec.hashed) {
		for i, s := range specs {
			isTwin := func(other spec) bool { return other.Name == s.Name && other.hashed() }
			if !slices.ContainsFunc(specs, isTwin) {
				return nil, badSpec("%s: %s has no --hash, though other requirements have; add its hash", places[i], s.Name)
			}
		}
	}
	return specs, nil
}

// parseRequirement reads a spec and the hashes after it.
func parseRequirement(text string) (spec, error) {
	text, options, hashed := strings.Cut(text, " --hash")
	s, err := parseSpec(kindPyPI, text)
	if err != nil || !hashed {
		return s, err
	}
	for option := range strings.SplitSeq(options, " --hash") {
		hash := strings.ToLower(strings.Trim(option, ` ="'`))
		algorithm, digest, _ := strings.Cut(hash, ":")
		if _, err := hex.DecodeString(digest); err != nil || digest == "" ||
			!slices.Contains([]string{"sha256", "sha384", "sha512"}, algorithm) {
			return s, badSpec("a hash must be written --hash=sha256:DIGEST, with sha256, sha384 or sha512")
		}
		s.Hashes = append(s.Hashes, hash)
	}
	if s.exactVersion() == "" {
		return s, badSpec("%s has a --hash, so it needs an exact version: %[1]s==VERSION", s.Name)
	}
	// The hashes are those of the project that was named, and not of a build that would suit better.
	s.Name = writtenName(text)
	slices.Sort(s.Hashes)
	return s, nil
}

// writtenName gives the project that a valid requirement begins with, which parseSpec may swap for another build.
func writtenName(text string) string {
	text = strings.TrimPrefix(strings.TrimSpace(text), "pypi:")
	return registry.ProjectName(text[:strings.IndexAny(text+" ", " \t[(<>=!~@;")])
}
