package engine

import "sync/atomic"

// A state is how far a run's program has come:
//
//	idle <-> offered -> begun -> ended
//
// A command in a sandbox that has just answered goes straight from idle to begun.
// The changes are in timeout.go, since each sets a clock.
type state int32

const (
	// idle means that no process has the program, or that a driver waits for the host before it begins.
	idle state = iota
	// offered means that a driver or a guest has it, and may have begun it unheard.
	offered
	// begun means that it is running, against its time limit.
	begun
	// ended means that it began and is over.
	ended
)

// A runState is a state that the watchdog's goroutine can read too.
type runState struct{ value atomic.Int32 }

func (s *runState) get() state   { return state(s.value.Load()) }
func (s *runState) set(to state) { s.value.Store(int32(to)) }

// hasBegun stays true once the program has ended.
func (s *runState) hasBegun() bool { return s.get() >= begun }
