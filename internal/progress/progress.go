// Package progress tells a caller about slow steps: installing, pulling, building.
// Apart from cancellation, it is all that a call's context carries.
package progress

import (
	"context"
	"fmt"
)

// A Listener receives a line for each slow step, and "" when they are over.
type Listener func(message string)

type key struct{}

// With returns a context whose reports go to listener.
func With(ctx context.Context, listener Listener) context.Context {
	return context.WithValue(ctx, key{}, listener)
}

// From returns the listener of ctx, or nil.
func From(ctx context.Context) Listener {
	listener, _ := ctx.Value(key{}).(Listener)
	return listener
}

// Report tells the listener of ctx, if there is one, about a slow step.
func Report(ctx context.Context, format string, args ...any) {
	if listener := From(ctx); listener != nil {
		listener(fmt.Sprintf(format, args...))
	}
}
