// Package call carries, in a context, what Sandpit's own adapters say about one
// call. It keeps these settings out of the public Request.
package call

import (
	"context"
	"fmt"
	"io"
	"time"
)

// DialectScriptRunner selects run_code_rmcp's conventions for entry functions and logs.
const DialectScriptRunner = "script-runner"

// Options are an adapter's settings for one call. The zero value is a library call.
type Options struct {
	// Caller names the token behind the call. Ids, sessions and shares of the
	// queue belong to one caller.
	Caller string
	// NewID mints run and session ids. Nil means random ones.
	NewID func() string
	// NoNewSessions refuses to start a session, as a draining server does.
	NoNewSessions bool
	// Echo makes a final bare Python expression the result.
	Echo bool
	// Discard keeps no files or output for ReadFile once the call returns.
	Discard bool
	// Spooled receives each long stream that the call would return whole, and must close
	// it. The result then leaves that stream out. Test cases may call it at the same time.
	Spooled func(name Stream, content io.ReadCloser)
	// QueueFull is told when the call is refused for want of a place to wait.
	QueueFull func(refusal error)
	// Pace is called when a program's turn has come, and may hold it back until the context ends.
	Pace func(context.Context)
	// Bulk runs one program a core and waits instead of being refused as busy.
	Bulk bool
	// Once says that no further call follows, so no sandbox is warmed for one.
	Once bool
	// Foreign says that the caller uses a replaced tool's arguments, so errors do not advise run_code's.
	Foreign bool
	// Dialect is passed to the language driver.
	Dialect string
	// Log receives each console or print call when the dialect reports them.
	Log func(entry string)
	// Progress receives a line for each slow step: installing, pulling, building.
	Progress func(message string)
	// Observe receives each finished call.
	Observe func(Event)
}

// A Stream is part of a call's output.
type Stream struct {
	// Case counts test cases from 0.
	Case int
	// Path is the stream's name for ReadFile.
	Path string
}

// Event describes a finished call. It holds no code, output or secret.
type Event struct {
	Caller, Language, Status, Isolation string
	QueueWait, RunTime, Total           time.Duration
	// Pool, Build and Packages are "hit", "miss", or empty where they played no part.
	Pool, Build, Packages string
}

type key struct{}

// From returns the options in ctx.
func From(ctx context.Context) Options {
	options, _ := ctx.Value(key{}).(Options)
	return options
}

// With returns a context that holds the options of ctx as change leaves them.
func With(ctx context.Context, change func(*Options)) context.Context {
	options := From(ctx)
	change(&options)
	return context.WithValue(ctx, key{}, options)
}

// Report tells the caller about a slow step, if the caller listens.
func Report(ctx context.Context, format string, args ...any) {
	if progress := From(ctx).Progress; progress != nil {
		progress(fmt.Sprintf(format, args...))
	}
}
