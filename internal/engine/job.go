package engine

import (
	"context"
	"encoding/json"
	"io"
	"strings"
	"time"

	"github.com/sandpit/sandpit/internal/engine/output"
	"github.com/sandpit/sandpit/internal/lang"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// A Job is a program to run, which the root package has validated.
type Job struct {
	Policy  *Policy
	Options Options
	// Refusal is set where the request was not valid. It becomes the outcome, and the fields below may be missing.
	Refusal error

	Language     *toolchain.Language
	Program      *toolchain.Program
	Dependencies []string
	// Params is JSON, or nil.
	Params json.RawMessage
	// Entry names the function that Params or a Trial's Call goes to. HasCalls says that some trial has one.
	Entry    string
	HasCalls bool
	Args     []string
	// Input, when set, takes the place of Stdin.
	Stdin sandbox.Content
	Input io.Reader
	// Stdout and Stderr, when set, also receive the output as it is written.
	Stdout, Stderr io.Writer
	// Uploads is nil unless the request names some. Streamed are put in the working folder beside the Program's files.
	Uploads  Uploads
	Streamed []StreamedFile
	// Session is empty, NewSession or a session's id.
	Session string

	// Timeout and Memory are within the policy's limits.
	Timeout time.Duration
	Memory  int64
	// CPULimit is the CPU time of the whole tree, and Stack the main thread's bytes. Zero means that the request chose none.
	CPULimit time.Duration
	Stack    int64
	// DefaultTimeout says that the request chose no Timeout.
	DefaultTimeout bool
	// MaxOutput is how many characters of each stream come back in the Outcome. Zero means all that is kept.
	MaxOutput int
	// Size is about how many bytes the request held.
	Size int

	// Wait, if positive, is how long Detach waits for the end.
	Wait time.Duration
	// Tag is JSON of the caller's own, which the Outcome and the Event repeat.
	Tag json.RawMessage
	// CodeSHA256 is for the audit log.
	CodeSHA256 string
	// isTest is set for a test request that is refused as a run would be.
	isTest bool

	// Notes come first among the outcome's.
	Notes []string
	// Progress, when set, hears of slow steps besides the context's listener.
	Progress func(message string)
}

// NewSession is the Job.Session that starts one.
const NewSession = "new"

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
	// Echo makes a final bare expression the result.
	Echo bool
	// CollapseRedraws gives only the last state of a redrawn line, also in output that needs no cut.
	CollapseRedraws bool
	// OnlyNewOutput leaves out of a long run's reply what an earlier reply with this option had.
	OnlyNewOutput bool
	// Compat says that the caller uses a replaced tool's arguments, so errors do not advise run_code's.
	Compat bool
	// WorkInData makes sandbox.DataFolder the working folder of a run that has no session: datafolder.go.
	WorkInData bool
	// UploadsAreData keeps an interpreted program's uploads, apart from its own language's sources, from its install.
	UploadsAreData bool
	// Removed is told of each of the request's files that the program has removed, before the call returns.
	Removed func(path string)
	// Dialect is passed to the driver, and Log receives each console or print call that the dialect reports.
	Dialect string
	Log     func(entry string)

	// QueueFull is told when the call is refused for want of a place to wait.
	QueueFull func(refusal error)
	// BeforeRun is called when a program has been admitted, and may hold it back until the context ends.
	BeforeRun func(context.Context)
	// Built is told when a build has ended, however it did. It gets the warnings of one that succeeded, in place of stderr.
	Built func(warnings string, took time.Duration)
	// Inspect may read the sandbox's files as the program left them, by a relative path or one in a writable folder.
	// It is not called for a program that did not run.
	Inspect func(read output.Source)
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

// Lookup finds a language that the policy offers.
func (e *Engine) Lookup(policy *Policy, name string) (*toolchain.Language, error) {
	if name == "" {
		return nil, Refuse(ErrInvalid, "language is required, such as python, javascript or bash")
	}
	l, err := e.config.Table.Lookup(name[:min(len(name), 64)])
	if err != nil {
		return nil, Refuse(ErrInvalid, "%v", err)
	}
	if !policy.offers(l.ID) {
		return nil, Refuse(ErrInvalid, "%s is not offered here; --languages allows %s",
			l.ID, strings.Join(policy.Languages, ", "))
	}
	return l, nil
}

// TakesParams says whether l's programs have an entry function to call with Job.Params.
func (e *Engine) TakesParams(l *toolchain.Language) bool {
	return lang.AbilitiesOf(e.drivers[l.Driver]).CallsFunctions
}

// CheckDependencies refuses those that are malformed for l. It touches no disk.
func (e *Engine) CheckDependencies(l *toolchain.Language, dependencies []string) error {
	if err := e.packages.Check(l, dependencies); err != nil {
		return Refuse(ErrInvalid, "%v", err)
	}
	return nil
}
