package engine

import (
	"encoding/json"
	"io"
	"strings"
	"time"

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
