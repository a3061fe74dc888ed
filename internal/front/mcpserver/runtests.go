package mcpserver

import (
	"context"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/engine/judge/compare"
	"github.com/sandpit/sandpit/internal/front/mcpserver/tool"
	"github.com/sandpit/sandpit/internal/front/schema"
)

const (
	// maxDetailed is how many cases a reply shows in full.
	maxDetailed = 10
	// maxNumbered is how many failures the text names by number.
	maxNumbered = 100
	// maxName bounds a test's name, which the program reports.
	maxName = 300
)

const runTestsDescription = `Build a program once and judge it on each case, in a fresh sandbox with its own limits. Give one of:
- cases with stdin and expected_stdout, for a program that reads and prints.
- entry, and cases with call and expected_result, for a function (Python, JavaScript, TypeScript).
- test_code, for assertions or test functions.
Returns how many passed, and each failure's verdict and first difference. checker_error is no fault of the program.
For a project's own suite, such as pytest, jest or go test, use run_code instead.`

// testReply is a TestResult that stays short however many cases there are.
type testReply struct {
	sandpit.TestResult
	// Cases are all the cases when there are few, else the first failures.
	Cases []numberedCase `json:"cases"`
	// FailedCases has the number of every failure.
	FailedCases []int `json:"failed_cases,omitempty"`
}

type numberedCase struct {
	// Case counts from 1.
	Case int `json:"case"`
	sandpit.CaseResult
}

func (s *service) runTestsTool() tool.Tool[sandpit.TestRequest] {
	input := schema.TestRequest(s.policy)
	input.Misplaced["session"] = "test cases run in fresh sandboxes, so they take no session"
	for _, name := range []string{"expected_stdout", "expected_result", "call"} {
		input.Misplaced[name] = "give each of the cases its " + name
	}
	return tool.Tool[sandpit.TestRequest]{
		Name: "run_tests", Title: "Run a program on test cases",
		Description: runTestsDescription,
		Input:       input,
		Annotations: tool.RunAnnotations(s.policy),
		Meta:        mcp.Meta{maxResultSize: maxHalf},
		Call:        s.runTests,
		Refuse: func(message string, notes []string) *mcp.CallToolResult {
			return testsReply(&sandpit.TestResult{Status: sandpit.StatusRefused, Error: message, Notes: notes}, nil, maxHalf)
		},
	}
}

func (s *service) runTests(ctx context.Context, request *sandpit.TestRequest, notes []string) *mcp.CallToolResult {
	room := clientOf(ctx).halfRoom(request.MaxOutput > schema.DefaultMaxOutput)
	// A reply shows few of the cases, so the rest should not take all the memory that they may.
	request.MaxOutput = min(inlineLimit(request.MaxOutput), engine.MaxOutputBytes/max(len(request.Cases), 1))
	dropFilledInTolerance(request)
	// The result's status and error say all that the error does.
	result, _ := s.runnerFor(ctx).RunTests(ctx, *request)
	result.Notes = append(result.Notes, notes...)
	return testsReply(result, request, room)
}

// dropFilledInTolerance drops a tolerance of 0 where no tolerance has a place. Some models fill in every argument.
func dropFilledInTolerance(q *sandpit.TestRequest) {
	comparesText := q.Compare == string(compare.Lines) || q.Compare == string(compare.Exact)
	if q.Tolerance != nil && *q.Tolerance == 0 && (comparesText || !comparesItself(q)) {
		q.Tolerance = nil
	}
}

// comparesItself reports whether Sandpit judges the cases, and no program of the caller's.
func comparesItself(q *sandpit.TestRequest) bool {
	return q.TestCode == "" && q.Checker == nil && q.Interactor == nil
}

