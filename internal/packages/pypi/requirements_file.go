package pypi

import (
	"fmt"
	"path"
	"strings"
)

// The roles that a Requirement can have besides being one of pip's options.
const (
	roleWanted     = ""
	roleConstraint = "constraint"
	roleOverride   = "override"
	roleExclusion  = "exclusion"
	// roleBuildConstraint is a constraint on build requirements.
	roleBuildConstraint = "build constraint"
)

// A requirement is one logical line of a file in pip's format.
type requirement struct {
	// Role is one of the constants, or an option in its long form, such as "--index-url".
	Role string
	// Text is the requirement, or the option's value.
	Text string
	// Place names the file and the line.
	Place string
	// Operator says that it comes from the operator's settings, and not from a request.
	Operator bool
}

// direct gives the project of a line that reads "NAME @ URL".
func (r requirement) direct() (project string, ok bool) {
	name, location, _ := strings.Cut(r.Text, "@")
	name, _, _ = strings.Cut(strings.TrimSpace(name), "[")
	return normalize(name), strings.Contains(location, "/") && !strings.ContainsAny(name, ":/<>=;* ")
}

// maxRequirements bounds the lines of a file and those that it includes.
const maxRequirements = 20_000

// readRequirements gives the lines of a file whose requirements have a role, and of the files that it includes.
func readRequirements(name, role string, read func(name string) (string, error)) ([]requirement, error) {
	r := requirementsReader{read: read, seen: map[[2]string]bool{}}
	err := r.file(name, role)
	return r.lines, err
}

type requirementsReader struct {
	read  func(name string) (string, error)
	seen  map[[2]string]bool
	lines []requirement
}

func (r *requirementsReader) file(name, role string) error {
	if r.seen[[2]string{name, role}] {
		return nil
	}
	r.seen[[2]string{name, role}] = true
	content, err := r.read(name)
	if err != nil {
		return err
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
		if text := strings.TrimSpace(joined.String()); text != "" {
			place := fmt.Sprintf("%s, line %d", name, number)
			for _, text := range splitOptions(text) {
				if err := r.line(name, requirement{Role: role, Text: text, Place: place}); err != nil {
					return fmt.Errorf("%s: %w", place, err)
				}
			}
		}
		joined.Reset()
	}
	return nil
}

func (r *requirementsReader) line(file string, line requirement) error {
	if len(r.lines) == maxRequirements {
		return fmt.Errorf("there are more than %d lines", maxRequirements)
	}
	option, value := cutOption(line.Text)
	included := value
	if !path.IsAbs(value) && !strings.Contains(value, ":") {
		included = path.Join(path.Dir(file), value)
	}
	switch option {
	case "":
	case "--requirement":
		return r.file(included, line.Role)
	case "--constraint":
		return r.file(included, roleConstraint)
	default:
		line.Role, line.Text = option, value
	}
	r.lines = append(r.lines, line)
	return nil
}

// splitOptions parts a line of several options, such as "--pre -i URL". A requirement keeps its own.
func splitOptions(line string) []string {
	if !strings.HasPrefix(line, "-") {
		return []string{line}
	}
	return strings.Split(strings.ReplaceAll(line, " -", "\n-"), "\n")
}

// cutOption reads "-i URL", "-iURL", "--index-url URL" and "--index-url=URL". It gives no option for a requirement.
func cutOption(line string) (option, value string) {
	if !strings.HasPrefix(line, "-") {
		return "", ""
	}
	if strings.HasPrefix(line, "--") {
		end := strings.IndexAny(line+" ", " =")
		option, value = line[:end], strings.TrimPrefix(line[end:], "=")
	} else {
		option, value = line[:min(2, len(line))], line[min(2, len(line)):]
	}
	long := map[string]string{"-r": "--requirement", "-c": "--constraint", "-i": "--index-url", "-f": "--find-links"}
	if long[option] != "" {
		option = long[option]
	}
	return option, strings.Trim(value, ` "'`)
}
