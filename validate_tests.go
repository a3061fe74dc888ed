package sandpit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/engine/judge"
	"github.com/sandpit/sandpit/internal/engine/judge/compare"
	"github.com/sandpit/sandpit/internal/lang"
	"github.com/sandpit/sandpit/internal/lang/harness"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/text"
)

// validateTests is validate for a TestRequest.
func (r *Runner) validateTests(q *TestRequest, job *engine.Job) (tests judge.Tests, err error) {
	if err := cmp.Or(checkTestSize(q), checkContradictions(q)); err != nil {
		return tests, err
	}
	if err := holdUploads(job, q.uploadIDs()); err != nil {
		return tests, err
	}
	job.Size += len(q.TestCode)
	if err := r.validate(&q.Request, q.TestCode, job); err != nil {
		return tests, err
	}
	if extra := harness.FrameworkTime(job.Program, q.TestCode); extra > 0 && job.CPULimit > 0 {
		job.CPULimit += extra
		job.Notes = append(job.Notes, fmt.Sprintf("each test got %v more CPU time, in which its framework loads", extra))
	}
	tests = judge.Tests{TestCode: q.TestCode != "", StopOnFailure: q.StopOnFailure}
	if tests.Rule, err = checkRule(q); err != nil {
		return tests, err
	}
	if tests.Checker, err = r.validateProgram("checker", q.Checker, q, job.Uploads); err != nil {
		return tests, err
	}
	if tests.Interactor, err = r.validateProgram("interactor", q.Interactor, q, job.Uploads); err != nil {
		return tests, err
	}
	cases := q.Cases
	if len(cases) == 0 {
		cases = []Case{{}}
	}
	files := newCaseFiles(q.Folder, job.Uploads, tests.Rule.Mode == compare.Exact)
	tests.Cases = make([]judge.Case, len(cases))
	for i, c := range cases {
		if tests.Cases[i], err = r.validateCase(c, q, job, files); err == nil {
			err = checkHelpersRoom(&tests, tests.Cases[i])
		}
		if err != nil && len(q.Cases) == 0 {
			return tests, err
		} else if err != nil {
			return tests, fmt.Errorf("cases[%d]: %w", i, err)
		}
		job.HasCalls = job.HasCalls || tests.Cases[i].Call != nil
	}
	job.Notes = append(job.Notes, files.notes()...)
	return tests, nil
}

// checkHelpersRoom refuses a case that does not fit the disk of a checker or an interactor, which get it as files.
func checkHelpersRoom(tests *judge.Tests, c judge.Case) error {
	size := c.Stdin.Size() + cmp.Or(c.Expected, &sandbox.Content{}).Size()
	for _, helper := range []*engine.Job{tests.Checker, tests.Interactor} {
		if helper == nil {
			continue
		}
		if err := helper.CheckRoom("the files that judge this case", helper.FilesSize()+size); err != nil {
			return err
		}
	}
	return nil
}

func checkTestSize(q *TestRequest) error {
	switch {
	case len(q.Cases) > engine.MaxCases:
		return engine.TooMany("cases", engine.MaxCases)
	case len(q.TestCode) > engine.MaxCodeBytes:
		return engine.Refuse(ErrTooLarge, "test_code is larger than %d MiB; pass data as files", engine.MaxCodeBytes>>20)
	}
	size := q.size() + len(q.TestCode)
	for _, p := range []*Program{q.Checker, q.Interactor} {
		if p != nil {
			size += len(p.Code) + filesSize(p.Files)
		}
	}
	for _, c := range q.Cases {
		if size += len(c.Stdin) + listSize(c.Args) + len(c.Call) + len(c.ExpectedResult); c.ExpectedStdout != nil {
			size += len(*c.ExpectedStdout)
		}
	}
	if size > engine.MaxRequestBytes {
		return engine.RequestTooLarge()
	}
	return nil
}

func checkContradictions(q *TestRequest) error {
	compares := q.Compare != "" && q.Compare != string(compare.Lines) || q.Tolerance != nil
	judged := q.Checker != nil || q.Interactor != nil
	problem := ""
	switch hasTests := q.TestCode != ""; {
	case q.Session != "":
		problem = "test cases run in fresh sandboxes, so they take no session"
	case !hasTests && len(q.Cases) == 0 && q.ExpectedFile == "" && q.ExpectedUpload == "":
		problem = "cases is required: a list of {stdin, expected_stdout} or {call, expected_result}; or give test_code"
	case hasTests && (len(q.Cases) > 0 || q.ExpectedFile != ""):
		problem = "test_code takes the place of cases and expected_file; give one or the other"
	case hasTests && q.ExpectedUpload != "":
		problem = "test_code takes the place of expected_upload; give one or the other"
	case hasTests && (judged || compares):
		problem = "test_code judges by its own assertions, so it takes no checker, interactor, compare or tolerance"
	case hasTests && hasParams(q.Params):
		problem = "test_code calls the program's functions itself, so it takes no params"
	case judged && compares:
		problem = "a checker or an interactor judges in place of compare and tolerance; give one or the other"
	default:
		return nil
	}
	return engine.Refuse(ErrInvalid, "%s", problem)
}

