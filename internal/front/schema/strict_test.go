package schema

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
)

func TestParsingLosesNoKeyAndNamesTheRightOne(t *testing.T) {
	for text, phrase := range map[string]string{
		`{"cases": [{}, {"expected_output": "1"}]}`:                      `cases[1]: unknown field "expected_output"; did you mean "expected_stdout"?`,
		`{"cases": [{"input": "1"}]}`:                                    `did you mean "stdin"?`,
		`{"cases": [{"points": 1}]}`:                                     `the fields are stdin, args, expected_stdout`,
		`{"cases": [{"expected_stdout": "1", "Expected_Stdout": null}]}`: `did you mean "expected_stdout"?`,
		`{"cases": [{"expected_stdout": "1", "expected_stdout": null}]}`: `cases[0]: "expected_stdout" is given twice`,
		`{"cases": [{"stdin": "1"}], "c\u0061ses": [{}]}`:                `"cases" is given twice`,
		`{"cases": [null]}`:                                              `cases[0] cannot be null`,
		`{"cases": [{"args": ["a", null]}]}`:                             `cases[0]: args[1] cannot be null`,
		`{"cases": [{"expected_stdout": 1}]}`:                            `it must be a string`,
		`{"cases": "[{}]"}`:                                              `it must be an array`,
		`{"cases": [{"call": [1, "a"]}]}`:                                `cases[0]: call must be a string that holds JSON, as json.dumps or JSON.stringify makes: write [1, "a"] as "[1, \"a\"]"`,
		`{"cases": [{"call": "[]", "expected_result": null}]}`:           `write null as "null"`,
		`{"cases": [{"expected_return": "1"}]}`:                          `did you mean "expected_result"?`,
		`{"cases": [{"call": "[]", "expected_result": ""}]}`:             `expected_result is empty`,
		`{"call": "[]"}`:                                                 `its "call"`,
		`{"tolerance": "1e-6"}`:                                          `it must be a number`,
		`{"checker": "exit 0"}`:                                          `it must be an object`,
		`{"checker": {"lang": "c"}}`:                                     `checker: unknown field "lang"; did you mean "language"?`,
		`{"interactor": {"files": [{"source": "a"}]}}`:                   `source works only in a file for sandpit batch`,
		`{"expected_file": "a"}`:                                         `expected_file works only in a file for sandpit batch`,
		`{"test_cases": [{}]}`:                                           `did you mean "cases"?`,
		`{"stdni": "1"}`:                                                 `did you mean "stdin"?`,
		`{"expected_output": "1"}`:                                       `its "expected_stdout"`,
		`{"files": [{"path": "a", "contents": "1"}]}`:                    `files[0]: unknown field "contents"; did you mean "content"?`,
	} {
		if _, err := DecodeTestRequest([]byte(text)); !errors.Is(err, sandpit.ErrInvalid) || !strings.Contains(err.Error(), phrase) {
			t.Errorf("%s: got %v, want %q", text, err, phrase)
		}
	}
	if _, err := DecodeRequest([]byte(`{"test_cases": [{}]}`)); err == nil || !strings.Contains(err.Error(), `has "cases"`) {
		t.Errorf("got %v", err)
	}
}

func TestParsingIsStrict(t *testing.T) {
	for text, phrase := range map[string]string{
		``:                           "not valid JSON",
		`{} {}`:                      "not valid JSON",
		"{\"code\": \"caf\xe9\"}":    "UTF-8",
		`[]`:                         "JSON object",
		`null`:                       "JSON object",
		`{"Code": "x"}`:              `unknown field "Code"`,
		`{"cases": []}`:              `unknown field "cases"`,
		`{"files": [{"name": "a"}]}`: `unknown field "name"`,
		`{"files": [{"path": 1}]}`:   "files.path cannot be a JSON number; it must be a string",
		`{"timeout_ms": "5"}`:        "timeout_ms cannot be a JSON string; it must be an integer",
		`{"args": "a b"}`:            "it must be an array",
		`{"params":` + strings.Repeat("[", 100000):             "nested",
		`{"files": [` + strings.Repeat("{},", 100000) + `{}]}`: "1000 files",
		strings.Repeat(" ", engine.MaxRequestBytes+1):          "32 MiB",
	} {
		if _, err := DecodeRequest([]byte(text)); !errors.As(err, new(*engine.Refusal)) || !strings.Contains(err.Error(), phrase) {
			t.Errorf("%.40q: got %v, want %q", text, err, phrase)
		}
	}
}

func TestEmptyValuesAreAbsentOnlyAtTheTop(t *testing.T) {
	brackets := strings.Repeat(`[`, 1000)
	got, err := DecodeTestRequest([]byte("\ufeff" + `{"language": "py", "code": "\"` + brackets + `", "args": "", "params": 0, "stdin": null,
		"timeout_ms": "", "session": 0, "files": [{"path": "a", "content": ""}], "cases": [{"expected_stdout": ""}, {}]}` + "\r\n"))
	want := sandpit.TestRequest{Request: sandpit.Request{Language: "py", Code: `"` + brackets, Files: []sandpit.File{{Path: "a"}}}, Cases: []sandpit.Case{{ExpectedStdout: new("")}, {}}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, error %v", got, err)
	}
}

func TestWholeNumbersMayBeWrittenAsFloats(t *testing.T) {
	got, err := DecodeRequest([]byte(`{"timeout_ms": 1500.0, "memory_mb": 1e2, "max_output": 0.0, "params": 2.0}`))
	if err != nil || got.TimeoutMS != 1500 || got.MemoryMB != 100 || got.MaxOutput != 0 || string(got.Params) != "2.0" {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := DecodeRequest([]byte(`{"timeout_ms": 1.5}`)); !errors.Is(err, sandpit.ErrInvalid) {
		t.Errorf("a fraction: got %v", err)
	}
}

func TestALineIsATestIfItSetsAFieldOfTests(t *testing.T) {
	for text, want := range map[string]bool{
		`{"stdin_file": "a", "entry": "f", "files": [{"path": "a", "source": "b"}]}`:                     false,
		`{"cases": null, "test_code": "", "tolerance": null, "checker": null, "stop_on_failure": false}`: false,
		`{"cases": [{"stdin": "1", "call": null, "expected_result": null}]}`:                             true,
		`{"test_code": "assert f()"}`:       true,
		`{"expected_file": "a"}`:            true,
		`{"tolerance": 0.0}`:                true,
		`{"interactor": {"language": "c"}}`: true,
	} {
		if _, isTest, err := DecodeLine([]byte(text)); err != nil || isTest != want {
			t.Errorf("%s: got %v, %v", text, isTest, err)
		}
	}
}
