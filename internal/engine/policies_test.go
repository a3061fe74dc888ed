//go:build linux

package engine_test

import (
	"testing"
	"time"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

func apply(t *testing.T, runner *sandpit.Runner, callers map[string]sandpit.Policy) map[string]*sandpit.Runner {
	t.Helper()
	for name, policy := range callers {
		callers[name] = sandpittest.Policy(policy)
	}
	runners, err := runner.Apply(sandpittest.Policy(sandpit.Policy{Callers: callers}))
	if err != nil {
		t.Fatal(err)
	}
	return runners
}

func TestOnlyAPolicyThatIsStillInForceKeepsItsWarmSandboxes(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{})
	before := apply(t, runner, map[string]sandpit.Policy{"same": {Processes: 100}, "changed": {Processes: 101}})
	for _, caller := range before {
		sandpittest.AwaitWarm(t, caller, "bash")
	}
	apply(t, runner, map[string]sandpit.Policy{"same": {Processes: 100}, "changed": {Processes: 99}})
	for name, want := range map[string]int{"": 1, "same": 1, "changed": 0} {
		if got, err := engine.Of(runner).WarmSandboxes(t.Context(), engine.PolicyOf(before[name]), "bash"); got != want {
			t.Errorf("%q has %d warm sandboxes, want %d: %v", name, got, want, err)
		}
	}
	result, _ := before["changed"].Run(t.Context(), sandpit.Request{Language: "bash", Code: ":", Session: "new"})
	if result.Status != sandpit.StatusRefused || !result.Retry {
		t.Errorf("a session began under a policy that has gone: %+v", result)
	}
}

func TestABuildServesOnlyPoliciesThatWouldHaveMadeIt(t *testing.T) {
	runners := apply(t, sandpittest.Runner(t, sandpit.Policy{}), map[string]sandpit.Policy{
		"alike": {Env: []string{"A=1"}}, "hasty": {BuildTimeout: time.Nanosecond},
	})
	if !sandpittest.Has(t, runners[""], "c") {
		sandpittest.Missing(t, "a C compiler")
	}
	run := func(name string) (status sandpit.Status, build string) {
		observed := engine.With(runners[name], func(o *engine.Options) { o.Observe = func(e engine.Event) { build = e.Build } })
		result, _ := observed.Run(t.Context(), sandpit.Request{Language: "c", Code: "int main(void) { return 0; }"})
		return result.Status, build
	}
	run("")
	if status, build := run("alike"); status != sandpit.StatusOK || build != "hit" {
		t.Errorf("under the same limits: %s, and the build was a %s", status, build)
	}
	if status, _ := run("hasty"); status == sandpit.StatusOK {
		t.Error("a policy with no time to build got another's program")
	}
}
