package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sandpit/sandpit/internal/lang"
	"github.com/sandpit/sandpit/internal/lang/venv"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

const movedNote = "a mounted folder, its .git or a hidden path in it changed on the host, " +
	"so the session moved to a new sandbox: " +
	"its state was lost (variables, functions, imports, processes and files outside the working and output folders); " +
	"the working folder's files stay"

// A cell is a run in a session. As a source it lends the session's sandbox, with the driver of the cell's language.
type cell struct{ *Run }

func (c cell) acquire(ctx context.Context) (*lease, error) {
	s, b := c.session, c.blueprint()
	if s.sandbox == nil || s.isOutdated() {
		if err := c.replaceSandbox(ctx, b); err != nil {
			return nil, err
		}
	}
	if cause := s.sandbox.box.TakeShortage(); cause != nil {
		c.notes = append(c.notes, "the session's processes were killed between calls: "+cause.Error())
	}
	if err := c.addVenv(ctx, b); err != nil {
		return nil, err
	}
	c.engine.sessions.addLanguage(s, c.job.Language.ID)
	// Its files can be read while its first call is still running.
	s.last.CompareAndSwap(nil, &lastCall{box: s.sandbox.box})
	lent := *s.sandbox
	lent.release = func() {}
	var err error
	if c.prepared.abilities().Sessions {
		lent.driver, err = c.findDriver(ctx, b)
	}
	return &lent, err
}

// isOutdated says that the sandbox shows a folder that has been replaced, or leaves open what it should cover.
func (s *session) isOutdated() bool {
	if !s.first.Backend.Traits().Confines {
		return false
	}
	then, now := s.sandbox.snapshot, s.policy.snapshot()
	return !then.SamePaths(now) || !then.SameRepositories(now)
}

// replaceSandbox gives the session a sandbox that shows the host's files as they are now.
func (c cell) replaceSandbox(ctx context.Context, b blueprint) error {
	s, generation := c.session, b.cache.Generation()
	toolchains := b.runtime.Mounts()
	if shell := c.shell(ctx, b); shell != nil {
		toolchains = sandbox.Spec{Mounts: toolchains}.WithMounts(shell.Mounts()).Mounts
	}
	fresh, err := startSessionSandbox(ctx, b, toolchains)
	if err != nil {
		return err
	}
	fresh.box.SetBackground(s.background)
	if old := s.sandbox; old != nil {
		notes, err := old.box.CopyWorkspace(ctx, fresh.box, s.policy.Limits.Disk)
		if err == nil {
			var more []string
			more, err = old.box.MoveChanges(ctx, fresh.box, s.policy.Limits.Disk)
			notes = append(notes, more...)
		}
		if err != nil {
			fresh.Close()
			return fmt.Errorf(`a mount changed on the host, `+
				`and the session's files could not move to a new sandbox (%w); pass session "new"`, err)
		}
		old.Close()
		fresh.contacts.add(old.contacts.take(true))
		clear(s.drivers)
		moved := movedNote
		if len(fresh.box.Copies) > 0 {
			moved += ", and so do the changes to copy mounts"
		}
		c.notes = slices.Concat(c.notes, []string{moved}, notes)
	}
	s.sandbox, s.first, s.generation = fresh, b.runtime, generation
	s.shows = slices.Concat(toolchains, s.policy.spec.Mounts)
	return nil
}

// shell returns the runtime that has every toolchain that a later cell may want. Without
// one it returns nil, and the session still serves its first language.
func (c cell) shell(ctx context.Context, b blueprint) *toolchain.Runtime {
	if b.runtime.Image != "" {
		return nil
	}
	rt, _ := c.engine.placer.runtimeIn(ctx, b.policy, b.runtime.Backend, c.engine.config.Table.Shell())
	return rt
}

// startSessionSandbox starts again if the host's files changed meanwhile, as they do when a start makes a missing hidden folder.
func startSessionSandbox(ctx context.Context, b blueprint, toolchains []sandbox.Mount) (_ *lease, err error) {
	for range 3 {
		l, spec := b.newLease()
		spec.Mounts = slices.Concat(toolchains, spec.Mounts)
		if l.box, err = b.runtime.Start(ctx, spec); err != nil || l.snapshot.SamePaths(b.policy.snapshot()) {
			return l, err
		}
		l.Close()
	}
	return nil, errors.New("the mounted folders keep being replaced on the host; try again")
}

// addVenv makes one virtual environment serve all of a session's cells: that of the shell.
func (c cell) addVenv(ctx context.Context, b blueprint) error {
	l := c.session.sandbox
	if l.venv == nil {
		if shell := c.shell(ctx, b); shell != nil {
			if err := b.blueprint(b.policy, shell).addVenv(ctx, l); err != nil {
				return err
			}
		}
	}
	if err := b.addVenv(ctx, l); err != nil {
		return err
	}
	// A sandbox that the session has moved to does not show its packages yet.
	return l.venv.Link(b.runtime.Backend, venv.PackagesOf(c.session.packages.Shared()))
}

// findDriver returns the session's driver for the cell, and starts it if need be.
func (c cell) findDriver(ctx context.Context, b blueprint) (driver *lang.Process, err error) {
	s, name := c.session, b.runtime.Language.Driver
	if len(b.start.Flags) > 0 && !c.prepared.abilities().TakesFlags {
		return nil, Refuse(ErrInvalid, "a %s call in a session takes no `flags`; set the options in the code",
			b.runtime.Language.Name)
	}
	if old := s.drivers[name]; old != nil && old.Alive() {
		return old, c.checkRunningDriver(old.Start)
	} else if old != nil {
		c.loseDriver("ended between calls")
	}
	// An earlier cell may have left a lower limit.
	if err := s.sandbox.box.Begin(s.policy.Limits.Memory); err != nil {
		return nil, err
	}
	// Each cell opens its own input, and a later one may have all the memory that the policy allows.
	b.start.Session, b.start.InputFile, b.start.Limits.Memory = true, false, s.policy.Limits.Memory
	if len(b.start.Flags) > 0 {
		driver, err = c.startFlaggedDriver(ctx, b, s.sandbox, nil)
	} else {
		driver, err = b.startDriver(ctx, s.sandbox, nil)
	}
	if err == nil {
		driver.Start, s.drivers[name] = b.start, driver
	}
	return driver, err
}

func (r *Run) loseDriver(how string) {
	l := r.prepared.runtime.Language
	delete(r.session.drivers, l.Driver)
	r.notes = append(r.notes, fmt.Sprintf(
		"%s %s, so its state was lost (variables, functions and imports); the session's files stay", l.Name, how))
}

// endCell brings the session up to date after an attempt.
func (r *Run) endCell() {
	s, driver := r.session, r.lease.driver
	// A cell may run "git init" and the next "git commit".
	s.sandbox.snapshot.AdoptRepositories(s.policy.snapshot())
	if driver == nil {
		return
	}
	if !driver.Alive() && s.sandbox.Alive() {
		r.loseDriver("ended or had to be killed")
	}
	if r.ending.report.Busy {
		r.notes = append(r.notes, "work that this call started goes on in the background; a later call brings what it prints")
	}
	if r.prepared.packages() != nil && s.generation != r.engine.cache.Generation() {
		r.notes = append(r.notes, `the cache was deleted after this session began, so it cannot see packages; pass session "new"`)
	}
}
