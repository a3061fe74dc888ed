package engine

import (
	"errors"
	"fmt"
)

// The kinds of refusal, which the root package explains to its users.
var (
	ErrInvalid     = errors.New("invalid request")
	ErrTooLarge    = errors.New("request too large")
	ErrNotFound    = errors.New("not found")
	ErrBusy        = errors.New("busy")
	ErrUnavailable = errors.New("unavailable")
	// ErrKeyReused is for a Key that came with another request.
	ErrKeyReused = errors.New("key reused")
)

// A Refusal is an error of one of those kinds, worded for the caller.
type Refusal struct {
	Kind    error
	Message string
}

// Refuse returns a *Refusal.
func Refuse(kind error, format string, args ...any) error {
	return &Refusal{kind, fmt.Sprintf(format, args...)}
}

func (r *Refusal) Error() string { return r.Message }
func (r *Refusal) Unwrap() error { return r.Kind }