// testsReply fits each half in room bytes. For wait_run, the request has no code or cases.
func testsReply(result *sandpit.TestResult, request *sandpit.TestRequest, room int) *mcp.CallToolResult {
	short := testReply{TestResult: *result, Cases: []numberedCase{}}
	short.Error, short.Stderr = tool.Cut(short.Error, maxLine), tool.Cut(short.Stderr, min(room/2, tool.MaxReply/16))
	if result.Status == sandpit.StatusRunning {
		short.Notes = append(short.Notes, runningAdvice)
	}
	for i, c := range result.Cases {
		if !c.Passed {
			short.FailedCases = append(short.FailedCases, i+1)
		}
		if len(short.Cases) < maxDetailed && (!c.Passed || len(result.Cases) <= maxDetailed) {
			c.Name = tool.Cut(c.Name, maxName)
			short.Cases = append(short.Cases, numberedCase{i + 1, c})
			room -= tool.Size(c.Name)
		}
	}
	room -= fixedSize + tool.Size(short.Error+short.Stderr) + fitLines(short.Notes) + len("1000,")*len(short.FailedCases)
	isCut := false
	for i := range short.Cases {
		// The cases share what one run may return, and each keeps enough to be of use.
		c := &short.Cases[i].Result
		share := max(4*request.MaxOutput/len(short.Cases), 4<<10) + tool.Size(c.Error)
		fit(c, min(share, min(room, tool.MaxReply/3)/len(short.Cases)))
		isCut = isCut || c.Truncated
	}
	if isCut {
		short.Notes = append(short.Notes, "output was cut, and a case's is not kept; "+
			"for all of it, call run_code with that case's input, then read_file")
	}
	if len(short.Cases) < len(result.Cases) {
		note := fmt.Sprintf("with more than %d cases, only failures are shown, and at most %[1]d", maxDetailed)
		short.Notes = append(short.Notes, note)
	}
	text := short.text(request)
	for i := range short.Cases {
		short.Cases[i].Result = withAllDigits(short.Cases[i].Result)
	}
	if short.Retry {
		short.Notes = append(short.Notes, retryAdvice)
	}
	return reply(short.Status, text, short)
}

func (r *testReply) text(request *sandpit.TestRequest) string {
	var p page
	if status, ran := string(r.Status), r.Passed+r.Failed; ran == 0 {
		p.fact("status", status)
	} else if r.NotRun > 0 {
		p.fact("status", fmt.Sprintf("%s (%d passed, %d failed, %d not run)", status, r.Passed, r.Failed, r.NotRun))
	} else {
		p.fact("status", fmt.Sprintf("%s (%d passed, %d failed)", status, r.Passed, r.Failed))
	}
	if r.Status == sandpit.StatusRunning {
		p.fact("id", r.ID)
	}
	p.fact("verdict", string(r.Verdict))
	p.fact("error", r.Error)
	if r.Retry {
		p.fact("retry", retryAdvice)
	}
	numbers := strings.Trim(fmt.Sprint(r.FailedCases[:min(len(r.FailedCases), maxNumbered)]), "[]")
	if len(r.FailedCases) > maxNumbered {
		numbers += " and more"
	}
	p.fact("failed cases, counting from 1", numbers)
	p.fact("installed", strings.Join(r.Installed, ", "))
	p.notes(r.Notes)
	p.section("stderr", r.Stderr)
	for _, c := range r.Cases {
		inFull := !c.Passed || c.Name == "" && isRunForOutput(request, c.Case-1)
		if !inFull && c.Name == "" {
			continue
		}
		outcome := "failed"
		if c.Passed {
			outcome = "passed"
		}
		p.endLine()
		fmt.Fprintf(&p, "=== case %d %s ===", c.Case, outcome)
		if p.fact("name", printable(c.Name)); !inFull {
			continue
		}
		p.fact("verdict", string(c.Verdict))
		p.fact("status", statusLine(&c.Result))
		p.fact("error", c.Error)
		if c.Retry {
			p.fact("retry", "the host had a hand in this case")
		}
		p.notes(c.Notes)
		p.output(&c.Result)
	}
	return p.String()
}

// isRunForOutput reports whether a case has nothing to compare.
func isRunForOutput(q *sandpit.TestRequest, index int) bool {
	// wait_run has no request, so there any case may be.
	return comparesItself(q) && (q.Cases == nil || q.Cases[index].ExpectedStdout == nil && q.Cases[index].ExpectedResult == "")
}
