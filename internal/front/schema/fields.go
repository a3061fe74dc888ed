package schema

import (
	"fmt"
	"slices"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/engine/judge/compare"
)

// DefaultMaxOutput is the max_output of an MCP call that gives none.
const DefaultMaxOutput = 10_000

// A scope says which requests have a field.
type scope int

const (
	runsAndTests scope = iota
	runsOnly
	testsOnly
	// outsideMCP is for runs and tests that a program sends.
	outsideMCP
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
	var modes []string
	for _, mode := range compare.Modes {
		modes = append(modes, string(mode))
	}
	return []requestField{
		{runsAndTests, Field("language", "string", "An id or alias, such as python, javascript, bash or cpp.")},
		{runsAndTests, Field("code", "string", fmt.Sprintf("The whole program, at most %d MiB.", engine.MaxCodeBytes>>20))},
		{runsAndTests, Field("stdin", "string", "Standard input. Without it the program reads end of input at once.")},
		{runsAndTests, fileName("stdin_file", "stdin")},
		{runsAndTests, uploadID("stdin_upload", "stdin")},
		{runsAndTests, Array("args", text, "Command-line arguments.")},
		{runsAndTests, openObject("params", "Python, JavaScript, TypeScript: call the program's handler or main function "+
			"with this object, and return its value as the result.")},
		{runsAndTests, Field("entry", "string", `Python, JavaScript, TypeScript: the function to call instead, such as `+
			`"solve" or "Solution.twoSum". "none" calls nothing.`)},
		{runsAndTests, Array("flags", text, `Options for the compiler, or else the interpreter, such as "-fsanitize=address".`)},
		{runsAndTests, Array("dependencies", text, `Packages to add to those inferred from imports, or to pin, such as `+
			`"pandas==2.2.3" or "lodash@4". A prefix (pypi: npm: go: cargo: maven: conda:) gives any language `+
			`that package's commands, as in "conda:ffmpeg". In bash the default is pypi:.`)},
		{runsAndTests, Array("files", file(), fmt.Sprintf("Files to put in the working folder first, at most %d. Source files "+
			"among them can be imported, or are compiled with the code.", engine.MaxFiles)).atMost(engine.MaxFiles)},
		{runsAndTests, Field("timeout_ms", "integer", fmt.Sprintf(
			"Run time in milliseconds, not counting installs and builds. Default %d, at most %d.",
			policy.Timeout.Milliseconds(), policy.MaxTimeout.Milliseconds()))},
		{runsAndTests, Field("cpu_limit_ms", "integer", "CPU time in milliseconds, of all processes. Default none.")},
		{runsAndTests, Field("memory_mb", "integer", fmt.Sprintf("Memory in MiB. Default and at most %d.", policy.Memory>>20))},
		{runsAndTests, Field("stack_mb", "integer", "The main thread's stack in MiB, within memory_mb.")},
		{runsAndTests, Field("max_output", "integer", fmt.Sprintf(
			"Characters of each stream, and of the result, to return inline. Default %d; a reply holds 500000 in all.",
			DefaultMaxOutput))},
		{runsAndTests, Field("wait_ms", "integer", "For a long job: reply after this many milliseconds, such as 30000, with "+
			"status running and an id for wait_run. The program goes on until timeout_ms.")},
		{outsideMCP, openObject(TagField, "")},
		{runsOnly, Field("session", "string", `"new" starts a session that keeps variables, files and background processes. `+
			"Afterwards pass the id that it returned. Leave it out for a single run.")},
		{testsOnly, Array("cases", testCase(), fmt.Sprintf("The cases, at most %d. Give these or test_code.",
			engine.MaxCases)).atMost(engine.MaxCases)},
		{testsOnly, Field("test_code", "string", "Tests that use the names in code, without importing it. Each test of the "+
			"language's usual kind, such as def test_x(), is a case, and bare assertions are one.")},
		{testsOnly, fileName("expected_file", "expected_stdout")},
		{testsOnly, uploadID("expected_upload", "expected_stdout")},
		{testsOnly, Choice("compare", modes, "How stdout is compared. Default lines, which ignores white space at the end of "+
			"lines and of the output. tokens ignores how words are spaced.")},
		{testsOnly, Field("tolerance", "number", "Numbers in stdout or a result may differ by this much, absolutely or "+
			"relatively, such as 1e-6. Implies tokens. Two integers must be equal.")},
		{testsOnly, program("checker", "Judges stdout in place of compare. Its arguments are the paths of the input, the "+
			"output and the expected output, as in testlib. Exit code 0 accepts and 1 rejects; what it prints is the reason.")},
		{testsOnly, program("interactor", "Its stdin and stdout are joined to the program's. Its arguments are the paths of "+
			"the case's stdin, an output file for any checker, and the expected output. Exit code 0 accepts and 1 rejects.")},
		{testsOnly, Field("stop_on_failure", "boolean", "Skip the cases after the first that fails. Default false.")},
	}
}

func file() Schema {
	return Object([]string{"path", "content"},
		Field("path", "string", "Relative to the working folder."),
		Field("content", "string", "The file's text, or its bytes in base64."),
		fileName("source", "content"), uploadID("upload", "content"),
		Choice("encoding", []string{"utf-8", "base64"}, "Default utf-8."),
		Field("executable", "boolean", "Set the execute permission. Default false."))
}

func testCase() Schema {
	call := jsonText("call", `JSON text: the array of arguments for the entry function, such as "[[2, 7], 9]".`)
	result := jsonText("expected_result", "JSON text: the value that the entry function must return.")
	result.meantBeside = call.Name
	return Object(nil,
		Field("stdin", "string", "Standard input for this case."),
		Array("args", Schema{Type: "string"}, "Command-line arguments for this case."),
		Field("expected_stdout", "string", "What the program must print. Empty demands no output. "+
			"A case that expects nothing passes on exit code 0."),
		fileName("stdin_file", "stdin"), fileName("expected_file", "expected_stdout"),
		uploadID("stdin_upload", "stdin"), uploadID("expected_upload", "expected_stdout"), call, result)
}

// program describes a checker or an interactor.
func program(name, description string) Property {
	program := Object([]string{"language", "code"},
		Field("language", "string", "Any language."),
		Field("code", "string", "The whole program."),
		Array("files", file(), "Its own files, such as testlib.h.").atMost(engine.MaxFiles))
	program.Description = description
	return Property{name, program}
}

// Request returns the schema of a sandpit.Request, for callers who cannot name the host's files.
func Request(policy sandpit.Policy) Schema { return request(policy, runsOnly).withoutFileNames() }

// TestRequest is Request for a sandpit.TestRequest.
func TestRequest(policy sandpit.Policy) Schema { return request(policy, testsOnly).withoutFileNames() }

// request has the fields that every request has, and those of these scopes.
func request(policy sandpit.Policy, scopes ...scope) Schema {
	s := Object([]string{"language", "code"})
	for _, field := range requestFields(policy) {
		if field.scope == runsAndTests || slices.Contains(scopes, field.scope) {
			s.Properties = append(s.Properties, field.Property)
		}
	}
	return s
}
