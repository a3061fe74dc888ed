package judge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/engine/output/spool"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// A helper's arguments, in testlib's order. The files are in its own working folder.
const (
	inputFile    = "case-input.txt"
	outputFile   = "case-output.txt"
	expectedFile = "case-expected.txt"
)

// A helper is a checker or an interactor.
type helper struct {
	role   string
	series *engine.Series
	// timeout is how long it gets once the solution has ended.
	timeout time.Duration
	// unusable says why it could not be prepared.
	unusable *engine.Verdict
}

// prepareHelper builds a helper, or returns nil for a nil job. alongside is how long the solution may run beside it.
func (j *judge) prepareHelper(ctx context.Context, role string, job *engine.Job, alongside time.Duration) (h *helper, err error) {
	if job == nil {
		return nil, nil
	}
	h = &helper{role: role, timeout: job.Timeout}
	own := *job
	if alongside > 0 {
		// The solution may first have to install its packages.
		own.Timeout += alongside + time.Hour
	}
	if h.series, err = j.solution.Helper(ctx, own); err != nil {
		h.unusable, err = h.blame(err)
	}
	return h, err
}

// blame gives the verdict on a helper that err kept from running. It returns err where that is not the helper's doing.
func (h *helper) blame(err error) (*engine.Verdict, error) {
	v := engine.Blame(err)
	if v.Err != nil {
		return nil, fmt.Errorf("the %s: %w", h.role, err)
	}
	v.Status, v.Message = engine.StatusRefused, "the "+h.role+" is broken: "+v.Message
	if strings.Contains(v.Message, "testlib.h") && strings.Contains(v.Message, "No such file") {
		v.Message += "; give testlib.h among the " + h.role + "'s files"
	}
	return &v, nil
}

// A ruling is what a helper made of a case.
type ruling struct {
	verdict Verdict
	message string
	retry   bool
	took    time.Duration
	// crash is the exception that ended the helper with an exit code that rejects. It may or may not be the solution's doing.
	crash string
}

// rejecting are testlib's exit codes for a wrong answer, a presentation error, extra output and an early end.
var rejecting = []int{1, 2, 4, 8}

// run runs the helper within the slot of its case. output, when set, receives the output file that it wrote.
func (h *helper) run(ctx context.Context, c Case, trial engine.Trial, output io.Writer) (ruling, error) {
	trial.Args = []string{inputFile, outputFile, expectedFile}
	trial.Files[inputFile], trial.Files[expectedFile] = c.Stdin, *cmp.Or(c.Expected, &sandbox.Content{})
	stdout, stderr := &sandbox.Excerpt{Head: 2 << 10}, &sandbox.Excerpt{Head: 8 << 10, Tail: 8 << 10}
	trial.Stdout, trial.Stderr = cmp.Or(trial.Stdout, io.Writer(stdout)), stderr
	tried, err := h.series.Try(ctx, nil, trial)
	if err != nil {
		unusable, err := h.blame(err)
		if err != nil {
			return ruling{}, err
		}
		return ruling{verdict: CheckerError, message: unusable.Message, retry: unusable.Retry}, nil
	}
	defer tried.Close()
	r := h.rule(tried, stdout.String(), stderr.String())
	if r.verdict == Accepted && output != nil {
		var unusable error
		if unusable, err = tried.Fetch(ctx, outputFile, c.interactorLimit(), output); unusable != nil {
			r = ruling{verdict: CheckerError, message: fmt.Sprintf("the %s's output file is unusable: %v", h.role, unusable)}
		}
	}
	return r, err
}

func (h *helper) rule(tried *engine.Tried, stdout, stderr string) ruling {
	r := ruling{verdict: CheckerError, retry: tried.Retry, took: tried.Duration}
	said := oneLine(stdout + " " + stderr)
	switch {
	case tried.Status == engine.StatusOK:
		r.verdict = Accepted
	case tried.Status == engine.StatusTimeout:
		r.message = fmt.Sprintf("the %s timed out after %v", h.role, h.timeout)
	case tried.Status == engine.StatusMemoryLimit:
		r.message = fmt.Sprintf("the %s passed the memory limit; the operator can raise --memory", h.role)
	case tried.Status != engine.StatusError || tried.Retry:
		r.message = fmt.Sprintf("the %s failed: %s", h.role, tried.Message)
	case !slices.Contains(rejecting, tried.ExitCode):
		r.message = fmt.Sprintf("the %s ended with code %d: %s", h.role, tried.ExitCode, cmp.Or(said, tried.Message))
	default:
		r.verdict, r.crash = WrongAnswer, crashOf(tried.Uncaught, stderr)
		r.message = cmp.Or(said, fmt.Sprintf("the %s rejected the output with code %d", h.role, tried.ExitCode))
		if r.crash != "" {
			r.message = fmt.Sprintf("the %s stopped with %s", h.role, r.crash)
		}
		if ownBug().MatchString(r.crash) {
			r.verdict, r.crash = CheckerError, ""
		}
	}
	return r
}

// applyTo makes the ruling the verdict on a solution's run.
func (r ruling) applyTo(run *judged) {
	run.reject(r.verdict, r.message)
	run.Retry = run.Retry || r.retry
}

// oneLine makes a case's message of what a program wrote.
func oneLine(text string) string {
	const longest = 1000
	line := []rune(strings.Join(strings.Fields(text), " "))
	if len(line) > longest {
		return string(line[:longest]) + "…"
	}
	return string(line)
}

// contentOf reads a buffer whose writing has ended.
func contentOf(buffer *spool.Buffer) (sandbox.Content, error) {
	if err := buffer.Fault(); err != nil {
		return sandbox.Content{}, errors.New("the output could not be kept for the checker: " + err.Error())
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(buffer.Reader()), nil }
	return sandbox.StreamedContent(buffer.Reader().Size(), open), nil
}
