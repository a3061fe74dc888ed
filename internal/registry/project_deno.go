package registry

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sandpit/sandpit/internal/text"
)

// addDenoProject applies a request's .npmrc, package.json and deno.json.
func (s *settings) addDenoProject(project Project) error {
	// A program's Deno resolves its imports again, and reads no package.json.
	if _, err := s.addPackageJSON(project, func(string) bool { return true }, "and Sandpit applies no overrides on Deno"); err != nil {
		return err
	}
	if err := s.addNpmrc(project.Npmrc); err != nil || project.Deno == "" {
		return err
	}
	var config struct {
		MinimumDependencyAge, Workspace any
		Links, Patch                    []any
	}
	if err := json.Unmarshal(text.PlainJSON(project.Deno), &config); err != nil {
		return fmt.Errorf("deno.json is not valid: %w", err)
	} else if len(config.Links)+len(config.Patch) > 0 {
		return errors.New("deno.json links packages to folders, and path dependencies are refused; import them by their paths")
	}
	if config.Workspace != nil {
		s.barMembers(project.Members)
	}
	return s.addDenoAge(config.MinimumDependencyAge)
}

// addDenoAge reads minimumDependencyAge: minutes, an age or a date, alone or in a table with exceptions.
func (s *settings) addDenoAge(value any) (err error) {
	const name = "deno.json's minimumDependencyAge"
	rule := ageRule{packages: map[string]cutoff{}, replacesDefault: true}
	if table, ok := value.(map[string]any); ok {
		excluded, _ := table["exclude"].([]any)
		for _, specifier := range excluded {
			rule.packages[strings.TrimPrefix(fmt.Sprint(specifier), "npm:")] = cutoff{}
		}
		if err := checkPatterns("deno.json", len(rule.packages)); err != nil {
			return err
		}
		if value = table["age"]; value == nil {
			value = day.Minutes()
		}
	}
	if value == nil {
		return nil
	}
	if rule.all, err = parseCount(name, fmt.Sprint(value), time.Minute); err != nil {
		rule.all, err = parseCutoff(name, fmt.Sprint(value), startOfUTCDay)
	}
	s.addAge(rule)
	return err
}

// denoRules are the user's rules, and Deno's own guard of one day unless one of those replaces it.
func (s *settings) denoRules() []ageRule {
	if slices.ContainsFunc(s.ages, func(r ageRule) bool { return r.replacesDefault }) {
		return s.ages
	}
	return append(slices.Clip(s.ages), ageRule{all: cutoff{age: day}})
}

func (s *settings) denoCutoff() cutoff { return strictest(s.denoRules(), "", index{}) }

// DenoCutoff gives the newest publication that Deno may choose, and the setting that says so.
// The time is zero if the guard is switched off.
func (s *Settings) DenoCutoff() (newest time.Time, setting string) {
	limit := s.main.denoCutoff()
	return limit.time(), limit.setting
}

// DenoExempt gives the packages that no cutoff applies to, as deno.json lists them.
func (s *Settings) DenoExempt() []string {
	exempt, rules := []string{}, s.main.denoRules()
	for _, rule := range rules {
		for name := range rule.packages {
			if !strictest(rules, name, index{}).off() {
				continue
			} else if !strings.HasPrefix(name, "jsr:") {
				name = "npm:" + name
			}
			exempt = append(exempt, name)
		}
	}
	return exempt
}
