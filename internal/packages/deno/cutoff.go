package deno

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sandpit/sandpit/internal/packages/gateway"
	"github.com/sandpit/sandpit/internal/packages/npm"
)

// addMinimumAge reads minimumDependencyAge: minutes, an age or a date, alone or in a table with exceptions.
func (s *settings) addMinimumAge(value any) (err error) {
	const name = "deno.json's minimumDependencyAge"
	rule := gateway.AgeRule{Packages: map[string]gateway.Cutoff{}, ReplacesDefault: true}
	if table, ok := value.(map[string]any); ok {
		excluded, _ := table["exclude"].([]any)
		for _, specifier := range excluded {
			rule.Packages[strings.TrimPrefix(fmt.Sprint(specifier), "npm:")] = gateway.Cutoff{}
		}
		if err := npm.CheckPatterns("deno.json", len(rule.Packages)); err != nil {
			return err
		}
		if value = table["age"]; value == nil {
			value = gateway.Day.Minutes()
		}
	}
	if value == nil {
		return nil
	}
	if rule.All, err = gateway.ParseCount(name, fmt.Sprint(value), time.Minute); err != nil {
		rule.All, err = gateway.ParseCutoff(name, fmt.Sprint(value), gateway.StartOfUTCDay)
	}
	s.AddAge(rule)
	return err
}

// ageRules are the user's rules, and Deno's own guard of one day unless one of those replaces it.
func (s *settings) ageRules() []gateway.AgeRule {
	if slices.ContainsFunc(s.Ages, func(r gateway.AgeRule) bool { return r.ReplacesDefault }) {
		return s.Ages
	}
	return append(slices.Clip(s.Ages), gateway.AgeRule{All: gateway.Cutoff{Age: gateway.Day}})
}

// cutoff limits the publications that Deno may choose. It is off if the guard is switched off.
func (s *settings) cutoff() gateway.Cutoff {
	return gateway.Strictest(s.ageRules(), "", gateway.Index{})
}

// exempt gives the packages that no cutoff applies to, as deno.json lists them.
func (s *settings) exempt() []string {
	exempt, rules := []string{}, s.ageRules()
	for _, rule := range rules {
		for name := range rule.Packages {
			if !gateway.Strictest(rules, name, gateway.Index{}).Off() {
				continue
			} else if !strings.HasPrefix(name, "jsr:") {
				name = "npm:" + name
			}
			exempt = append(exempt, name)
		}
	}
	return exempt
}
