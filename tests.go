package sandpit

import (
	"encoding/json"

	"github.com/sandpit/sandpit/internal/engine/judge"
)

// TestRequest is one program and how to judge it. Its Request has no
// session, and its Stdin, StdinFile, StdinUpload and Args serve cases that give none.
type TestRequest struct {
	Request
	Cases []Case `json:"cases,omitempty"`
	// TestCode is tests that use Code's names, in place of Cases. Each test is a case, and bare assertions are one.
	TestCode string `json:"test_code,omitempty"`
	// ExpectedFile serves cases that expect no output of their own. Without Cases it makes the request one case.
	ExpectedFile string `json:"expected_file,omitempty"`
	// ExpectedUpload is ExpectedFile for the id of an upload.
	ExpectedUpload string `json:"expected_upload,omitempty"`
	// Compare is "lines" (the default), "exact", "tokens" or "tokens_ignore_case".
	Compare string `json:"compare,omitempty"`
	// Tolerance is how much numbers may differ, absolutely or relatively. It implies "tokens", and holds for results too.
	Tolerance *float64 `json:"tolerance,omitempty"`
	// Checker judges each output, given the paths of the input, the output and the expected output.
	// Exit code 0 accepts, 1, 2, 4 and 8 reject, and any other is a checker_error.
	Checker *Program `json:"checker,omitempty"`
	// Interactor has its stdin and stdout joined to the program's. Its arguments and exit codes are a
	// checker's, except that it writes the output file, which a Checker then gets.
	Interactor *Program `json:"interactor,omitempty"`
	// StopOnFailure leaves out the cases after the first that fails.
	StopOnFailure bool `json:"stop_on_failure,omitempty"`
}

// Program is a checker or an interactor. It runs in a sandbox of its own, with the policy's limits.
type Program struct {
	Language string `json:"language"`
	Code     string `json:"code"`
	Files    []File `json:"files,omitempty"`
}

// Case is one run of a program under test. One that expects nothing passes on exit code 0.
type Case struct {
	Stdin string   `json:"stdin,omitempty"`
	Args  []string `json:"args,omitempty"`
	// ExpectedStdout is compared as the TestRequest says.
	ExpectedStdout *string `json:"expected_stdout,omitempty"`
	// StdinFile and ExpectedFile name files in the Request's Folder, in place of Stdin and ExpectedStdout.
	StdinFile    string `json:"stdin_file,omitempty"`
	ExpectedFile string `json:"expected_file,omitempty"`
	// StdinUpload and ExpectedUpload are ids of uploads, in the same places.
	StdinUpload    string `json:"stdin_upload,omitempty"`
	ExpectedUpload string `json:"expected_upload,omitempty"`
	// Call is the entry function's arguments as a JSON array, and ExpectedResult the JSON value that it must return.
	Call           string `json:"call,omitempty"`
	ExpectedResult string `json:"expected_result,omitempty"`
}

// Verdict says how a case went.
type Verdict string

// VerdictCheckerError is a fault of the checker or the interactor, and says nothing of the program.
const (
	VerdictAccepted     = Verdict(judge.Accepted)
	VerdictWrongAnswer  = Verdict(judge.WrongAnswer)
	VerdictTimeLimit    = Verdict(judge.TimeLimit)
	VerdictMemoryLimit  = Verdict(judge.MemoryLimit)
	VerdictOutputLimit  = Verdict(judge.OutputLimit)
	VerdictRuntimeError = Verdict(judge.RuntimeError)
	VerdictCheckerError = Verdict(judge.CheckerError)
)

// TestResult is what came of a TestRequest.
type TestResult struct {
	// Status is ok when every case passed and error when one failed. Any other
	// status says why no case ran, and Error and Stderr explain it.
	Status Status `json:"status"`
	// Verdict is checker_error if any case has that, and otherwise the first failure's. It is empty where no case ran.
	Verdict Verdict `json:"verdict,omitempty"`
	Error   string  `json:"error,omitempty"`
	// Retry is as in a Result. It is set when any case has it.
	Retry     bool     `json:"retry,omitempty"`
	Stderr    string   `json:"stderr,omitempty"`
	Notes     []string `json:"notes,omitempty"`
	Installed []string `json:"installed,omitempty"`
	// ID names the tests to WaitRun. Only a request with WaitMS is sure to get one.
	ID string `json:"id,omitempty"`
	// Tag is the request's.
	Tag    json.RawMessage `json:"tag,omitempty"`
	Passed int             `json:"passed"`
	Failed int             `json:"failed"`
	// NotRun counts the cases that StopOnFailure left out.
	NotRun int `json:"not_run,omitempty"`
	// Cases are in the request's order.
	Cases []CaseResult `json:"cases"`
}

// CaseResult is the run of one Case. For wrong output, Error shows the first difference.
type CaseResult struct {
	Result
	Passed  bool    `json:"passed"`
	Verdict Verdict `json:"verdict"`
	// Name is set for the tests of TestCode.
	Name string `json:"name,omitempty"`
}

func testResultOf(o *judge.Outcome, tag json.RawMessage) *TestResult {
	result := &TestResult{
		Status: Status(o.Status), Verdict: Verdict(o.Overall), Error: o.Message, Retry: o.Retry, Stderr: o.Stderr,
		Notes: o.Notes, Installed: o.Installed, Passed: o.Passed, Failed: o.Failed, Cases: make([]CaseResult, len(o.Cases)),
		Tag: tag, NotRun: o.NotRun,
	}
	for i, c := range o.Cases {
		result.Cases[i] = CaseResult{resultOf(c.Run), c.Verdict == judge.Accepted, Verdict(c.Verdict), c.Name}
	}
	return result
}
