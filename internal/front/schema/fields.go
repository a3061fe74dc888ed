package schema

import (
	"fmt"
	"slices"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
)

// DefaultMaxOutput is the max_output of an MCP call that gives none.
const DefaultMaxOutput = 10_000

// A scope says which requests have a field.
type scope int

const (
	runsAndTests scope = iota
	runsOnly
	testsOnly
)

// A requestField describes the field of sandpit.Request or TestRequest that has its name as JSON tag.
type requestField struct {
	scope
	Property
}

// requestFields is the table of a request's fields. A test holds openapi.json to it.
// The descriptions are for models, and state defaults and bounds, since Codex drops those keywords.
func requestFields(policy sandpit.Policy) []requestField {
	text := Schema{Type: "string"}
	file := Object([]string{"path", "content"},
		Field("path", "string", "Relative to the working folder."),
		Field("content", "string", "The file's text, or its bytes in base64."),
		Choice("encoding", []string{"utf-8", "base64"}, "Default utf-8."),
		Field("executable", "boolean", "Set the execute permission. Default false."))
	testCase := Object(nil,
		Field("stdin", "string", "Standard input for this case."),
		Array("args", text, "Command-line arguments for this case."),
		Field("expected_stdout", "string", "What the program must print, ignoring white space at the end of lines and of the "+
			"output. Empty demands no output. Without it the case passes on exit code 0."))
	return []requestField{
		{runsAndTests, Field("language", "string", "An id or alias, such as python, javascript, bash or cpp.")},
		{runsAndTests, Field("code", "string", fmt.Sprintf("The whole program, at most %d MiB.", engine.MaxCodeBytes>>20))},
		{runsAndTests, Field("stdin", "string", "Standard input. Without it the program reads end of input at once.")},
		{runsAndTests, Array("args", text, "Command-line arguments.")},
		{runsAndTests, openObject("params", "Python, JavaScript, TypeScript: call the program's handler or main function "+
			"with this object, and return its value as the result.")},
		{runsAndTests, Array("dependencies", text, `Packages to add to those inferred from imports, or to pin, such as `+
			`"pandas==2.2.3" or "lodash@4". A prefix (pypi: npm: go: cargo: maven: conda:) gives any language `+
			`that package's commands, as in "conda:ffmpeg". In bash the default is pypi:.`)},
		{runsAndTests, Array("files", file, fmt.Sprintf("Files to put in the working folder first, at most %d. Source files "+
			"among them can be imported, or are compiled with the code.", engine.MaxFiles)).atMost(engine.MaxFiles)},
		{runsAndTests, Field("timeout_ms", "integer", fmt.Sprintf(
			"Run time in milliseconds, not counting installs and builds. Default %d, at most %d.",
			policy.Timeout.Milliseconds(), policy.MaxTimeout.Milliseconds()))},
		{runsAndTests, Field("memory_mb", "integer", fmt.Sprintf("Memory in MiB. Default and at most %d.", policy.Memory>>20))},
		{runsAndTests, Field("max_output", "integer", fmt.Sprintf(
			"Characters of each stream, and of the result, to return inline. Default %d; a reply holds 500000 in all.",
			DefaultMaxOutput))},
		{runsOnly, Field("session", "string", `"new" starts a session that keeps variables, files and background processes. `+
			"Afterwards pass the id that it returned. Leave it out for a single run.")},
		{testsOnly, Array("cases", testCase, fmt.Sprintf("The cases, at most %d.", engine.MaxCases)).atMost(engine.MaxCases)},
		{testsOnly, Field("stop_on_failure", "boolean", "Skip the cases after the first that fails. Default false.")},
	}
}

// Request returns the schema of a sandpit.Request.
func Request(policy sandpit.Policy) Schema {
	return Object([]string{"language", "code"}, properties(policy, runsOnly)...)
}

// TestRequest returns the schema of a sandpit.TestRequest.
func TestRequest(policy sandpit.Policy) Schema {
	return Object([]string{"language", "code", "cases"}, properties(policy, testsOnly)...)
}

// properties returns the fields that every request has, and those of these scopes.
func properties(policy sandpit.Policy, scopes ...scope) (list Properties) {
	for _, field := range requestFields(policy) {
		if field.scope == runsAndTests || slices.Contains(scopes, field.scope) {
			list = append(list, field.Property)
		}
	}
	return list
}
