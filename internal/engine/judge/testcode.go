package judge

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"

	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/lang/harness"
	"github.com/sandpit/sandpit/internal/sandbox"
)

const (
	// firstRun names the case that holds the bare assertions, or the failure to load.
	firstRun       = "test_code"
	maxReportBytes = 4 << 20
)

// runTestCode makes a first run, which lists the tests, and then one for each. Package harness draws the exchange.
func (j *judge) runTestCode(ctx context.Context) ([]CaseOutcome, error) {
	first, names, err := j.runBareAssertions(ctx)
	if err != nil || j.StopOnFailure && len(first) > 0 && first[0].Verdict != Accepted {
		return first, err
	}
	rest, err := j.each(ctx, len(names), func(ctx context.Context, slot *engine.Slot, i int) (CaseOutcome, error) {
		r, _, err := j.runTest(ctx, slot, names[i])
		if err != nil {
			return CaseOutcome{}, err
		}
		defer r.Close()
		outcome := r.conclude(len(first) + i)
		outcome.Name = oneLine(names[i])
		return outcome, nil
	})
	return append(first, rest...), err
}

// runBareAssertions returns their case, if there are any, and the names of the tests.
func (j *judge) runBareAssertions(ctx context.Context) (_ []CaseOutcome, names []string, _ error) {
	slot, err := j.solution.Admit(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer slot.End()
	r, report, err := j.runTest(ctx, slot, "")
	if err != nil {
		return nil, nil, err
	}
	defer r.Close()
	isCase := report.Outcome != harness.Loaded || r.verdict != Accepted
	switch {
	case len(report.Tests) > engine.MaxCases:
		return nil, nil, engine.TooMany("tests in test_code", engine.MaxCases)
	case !isCase && len(report.Tests) == 0:
		problem := cmp.Or(oneLine(report.Message), "test_code has no test and no assertion")
		return nil, nil, engine.Refuse(engine.ErrInvalid, "%s", problem)
	}
	j.solution.ShareOutput(len(report.Tests) + 1)
	if !isCase {
		return nil, report.Tests, nil
	}
	outcome := r.conclude(0)
	outcome.Name = firstRun
	return []CaseOutcome{outcome}, report.Tests, nil
}

// runTest runs the test of that name. The report is empty unless the program kept to its limits.
func (j *judge) runTest(ctx context.Context, slot *engine.Slot, name string) (r *judged, report harness.Report, err error) {
	c, token := j.Cases[0], rand.Text()
	files := map[string]sandbox.Content{harness.RequestFile: sandbox.TextContent(harness.Request(token, name))}
	if r, err = j.try(ctx, slot, c, engine.Trial{Stdin: c.Stdin, Args: c.Args, Files: files}, nil); err != nil {
		return nil, report, err
	}
	if r.verdict != Accepted && r.verdict != RuntimeError {
		return r, report, nil
	}
	var text strings.Builder
	if unusable, err := r.Fetch(ctx, harness.ReportFile, maxReportBytes, &text); unusable == nil {
		report = harness.ParseReport(text.String(), token)
	} else if err != nil {
		r.Close()
		return nil, report, err
	}
	switch message := oneLine(report.Message); {
	case report.Outcome == harness.Passed, report.Outcome == harness.Loaded && name == "":
		// The exit code must agree, or a child process could rewrite the report of a test that failed.
	case report.Outcome == harness.Failed:
		r.reject(WrongAnswer, cmp.Or(message, r.Message, "an assertion failed"))
	case report.Outcome == harness.Error:
		r.reject(RuntimeError, cmp.Or(message, r.Message, "the test ended with an error"))
	case r.verdict == Accepted:
		r.reject(RuntimeError, "the program exited before the test had run to its end")
	}
	return r, report, nil
}
