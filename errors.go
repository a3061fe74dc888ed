package sandpit

import (
	"errors"
	"fmt"
)

// The kinds of refusal. An error from a Runner that is none of these is a
// context's, or Sandpit's own failure.
var (
	// ErrInvalid is a request that is malformed or that policy forbids.
	ErrInvalid = errors.New("invalid request")
	// ErrTooLarge is a request past a stated limit.
	ErrTooLarge = errors.New("request too large")
	// ErrNotFound is a session, run or file that has expired or never existed.
	ErrNotFound = errors.New("not found")
	// ErrBusy is a full queue, or too many sessions. The same request may succeed later.
	ErrBusy = errors.New("busy")
	// ErrUnavailable is a missing toolchain or sandbox, or a Runner that is closing.
	ErrUnavailable = errors.New("unavailable")
)

// refusal is an error of one of those kinds, worded for the caller.
type refusal struct {
	kind    error
	message string
}

func refuse(kind error, format string, args ...any) error {
	return &refusal{kind, fmt.Sprintf(format, args...)}
}

func (r *refusal) Error() string { return r.message }
func (r *refusal) Unwrap() error { return r.kind }
