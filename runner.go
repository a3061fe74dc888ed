// Package sandpit runs untrusted programs in a sandbox.
//
// A [Runner] holds one [Policy], which says what programs may see and use. Each
// [Request] gets a sandbox of its own, made ahead of time where possible and
// destroyed afterwards; a [Session] keeps one between calls. A program that
// imports this package needs no set-up in its main function.
package sandpit

import (
	"bytes"
	"cmp"
	"context"
	"io"

	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/engine/judge"
	"github.com/sandpit/sandpit/internal/lang/languages"
)

// A Runner runs programs under one Policy. It is safe for concurrent use, and
// is meant to be long-lived: it keeps sandboxes warm for the languages in use.
type Runner struct {
	engineClient
	policy *Policy
	_      [0]func() // not comparable
}

// engineClient gives the embedded field a private name.
type engineClient = engine.Client

// New checks the policy and returns a Runner, which must be closed. It starts
// no sandbox and looks for no toolchain, so it succeeds on a host that has neither.
func New(policy Policy) (*Runner, error) {
	table, err := languages.Load(policy.LanguageTable)
	if err != nil {
		return nil, err
	}
	callers := policy.Callers
	if policy, err = policy.complete(table); err != nil {
		return nil, err
	}
	e, err := engine.New(policy.engineConfig(table, callers))
	if err != nil {
		return nil, err
	}
	return &Runner{engineClient: engine.NewClient(e), policy: &policy}, nil
}

// Policy returns the Runner's policy, with the defaults filled in.
func (r *Runner) Policy() Policy { return r.policy.clone() }

// Close ends the calls in progress and all sessions, and waits until every
// sandbox is gone. Later calls are refused.
func (r *Runner) Close() error { return engine.Of(r).Close() }

// Run runs one program. The Result is never nil, and a program that fails is
// not an error: the error is set only when the status is refused or
// internal_error, which includes the end of ctx.
func (r *Runner) Run(ctx context.Context, request Request) (*Result, error) {
	job := r.newJob(&request)
	job.Refusal = r.validate(&request, "", &job)
	if job.Detached() {
		reply := engine.Of(r).Detach(ctx, job, nil)
		return new(resultOf(reply.Outcome)), reply.Err
	}
	outcome := engine.Of(r).Run(ctx, job)
	return new(resultOf(outcome)), outcome.Err
}

// RunTests builds a program once and runs each case in a fresh sandbox with
// limits of its own, one a core. It waits for the machine and is never refused
// as busy. It keeps no files, and ignores the request's Input, Stdout and
// Stderr. The TestResult is never nil, and the error is as for Run.
func (r *Runner) RunTests(ctx context.Context, request TestRequest) (*TestResult, error) {
	job := r.newJob(&request.Request)
	var tests judge.Tests
	tests, job.Refusal = r.validateTests(&request, &job)
	if own := job.Options.Judge; own != nil {
		return r.testResultIn(engine.Of(r).Detach(ctx, job, own))
	}
	if job.Detached() {
		return r.testResultIn(engine.Of(r).Detach(ctx, job, r.writingResult(tests)))
	}
	outcome := judge.Run(ctx, engine.Of(r), job, tests)
	return testResultOf(outcome, job.Tag), outcome.Err
}

// newJob returns a job with all of a request that needs no validation.
func (r *Runner) newJob(q *Request) engine.Job {
	job := engine.Job{
		Policy: engine.PolicyOf(r), Options: engine.OptionsOf(r),
		Session: q.Session, Dependencies: q.Dependencies, Args: q.Args, MaxOutput: q.MaxOutput, Size: q.size(),
		Input: q.Input, Stdout: q.Stdout, Stderr: q.Stderr, Progress: q.Progress,
		// A result keeps the tag, which may lie within the whole request's buffer.
		Tag: bytes.Clone(q.Tag),
	}
	if engine.Of(r).Audits() {
		if job.CodeSHA256 = engine.Digest(*cmp.Or(job.Options.SentCode, &q.Code)); job.Options.Taken != nil {
			job.Options.Taken()
		}
	}
	return job
}

// ReadFile opens a file that a run made or changed, or any file in a session's
// working folder. id is a Result's ID or its Session. The paths ":stdout",
// ":stderr" and ":result" give all that was kept of those, for a session from
// its last call. ":diff" gives the changes to copy mounts, as a patch for
// "git apply". A run stays for 15 minutes, or until its space is needed.
func (r *Runner) ReadFile(ctx context.Context, id, path string) (io.ReadSeekCloser, FileInfo, error) {
	content, file, err := engine.Of(r).ReadFile(ctx, engine.OptionsOf(r).Caller, id, path)
	return content, FileInfo(file), err
}

// CloseSession ends a session and any call that is running in it.
func (r *Runner) CloseSession(ctx context.Context, id string) error {
	return engine.Of(r).CloseSession(ctx, engine.OptionsOf(r).Caller, id)
}

// Prewarm has a sandbox made for each language, so that its first call is as
// quick as later ones. It returns at once, and passes over what cannot run here.
func (r *Runner) Prewarm(languages ...string) { engine.Of(r).Prewarm(engine.PolicyOf(r), languages...) }
