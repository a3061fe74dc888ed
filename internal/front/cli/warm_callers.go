package cli

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
)

// A warmUp fills the part of the cache that the callers with one set of package rules see.
type warmUp struct {
	// caller is the first of them, or empty for the server's own rules.
	caller  string
	runner  *sandpit.Runner
	request sandpit.WarmRequest
}

// planWarmUps has one for each set of rules in the policy, with the request's packages that those allow.
// A package that none allows stays with the server's, which reports that.
func planWarmUps(runner *sandpit.Runner, policy sandpit.Policy, request sandpit.WarmRequest) (plan []warmUp, _ error) {
	callers := policy.Callers
	policy.Callers = map[string]sandpit.Policy{}
	for name, caller := range callers {
		// The rest of a caller's policy does not apply: its no-install, above all, is the reason to warm.
		rules := policy
		rules.AllowPackages, rules.ImportHosts, rules.PackagesAsOf = caller.AllowPackages, caller.ImportHosts, caller.PackagesAsOf
		policy.Callers[name] = rules
	}
	runners, err := runner.Apply(policy)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(runners)) {
		own := engine.PolicyOf(runners[name])
		if !slices.ContainsFunc(plan, func(w warmUp) bool { return engine.PolicyOf(w.runner).SharesPackages(own) }) {
			plan = append(plan, warmUp{name, runners[name], request})
		}
	}
	if request.Dependencies == nil {
		return plan, nil
	}
	for i := range plan {
		plan[i].request.Languages, plan[i].request.Dependencies = nil, map[string][]string{}
	}
	for _, language := range request.Languages {
		for _, dependency := range request.Dependencies[language] {
			takers := slices.DeleteFunc(slices.Clone(plan), func(w warmUp) bool {
				return !engine.PolicyOf(w.runner).Allows(language, dependency)
			})
			if len(takers) == 0 {
				takers = plan[:1]
			}
			for _, w := range takers {
				w.request.Dependencies[language] = append(w.request.Dependencies[language], dependency)
			}
		}
	}
	for i, w := range plan {
		plan[i].request.Languages = slices.DeleteFunc(slices.Clone(request.Languages), func(language string) bool {
			return w.request.Dependencies[language] == nil
		})
	}
	return slices.DeleteFunc(plan, func(w warmUp) bool { return len(w.request.Languages) == 0 }), nil
}

// label goes before each line about it.
func (w warmUp) label() string {
	if w.caller == "" {
		return ""
	}
	return fmt.Sprintf("caller %s: ", w.caller)
}
