package engine

import (
	"context"
	"io"
	"time"

	"github.com/sandpit/sandpit/internal/engine/output"
)

// Options say who is calling and how. The zero value is a call of the Go library.
type Options struct {
	// Caller names the token behind the call. Ids, sessions and shares of the queue belong to one caller.
	Caller string
	// NewID makes run and session ids. Nil means random ones.
	NewID func() string
	// NoNewSessions refuses to start a session, as a draining server does, and NoNewLongRuns a job that has a Wait.
	NoNewSessions, NoNewLongRuns bool
	// RequestBytes is the size of the request as it was sent, where that is known.
	RequestBytes int
	// SentCode, if set, is the caller's code for the audit log, where an adapter has put other code in its place.
	SentCode *string
	// Key, if it has a name, makes a repeat of the call join it.
	Key Key
	// HoldUploads finds the caller's uploads. It is nil where there are none.
	HoldUploads func(ids []string) (Uploads, error)

	// Bulk runs one program a core, and waits instead of being refused as busy.
	Bulk bool
	// OneShot says that no further call follows, so nothing is warmed for one.
	OneShot bool
	// KeepNothing keeps no files or output for ReadFile once the call returns.
	KeepNothing bool

	// Echo makes a final bare expression the result.
	Echo bool
	// CollapseRedraws gives only the last state of a redrawn line, also in output that needs no cut.
	CollapseRedraws bool
	// OnlyNewOutput leaves out of a long run's reply what an earlier reply with this option had.
	OnlyNewOutput bool
	// Compat says that the caller uses a replaced tool's arguments, so errors do not advise run_code's.
	Compat bool
	// Dialect is passed to the driver, and Log receives each console or print call that the dialect reports.
	Dialect string
	Log     func(entry string)

	// Offline takes away the network and the services that the policy gives. It is not for sessions.
	Offline bool
	// NoPackages installs nothing, whatever the program imports or its files list, and keeps it from the package gateway.
	NoPackages bool
	// BuildTimeout, if positive, lowers the policy's.
	BuildTimeout time.Duration

	// Plain runs the code as its own toolchain would: a Markdown fence stays, and Python takes no notebook's habits.
	Plain bool
	// MergeOutput makes the program's stderr the same pipe as its stdout. It is not for sessions.
	MergeOutput bool
	// Judge takes the place of Sandpit's own, for tests that have a Wait. Its result is for Await alone.
	Judge Tests
	// WorkInData makes sandbox.DataFolder the working folder of a run that has no session: datafolder.go.
	WorkInData bool
	// UploadsAreData keeps an interpreted program's uploads, apart from its own language's sources, from its install.
	UploadsAreData bool

	// Built is told when a build has ended, however it did. It gets the warnings of one that succeeded, in place of stderr.
	Built func(warnings string, took time.Duration)
	// Inspect may read the sandbox's files as the program left them, by a relative path or one in a writable folder.
	// It is not called for a program that did not run.
	Inspect func(read output.Source)
	// Removed is told of each of the request's files that the program has removed, before the call returns.
	Removed func(path string)

	// QueueFull is told when the call is refused for want of a place to wait.
	QueueFull func(refusal error)
	// BeforeRun is called when a program has been admitted, and may hold it back until the context ends.
	BeforeRun func(context.Context)
	// SendStream receives each long stream that the call would return whole, and must close
	// it. The outcome then leaves that stream out. Test cases may call it at the same time.
	SendStream func(name Stream, content io.ReadCloser)
	// Stream receives the events "stdout", "stderr" and "progress" as they happen. It may block. Its error ends the wait.
	Stream func(event, text string) error
	// Watched says that somebody reads the output as it comes.
	Watched bool
	// Watch is given a function that returns the program's latest line, at any time and in any goroutine.
	Watch func(latestLine func() string)
	// Observe receives each finished call.
	Observe func(Event)
	// Taken is called once the engine is sure to Record the call, or finds the run that it asks after.
	Taken func()
}

// A Stream is part of a call's output.
type Stream struct {
	// Case counts test cases from 0.
	Case int
	// Path is the stream's name for ReadFile.
	Path string
}

// WholeTestResult names the JSON of a long run's TestResult, which takes the place of the one returned.
var WholeTestResult = Stream{Case: -1}
