package harness

import "strings"

// The host and a harness talk through two files in the working folder. Each run is in a fresh sandbox.
//
// RequestFile holds a random token on its first line, and on its second the name of the test to run. The harness
// reads and deletes it before any of the solution runs. Once the test has ended it writes ReportFile:
//
//	TOKEN
//	OUTCOME
//	test NAME      for each test, in the first run only
//	               an empty line and a message, where there is one
//	MESSAGE
//
// The first run is given no name. It loads the code, runs the bare assertions and lists the tests.
// A solution that exits early or prints a verdict leaves no report with the token, and so fails.
const (
	RequestFile = ".sandpit-test"
	ReportFile  = ".sandpit-test-report"
)

// An Outcome is how a test ended.
type Outcome string

// Failed is an assertion, and Error any other exception. Loaded is a first run that had no bare assertions.
const (
	Passed Outcome = "passed"
	Failed Outcome = "failed"
	Error  Outcome = "error"
	Loaded Outcome = "loaded"
)

// A Report is what a harness wrote.
type Report struct {
	Outcome Outcome
	Tests   []string
	Message string
}

// Request returns the text of RequestFile.
func Request(token, test string) string { return token + "\n" + test + "\n" }

// ParseReport returns the zero Report for a text that does not start with the token.
func ParseReport(text, token string) (report Report) {
	rest, found := strings.CutPrefix(text, token+"\n")
	if !found {
		return report
	}
	head, message, _ := strings.Cut(rest, "\n\n")
	outcome, tests, _ := strings.Cut(head, "\n")
	report.Outcome, report.Message = Outcome(outcome), strings.TrimSpace(message)
	for line := range strings.SplitSeq(tests, "\n") {
		if name, found := strings.CutPrefix(line, "test "); found && name != "" {
			report.Tests = append(report.Tests, name)
		}
	}
	return report
}
