package deps

import (
	"fmt"
	"path"
	"strings"
)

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

func (n Need) requirements() ([]spec, error) {
	return n.requirementsFile("requirements.txt", map[string]bool{})
}

// requirementsFile reads pip's format, and the request's files that it includes.
func (n Need) requirementsFile(name string, seen map[string]bool) (specs []spec, err error) {
	if seen[name] {
		return nil, nil
	}
	seen[name] = true
	content, found, err := n.read(name)
	if !found && len(seen) > 1 {
		return nil, badSpec("%q is not among the files", name)
	} else if err != nil {
		return nil, err
	}
	var joined strings.Builder
	number := 0
	for line := range strings.Lines(content + "\n\n") {
		number++
		line, _, _ = strings.Cut(" "+strings.Join(strings.Fields(line), " "), " #")
		line, continues := strings.CutSuffix(line, `\`)
		if joined.WriteString(line); continues {
			continue
		}
		more, err := n.requirement(strings.TrimSpace(joined.String()), name, seen)
		if specs = append(specs, more...); len(specs) > maxSpecs {
			err = errTooMany()
		}
		if err != nil {
			return nil, within(fmt.Sprintf("%s, line %d", name, number), err)
		}
		joined.Reset()
	}
	return specs, nil
}

func (n Need) requirement(line, file string, seen map[string]bool) ([]spec, error) {
	option, value, _ := strings.Cut(strings.Replace(line, "=", " ", 1), " ")
	switch option {
	case "", "--prefer-binary", "--only-binary", "--require-hashes":
		return nil, nil
	case "-r", "--requirement":
		return n.requirementsFile(path.Join(path.Dir(file), strings.TrimSpace(value)), seen)
	case "-i", "--index-url", "--extra-index-url":
		// Pipenv and Poetry export the default index's address.
		if strings.TrimSuffix(strings.TrimSpace(value), "/") == "https://pypi.org/simple" {
			return nil, nil
		}
		return nil, badSpec("%s is refused because the operator's settings choose the index; remove the line", option)
	}
	// The hashes that count are the index's, which the install checks.
	line, _, _ = strings.Cut(line, " --hash")
	return parseSpecs(kindPyPI, []string{line})
}
