package sandpit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/tier"
)

const movedNote = "a mounted folder, its .git or a hidden path in it changed on the host, so the session moved to a new sandbox: " +
	"its state was lost (variables, functions, imports, processes and files outside the working folder); " +
	"the working folder's files stay"

// readySandbox gives the cell's session a sandbox that shows the host's files as they are now.
func (r *Runner) readySandbox(ctx context.Context, x *execution) error {
	s := x.session
	if s.sandbox != nil && !r.outdated(s) {
		return nil
	}
	rt, generation := x.runtime, r.store.Generation()
	shows := r.sessionToolchains(ctx, rt)
	fresh, err := r.openSandbox(ctx, rt, shows)
	if err != nil {
		return err
	}
	if old := s.sandbox; old != nil {
		notes, err := old.box.CopyWorkspace(ctx, fresh.box, r.policy.Disk)
		if err != nil {
			fresh.Close()
			return fmt.Errorf(`a mount changed on the host, and the session's files could not move to a new sandbox (%w); pass session "new"`, err)
		}
		old.Close()
		clear(s.drivers)
		x.notes = slices.Concat(x.notes, []string{movedNote}, notes)
	}
	s.sandbox, s.first, s.shows, s.generation = fresh, rt, slices.Concat(shows, r.spec(nil).Mounts), generation
	return nil
}

// outdated says that the session's sandbox shows a folder that has been replaced, or leaves open what it should cover.
func (r *Runner) outdated(s *session) bool {
	isolation := s.first.Backend.Name()
	if isolation == tier.None {
		return false
	}
	then, now := s.sandbox.snapshot, r.snapshot()
	return !then.SamePaths(now) || isolation != tier.Landlock && !then.SameRepositories(now)
}

// sessionToolchains returns every toolchain that a later cell may want.
func (r *Runner) sessionToolchains(ctx context.Context, rt *language.Runtime) []sandbox.Mount {
	shows := rt.Mounts()
	if bash, err := r.table.Lookup("bash"); err == nil && rt.Image == "" {
		// Without Bash the session still serves its first language.
		if all, err := r.toolchain(ctx, rt.Backend, bash); err == nil {
			shows = append(slices.DeleteFunc(all.Mounts(), func(m sandbox.Mount) bool { return slices.Contains(shows, m) }), shows...)
		}
	}
	return shows
}

// openSandbox starts again if the host's files changed meanwhile, as they do when a start makes a missing hidden folder.
func (r *Runner) openSandbox(ctx context.Context, rt *language.Runtime, shows []sandbox.Mount) (*ready, error) {
	for range 3 {
		s := r.newReady()
		spec := r.spec(s.denied)
		spec.Mounts = slices.Concat(shows, spec.Mounts)
		var err error
		if s.box, err = rt.Start(ctx, spec); err != nil || s.snapshot.SamePaths(r.snapshot()) {
			return s, err
		}
		s.Close()
	}
	return nil, errors.New("the mounted folders keep being replaced on the host; try again")
}
