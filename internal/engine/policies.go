package engine

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sandpit/sandpit/internal/engine/queue"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// A CallerError is a fault in the policy of one caller.
type CallerError struct {
	Caller string
	Err    error
}

func (e *CallerError) Error() string { return fmt.Sprintf("the policy of %q: %v", e.Caller, e.Err) }
func (e *CallerError) Unwrap() error { return e.Err }

// A policySet has each caller's policy by name. The one under "" is for all the others.
type policySet map[string]*Policy

// allows says whether the caller's sessions may be those of that policy. A nil set allows any.
func (set policySet) allows(caller string, policy *Policy) bool {
	current, ok := set[caller]
	if !ok {
		current = set[""]
	}
	return current == nil || current.sessionKey == policy.sessionKey
}

// policies is what the policies of one Engine have in common.
type policies struct {
	// mu is held while they change.
	mu sync.Mutex
	// store are the rules under which cache.Packages is filled. Any others have a partition.
	store PackageRules
	// writableMounts has the real path of every mount that a policy has let programs write.
	writableMounts atomic.Pointer[[]string]
	// inForce is nil until SetPolicies.
	inForce atomic.Pointer[policySet]
}

func (all *policies) current() policySet {
	if set := all.inForce.Load(); set != nil {
		return *set
	}
	return nil
}

// SetPolicies readies a policy for each caller, and under "" one for all the others. They replace
// those of an earlier call, unless any has an error. Calls that have begun keep the policy that they have.
// Sessions and warm sandboxes end where the new policy would not have made the same ones.
func (e *Engine) SetPolicies(wanted map[string]Policy) (map[string]*Policy, error) {
	all := &e.policies
	all.mu.Lock()
	defer all.mu.Unlock()
	store := all.store
	if rules := wanted[""].Packages; rules.covers(store) {
		store = rules
	}
	var outs []string
	for _, p := range wanted {
		outs = addNew(outs, p.OutDir)
	}
	slices.Sort(outs)
	set, old := policySet{}, all.current()
	for _, caller := range slices.Sorted(maps.Keys(wanted)) {
		p := wanted[caller]
		if len(wanted) > 1 {
			p.covered = outsWithin(p.Mounts, outs, new(wanted[""]))
		}
		ready, err := e.newPolicy(p, store)
		// A server starts whatever its own mounts are, and its calls then say what is wrong.
		if err == nil && (caller != "" || old != nil) {
			_, err = sandbox.Resolve(sandbox.Spec{Mounts: ready.Mounts, Hidden: ready.Hidden})
		}
		if err != nil && caller != "" {
			err = &CallerError{caller, err}
		}
		if err != nil {
			return nil, err
		}
		// The calls that hold slots now go on counting.
		if before := old[caller]; before != nil && before.Share == p.Share {
			ready.share = before.share
		}
		set[caller] = ready
	}

	all.store = store
	for _, p := range set {
		e.distrust(p.Mounts, p.OutDir)
	}
	all.inForce.Store(&set)
	e.sessions.endWhere(func(s *session) bool { return !set.allows(s.name.caller, s.policy) })
	e.sandboxes.places.limitTo(set)
	e.placer.tiers.ForgetSpecs()
	return maps.Clone(set), nil
}

// Revoke ends the sessions and the long runs of a caller that can no longer end them itself.
func (e *Engine) Revoke(caller string) {
	e.sessions.endWhere(func(s *session) bool { return s.name.caller == caller })
	for _, l := range e.longRuns.list() {
		if l.name.caller == caller {
			l.stop(Refuse(ErrInvalid, "the run was stopped, since its caller's token was removed"))
		}
	}
}

// distrust notes folders that programs can fill. That lasts, since what they planted outlasts their policy.
func (e *Engine) distrust(mounts []sandbox.Mount, outDirs ...string) {
	finder := e.placer.finder
	// No sandbox takes the root as a mount, and no toolchain would be left.
	mounts = slices.DeleteFunc(slices.Clone(mounts), func(m sandbox.Mount) bool { return filepath.Dir(m.Source) == m.Source })
	finder.SetWritable(addNew(finder.Writable(), append(writableFolders(mounts), outDirs...)...))
	e.policies.writableMounts.Store(new(addNew(e.writableMounts(), sandbox.WritableFolders(mounts)...)))
}

func (e *Engine) writableMounts() []string {
	if dirs := e.policies.writableMounts.Load(); dirs != nil {
		return *dirs
	}
	return nil
}

// addNew leaves list as it is, since others may be reading it.
func addNew(list []string, paths ...string) []string {
	return union(list, slices.DeleteFunc(paths, func(path string) bool { return path == "" }))
}

// outsWithin lists the folders of saved files that the mounts would show without naming them.
// The rest are left out, so that a new caller's folder changes nobody else's sandbox.
// So is the server's own within one of its own mounts, which shows it to callers with no table.
func outsWithin(mounts []sandbox.Mount, outs []string, server *Policy) (within []string) {
	for _, mount := range mounts {
		dir, _ := sandbox.RealPath(mount.Source, nil)
		for _, out := range outs {
			isShown := out == server.OutDir && slices.Contains(server.Mounts, mount)
			if real, _ := sandbox.RealPath(out, nil); !isShown && real != dir && sandbox.Within(real, dir) {
				within = addNew(within, real)
			}
		}
	}
	return within
}

// newShare is nil where a caller may hold every slot.
func (a *admission) newShare(slots int) *queue.Queue {
	if slots <= 0 || slots >= a.concurrency {
		return nil
	}
	return queue.New(slots, a.places())
}
