package engine

import (
	"context"

	"github.com/sandpit/sandpit/internal/sandbox"
)

// A retryPlan says where the next attempt gets its sandbox, and what has been tried.
type retryPlan struct {
	// prepareOnly makes no attempt, as for a program whose test cases follow.
	prepareOnly bool
	// preloaded, when set, gives sandboxes whose interpreter already holds the program's imports.
	preloaded *pooled
	// skipPool has a sandbox made for this attempt.
	skipPool bool
	// Each of these happens at most once.
	hasMoved, hasProbed bool
}

// A withdrawal is why an attempt withdrew a program from its driver before it began. The zero value is none.
type withdrawal struct {
	// neededPackages says that the sandbox was given up while they were installed.
	neededPackages bool
	// preloaded is set where a fork server has the program's imports loaded.
	preloaded *pooled
}

// facts are all that decide knows of a try.
type facts struct {
	state      state
	plan       retryPlan
	withdrawal withdrawal

	failed, cancelled bool
	// hostsFault says that the failure was Sandpit's own, and neither a refusal nor the program's.
	hostsFault bool
	// leavesTraces says that the program, had it begun unheard, has printed or could have changed something outside its sandbox.
	leavesTraces bool
	// warm says that the sandbox had waited in the pool.
	warm bool
	// tierInDoubt says that a tier was chosen, and that none of the call's runs has begun in it.
	tierInDoubt bool
}

// A decision is what follows a try.
type decision int

const (
	noRetry decision = iota
	retryWithPackages
	retryPreloaded
	retryNotPreloaded
	retryInNewSandbox
	retryAfterProbe
)

func decide(f facts) decision {
	mayHaveRun := f.state >= begun || f.state == offered && f.leavesTraces
	switch {
	case f.withdrawal.neededPackages:
		return retryWithPackages
	case f.withdrawal.preloaded != nil:
		return retryPreloaded
	case !f.failed, f.cancelled, mayHaveRun:
		return noRetry
	case f.hostsFault && f.warm:
		return retryInNewSandbox
	case f.plan.preloaded != nil:
		return retryNotPreloaded
	case f.hostsFault && f.tierInDoubt && !f.plan.hasProbed:
		// The host may have changed since its tier was last probed.
		return retryAfterProbe
	}
	return noRetry
}

func (r *Run) factsAfter(ctx context.Context, plan retryPlan, withdrawn withdrawal, err error) facts {
	f := facts{state: r.state.get(), plan: plan, withdrawal: withdrawn, failed: err != nil, cancelled: ctx.Err() != nil}
	rt := r.prepared.runtime
	if err == nil || rt == nil {
		return f
	}
	// A program's output can arrive before its driver's word that it has begun.
	stdout, _ := r.output.Stdout.Size()
	stderr, _ := r.output.Stderr.Size()
	f.leavesTraces = stdout+stderr > 0 || r.job.Policy.reachesOut(rt.Backend.Traits())
	f.hostsFault = Blame(err).Status == StatusInternalError && !sandbox.IsContentError(err)
	f.warm = r.lease != nil && r.lease.warm
	f.tierInDoubt = !r.prepared.used.Load()
	return f
}