func checkRule(q *TestRequest) (compare.Rule, error) {
	rule := compare.Rule{Mode: compare.Mode(q.Compare), Tolerance: q.Tolerance}
	switch {
	case rule.Mode != "" && !slices.Contains(compare.Modes, rule.Mode):
		return rule, engine.Refuse(ErrInvalid, "compare is %.40q; use lines, exact, tokens or tokens_ignore_case", q.Compare)
	case q.Tolerance == nil:
		rule.Mode = cmp.Or(rule.Mode, compare.Lines)
	case *q.Tolerance < 0 || math.IsNaN(*q.Tolerance) || math.IsInf(*q.Tolerance, 0):
		return rule, engine.Refuse(ErrInvalid, "tolerance is %v; give a number from 0 up, such as 1e-6", *q.Tolerance)
	case rule.Mode == compare.Lines || rule.Mode == compare.Exact:
		return rule, engine.Refuse(ErrInvalid, "tolerance compares tokens, which contradicts compare %q; keep one", q.Compare)
	default:
		rule.Mode = cmp.Or(rule.Mode, compare.Tokens)
	}
	return rule, nil
}

// validateProgram returns the job of a checker or an interactor, or nil where there is none.
func (r *Runner) validateProgram(field string, p *Program, q *TestRequest, uploads engine.Uploads) (*engine.Job, error) {
	if p == nil {
		return nil, nil
	}
	request := Request{Language: p.Language, Code: p.Code, Files: p.Files, Folder: q.Folder}
	job := r.newJob(&request)
	job.Uploads = uploads
	if err := r.validate(&request, "", &job); err != nil {
		return nil, fmt.Errorf("%s: %w", field, err)
	}
	return &job, nil
}

func (r *Runner) validateCase(c Case, q *TestRequest, job *engine.Job, files *caseFiles) (valid judge.Case, err error) {
	if err := checkArgs(c.Args); err != nil {
		return valid, err
	}
	valid = judge.Case{Stdin: job.Stdin, Args: job.Args}
	if len(c.Args) > 0 {
		valid.Args = c.Args
	}
	if valid.Stdin, err = files.stdin(c, &q.Request, job.Stdin); err != nil {
		return valid, err
	}
	if valid.Expected, err = files.expected(c, q); err != nil {
		return valid, err
	}
	if c.Call != "" || c.ExpectedResult != "" {
		valid.Call, valid.ExpectedResult, err = checkCall(c, q, job, engine.Of(r).TakesParams(job.Language))
	}
	return valid, err
}

// checkCall returns the parts of a function case. Without a call or params, the function gets no arguments.
func checkCall(c Case, q *TestRequest, job *engine.Job, isCalled bool) (call, expected json.RawMessage, err error) {
	problem := ""
	switch {
	case !isCalled:
		problem = "call and expected_result work in Python, JavaScript and TypeScript, and not in " + job.Language.ID
	case job.Entry == lang.NoEntry:
		problem = "entry is none, so there is no function for call and expected_result"
	case c.Call != "" && hasParams(q.Params):
		problem = "call and params both give the entry function's arguments; keep one"
	case q.Checker != nil || q.Interactor != nil:
		problem = "a checker or an interactor judges what is printed, so its cases take no call or expected_result"
	}
	if problem != "" {
		return nil, nil, engine.Refuse(ErrInvalid, "%s", problem)
	}
	if !hasParams(q.Params) {
		if call, err = checkJSON("call", text.ViewBytes(cmp.Or(c.Call, "[]"))); err != nil {
			return nil, nil, err
		} else if call[0] != '[' {
			return nil, nil, engine.Refuse(ErrInvalid, `call must hold an array of the arguments, such as "[[1, 2], 3]"`)
		}
	}
	if c.ExpectedResult != "" {
		expected, err = checkJSON("expected_result", text.ViewBytes(c.ExpectedResult))
	}
	return call, expected, err
}
