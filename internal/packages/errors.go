package packages

import (
	"errors"
	"fmt"
	"strings"
)

// ErrSpec matches the error for a package spec that is malformed or that policy forbids.
var ErrSpec = errors.New("invalid package spec")

type specError string

// BadSpec returns an ErrSpec.
func BadSpec(format string, args ...any) error { return specError(fmt.Sprintf(format, args...)) }

func (e specError) Error() string { return string(e) }

func (e specError) Unwrap() error { return ErrSpec }

// TooManySpecs is the ErrSpec for more than MaxSpecs.
func TooManySpecs() error { return BadSpec("a program may name at most %d packages", MaxSpecs) }

// ErrorIn puts the place before an error, if there is one.
func ErrorIn(place string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", place, err)
	}
	return nil
}

// Error is an install that failed.
type Error struct {
	// Message is one line with the cause and, where known, the fix.
	Message string
	// Output is what the installer printed.
	Output string
	// Retry says that the host or an index is at fault, so that the same request may succeed later.
	Retry bool
}

func (e *Error) Error() string { return e.Message }

// Failure is an install that the same request would see fail again.
func Failure(format string, args ...any) *Error {
	return &Error{Message: fmt.Sprintf(format, args...)}
}

// HostFailure is a failure that says nothing about the request.
func HostFailure(format string, args ...any) *Error {
	return &Error{Message: fmt.Sprintf(format, args...), Retry: true}
}

// IsFinal says whether err is an install's failure that the same request would meet again.
func IsFinal(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && !e.Retry
}

// Brief lists items for a one-line message.
func Brief[T any](items []T) string {
	const most = 8
	var words []string
	for _, item := range items[:min(len(items), most)] {
		words = append(words, fmt.Sprint(item))
	}
	if len(items) > most {
		words = append(words, fmt.Sprintf("and %d more", len(items)-most))
	}
	return strings.Join(words, ", ")
}
