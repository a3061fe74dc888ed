package sandpit

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/lang/languages"
	"github.com/sandpit/sandpit/internal/sandbox/egress"
	"github.com/sandpit/sandpit/internal/sandbox/tiers"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// Apply puts a policy and its Callers in force, in place of those of an earlier call. It returns a Runner for each
// caller, and under "" one for everybody else. All share r's slots, cache and results, and close with it.
// Sessions and warm sandboxes end where their policy has changed. After an error nothing has changed.
//
// Concurrency, LanguageTable, the cache, DataDir, AuditLog, GuestBinary and ContainerRuntime stay as New had them.
func (r *Runner) Apply(policy Policy) (map[string]*Runner, error) {
	table := engine.Of(r).Table()
	policy.keepShared(r.policy)
	policy.Concurrency = r.policy.Concurrency
	server, err := policy.complete(table)
	if err != nil {
		return nil, err
	}
	complete, wanted := map[string]*Policy{"": &server}, map[string]engine.Policy{"": server.enginePolicy()}
	for _, name := range slices.Sorted(maps.Keys(policy.Callers)) {
		caller, err := server.completeCaller(policy.Callers[name], table)
		if name == "" {
			err = errors.New("a caller needs a name")
		}
		if err != nil {
			return nil, &engine.CallerError{Caller: name, Err: err}
		}
		complete[name], wanted[name] = &caller, caller.enginePolicy()
	}
	ready, err := engine.Of(r).SetPolicies(wanted)
	if err != nil {
		return nil, err
	}
	runners := map[string]*Runner{}
	for name, p := range ready {
		runner := &Runner{engineClient: engine.Under(r, p), policy: complete[name]}
		runners[name] = engine.With(runner, func(o *engine.Options) { o.Caller = name })
	}
	return runners, nil
}

// Check returns the error that Apply would give for the policy or any of its Callers.
func (p Policy) Check() error {
	table, err := languages.Load(p.LanguageTable)
	if err != nil {
		return err
	}
	server, err := p.complete(table)
	errs := []error{err, server.checkHosts()}
	for _, caller := range p.Callers {
		caller, err := server.completeCaller(caller, table)
		errs = append(errs, err, caller.checkHosts())
	}
	return errors.Join(errs...)
}

func (p *Policy) checkHosts() error {
	_, err := egress.New(egress.Rules{Allow: p.AllowHosts})
	return err
}

// keepShared takes from other what all the Runners of one New have in common.
func (p *Policy) keepShared(other *Policy) {
	p.LanguageTable, p.GuestBinary, p.ContainerRuntime = other.LanguageTable, other.GuestBinary, other.ContainerRuntime
	p.CacheDir, p.CacheSize, p.DataDir, p.AuditLog = other.CacheDir, other.CacheSize, other.DataDir, other.AuditLog
}

// completeCaller is complete for a caller of the server whose policy is p.
func (p *Policy) completeCaller(caller Policy, table *toolchain.Table) (Policy, error) {
	caller.keepShared(p)
	caller.Concurrency = min(cmp.Or(caller.Concurrency, p.Concurrency), p.Concurrency)
	caller.Hidden = slices.Concat(p.Hidden, slices.DeleteFunc(slices.Clone(caller.Hidden), func(path string) bool {
		return slices.Contains(p.Hidden, path)
	}))
	caller, err := caller.complete(table)
	if err != nil {
		return caller, err
	}
	for _, l := range table.All() {
		if caller.isUnconfined(l.ID) && !p.isUnconfined(l.ID) {
			return caller, fmt.Errorf("isolation none would let this caller's %s programs read every token and all other "+
				"callers' files; give it a server of its own", l.ID)
		}
	}
	return caller, nil
}

func (p *Policy) isUnconfined(language string) bool {
	return tiers.Unconfined(cmp.Or(p.LanguageIsolation[language], p.Isolation))
}
