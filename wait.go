package sandpit

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/engine/judge"
)

// A WaitRequest asks after a run whose result had StatusRunning.
type WaitRequest struct {
	ID string `json:"id"`
	// WaitMS is how long to wait for the end. Zero answers at once.
	WaitMS int64 `json:"wait_ms,omitempty"`
	// Stop ends the program. It then has StatusError, and keeps its output, its files and its session.
	Stop bool `json:"stop,omitempty"`
}

// WaitRun gives a run's result, or StatusRunning and all its output so far. It can be repeated for as long as ReadFile
// finds the run. For an ID from RunTests the TestResult is set, and otherwise the Result. The error is as for Run,
// but the end of ctx ends only the wait.
func (r *Runner) WaitRun(ctx context.Context, request WaitRequest) (*Result, *TestResult, error) {
	if request.WaitMS < 0 {
		result, err := notRun(errNegativeWait())
		return result, nil, err
	}
	reply := engine.Of(r).Await(ctx, engine.OptionsOf(r), request.ID, waitOf(request.WaitMS), request.Stop)
	if reply.IsTests {
		result, err := r.testResultIn(reply)
		return nil, result, err
	}
	return new(resultOf(reply.Outcome)), nil, reply.Err
}

func errNegativeWait() error { return engine.Refuse(ErrInvalid, "wait_ms cannot be negative") }

// waitOf does not overflow.
func waitOf(ms int64) time.Duration { return time.Duration(min(ms, 1<<40)) * time.Millisecond }

// writingResult runs tests and writes their TestResult as JSON. It encodes one case at a time, to hold less.
func (r *Runner) writingResult(tests judge.Tests) engine.Tests {
	return func(ctx context.Context, job engine.Job, id string, w io.Writer) (engine.Verdict, bool) {
		outcome := judge.Run(ctx, engine.Of(r), job, tests)
		result := testResultOf(outcome, job.Tag)
		cases := result.Cases
		if result.Cases = []CaseResult{}; outcome.Err == nil {
			result.ID = id
		}
		// Every field encodes, and the spool keeps its own fault.
		var head bytes.Buffer
		_ = newEncoder(&head).Encode(result)
		_, _ = w.Write(bytes.TrimSuffix(head.Bytes(), []byte("]}\n")))
		for i := range cases {
			if i > 0 {
				_, _ = io.WriteString(w, ",")
			}
			head.Reset()
			_ = newEncoder(&head).Encode(&cases[i])
			_, _ = w.Write(bytes.TrimSpace(head.Bytes()))
		}
		_, _ = io.WriteString(w, "]}\n")
		return outcome.Verdict, outcome.Began
	}
}

func newEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

// testResultIn reads what writingResult wrote, unless the front end sends that as it is.
func (r *Runner) testResultIn(reply *engine.Reply) (*TestResult, error) {
	result := &TestResult{
		Status: Status(reply.Status), Error: reply.Message, Retry: reply.Retry, Notes: reply.Notes,
		ID: reply.ID, Tag: reply.Tag, Cases: []CaseResult{},
	}
	if reply.TestResult == nil {
		return result, reply.Err
	}
	if send := engine.OptionsOf(r).SendStream; send != nil {
		send(engine.WholeTestResult, reply.TestResult)
		return result, reply.Err
	}
	defer reply.TestResult.Close()
	if err := json.NewDecoder(reply.TestResult).Decode(result); err != nil {
		reply.Verdict, reply.TestResult = engine.Blame(fmt.Errorf("read the tests' result: %w", err)), nil
		return r.testResultIn(reply)
	}
	return result, reply.Err
}
