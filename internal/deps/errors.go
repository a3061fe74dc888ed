package deps

import (
	"errors"
	"fmt"
)

// ErrSpec matches the error for a package spec that is malformed or that policy forbids.
var ErrSpec = errors.New("invalid package spec")

type specError string

func badSpec(format string, args ...any) error { return specError(fmt.Sprintf(format, args...)) }

func (e specError) Error() string { return string(e) }
func (e specError) Unwrap() error { return ErrSpec }

// Error is an install that failed.
type Error struct {
	// Message is one line with the cause and, where known, the fix.
	Message string
	// Output is what the installer printed.
	Output string
	// Retry says that the host or an index is at fault, so that the same request may succeed later.
	Retry bool
}

func failure(format string, args ...any) *Error {
	return &Error{Message: fmt.Sprintf(format, args...)}
}

// hostFailure is a failure that says nothing about the request.
func hostFailure(format string, args ...any) *Error {
	return &Error{Message: fmt.Sprintf(format, args...), Retry: true}
}

// isFinal says whether err is an install's failure that the same request would meet again.
func isFinal(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && !e.Retry
}

func (e *Error) Error() string { return e.Message }
