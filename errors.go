package sandpit

import "github.com/sandpit/sandpit/internal/engine"

// The kinds of refusal. An error from a Runner that is none of these is a
// context's, or Sandpit's own failure.
var (
	// ErrInvalid is a request that is malformed or that policy forbids.
	ErrInvalid = engine.ErrInvalid
	// ErrTooLarge is a request past a stated limit.
	ErrTooLarge = engine.ErrTooLarge
	// ErrNotFound is a session, run or file that has expired or never existed.
	ErrNotFound = engine.ErrNotFound
	// ErrBusy is a full queue, or too many sessions. The same request may succeed later.
	ErrBusy = engine.ErrBusy
	// ErrUnavailable is a missing toolchain or sandbox, or a Runner that is closing.
	ErrUnavailable = engine.ErrUnavailable
)
