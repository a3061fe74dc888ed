package pypi

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sandpit/sandpit/internal/packages"
)

// poetryTables give each dependency as a version, a table, or a list of tables.
type poetryTables struct {
	Name         string
	Dependencies map[string]any
	Dev          map[string]any `toml:"dev-dependencies"`
	Group        map[string]struct {
		Optional     bool
		Dependencies map[string]any
	}
}

func (p pyproject) poetryDevelopment() ([]packages.Spec, error) {
	all := map[string]any{}
	maps.Copy(all, p.Tool.Poetry.Dev)
	for _, name := range slices.Sorted(maps.Keys(p.Tool.Poetry.Group)) {
		if group := p.Tool.Poetry.Group[name]; !group.Optional {
			maps.Copy(all, group.Dependencies)
		}
	}
	return p.poetrySpecs(all)
}

func (p pyproject) poetrySpecs(dependencies map[string]any) (specs []packages.Spec, err error) {
	for _, name := range slices.Sorted(maps.Keys(dependencies)) {
		var choices []any
		switch value := dependencies[name].(type) {
		case []any:
			choices = value
		case []map[string]any:
			for _, table := range value {
				choices = append(choices, table)
			}
		default:
			choices = []any{value}
		}
		for _, choice := range choices {
			table, ok := choice.(map[string]any)
			if !ok {
				table = map[string]any{"version": choice}
			}
			if name == "python" || table["optional"] == true {
				continue
			}
			text, err := p.poetryRequirement(name, table)
			if err != nil {
				return nil, packages.ErrorIn(p.place(name), err)
			}
			s, err := p.spec(text, name)
			if specs = append(specs, s); err != nil {
				return nil, err
			}
		}
	}
	return specs, nil
}

// poetryRequirement writes one of Poetry's dependencies as PEP 508 does.
func (p pyproject) poetryRequirement(name string, table map[string]any) (string, error) {
	if isOutsideIndex(table) {
		return "", notIndexed(name)
	}
	field := func(key string) string { return strings.Join(listOf(table[key]), ",") }
	version, versionOK := poetryVersion(field("version"))
	python, pythonOK := poetryVersion(field("python"))
	if !versionOK || !pythonOK || strings.Contains(field("python"), "|") {
		return "", packages.BadSpec("Sandpit cannot read the versions of %.80s; write them as a range, such as >=1.2,<3", name)
	}
	if p.locked && strings.Contains(field("version"), "|") {
		version = "" // The lock has chosen among the alternatives.
	}
	markers := []string{field("markers")}
	for _, clause := range packages.SplitList(python) {
		number := strings.TrimLeft(clause, "<>=!~")
		variable := "python_version"
		if strings.Count(number, ".") > 1 {
			variable = "python_full_version"
		}
		markers = append(markers, fmt.Sprintf("%s %s '%s'", variable, strings.TrimSuffix(clause, number), number))
	}
	if platform := field("platform"); platform != "" {
		markers = append(markers, "sys_platform == '"+platform+"'")
	}
	return strings.TrimSuffix(name+"["+field("extras")+"]"+version+";"+allOf(markers...), ";"), nil
}

var poetryClause = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[ ,]*(\^|~=?|[<>!=]=?)? *v?((\d+(?:\.\d+)*)[\w.*+!-]*)[ ,]*`)
})

// poetryVersion writes Poetry's constraint as PEP 440 does. Of alternatives, which that lacks, it takes the last.
func poetryVersion(text string) (version string, ok bool) {
	text = strings.TrimSpace(text[strings.LastIndex(text, "|")+1:])
	var clauses []string
	for text != "" && text != "*" {
		m := poetryClause().FindStringSubmatch(text)
		if m == nil {
			return "", false
		}
		operator, release := m[1], strings.Split(m[3], ".")
		if text = text[len(m[0]):]; operator != "^" && operator != "~" {
			clauses = append(clauses, cmp.Or(map[string]string{"": "==", "=": "=="}[operator], operator)+m[2])
			continue
		}
		// fixed is the last number that may not change.
		fixed := min(1, len(release)-1)
		if operator == "^" {
			fixed = slices.IndexFunc(release[:len(release)-1], func(number string) bool { return number != "0" })
			fixed = (fixed + len(release)) % len(release)
		}
		number, _ := strconv.Atoi(release[fixed])
		next := strings.Join(append(release[:fixed], strconv.Itoa(number+1)), ".")
		clauses = append(clauses, ">="+strings.TrimSuffix(m[2], ".*"), "<"+next)
	}
	return strings.Join(clauses, ","), true
}
