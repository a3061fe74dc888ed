package engine

import "testing"

func TestWhatFollowsATry(t *testing.T) {
	preloaded := new(pooled)
	fault := func(change func(*facts)) facts {
		f := facts{failed: true, hostsFault: true, tierInDoubt: true}
		change(&f)
		return f
	}
	for name, c := range map[string]struct {
		facts facts
		want  decision
	}{
		"success":                {facts{state: ended}, noRetry},
		"refusal":                {fault(func(f *facts) { f.hostsFault, f.warm = false, true }), noRetry},
		"slow install":           {facts{withdrawal: withdrawal{neededPackages: true}}, retryWithPackages},
		"imports are loaded":     {facts{withdrawal: withdrawal{preloaded: preloaded}}, retryPreloaded},
		"dead warm sandbox":      {fault(func(f *facts) { f.warm, f.state = true, offered }), retryInNewSandbox},
		"dead fork server":       {fault(func(f *facts) { f.plan.preloaded = preloaded }), retryNotPreloaded},
		"new sandbox fails":      {fault(func(*facts) {}), retryAfterProbe},
		"it fails after a probe": {fault(func(f *facts) { f.plan.hasProbed = true }), noRetry},
		"another case has run":   {fault(func(f *facts) { f.tierInDoubt = false }), noRetry},
		"withdrawn, then failed": {fault(func(f *facts) { f.leavesTraces = true }), retryAfterProbe},
	} {
		if got := decide(c.facts); got != c.want {
			t.Errorf("%s: decision %d, want %d", name, got, c.want)
		}
	}
}

func TestNothingFollowsACancelledTryOrAProgramThatMayHaveRun(t *testing.T) {
	for bits := range 1 << 5 {
		bit := func(n int) bool { return bits>>n&1 == 1 }
		f := facts{failed: true, hostsFault: bit(0), warm: bit(1), tierInDoubt: bit(2), plan: retryPlan{hasProbed: bit(3)}}
		if bit(4) {
			f.plan.preloaded = new(pooled)
		}
		cancelled, unheard, running, over := f, f, f, f
		cancelled.cancelled, running.state, over.state = true, begun, ended
		unheard.state, unheard.leavesTraces = offered, true
		for _, f := range []facts{cancelled, unheard, running, over} {
			if got := decide(f); got != noRetry {
				t.Errorf("%+v: decision %d", f, got)
			}
		}
	}
}
