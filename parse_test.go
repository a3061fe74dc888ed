package sandpit

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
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
		`{"test_cases": [{}]}`:                                           `did you mean "cases"?`,
		`{"stdni": "1"}`:                                                 `did you mean "stdin"?`,
		`{"expected_output": "1"}`:                                       `its "expected_stdout"`,
		`{"files": [{"path": "a", "contents": "1"}]}`:                    `files[0]: unknown field "contents"; did you mean "content"?`,
	} {
		if _, err := ParseTestRequest([]byte(text)); !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), phrase) {
			t.Errorf("%s: got %v, want %q", text, err, phrase)
		}
	}
	// A batch line without cases is read as a plain request.
	if _, err := ParseRequest([]byte(`{"test_cases": [{}]}`)); err == nil || !strings.Contains(err.Error(), `has "cases"`) {
		t.Errorf("got %v", err)
	}
}

func TestEveryFieldOfAFileAndOfACaseCanBeParsed(t *testing.T) {
	for list, item := range map[string]any{"files": File{}, "cases": Case{}} {
		var names []string
		for field := range reflect.TypeOf(item).Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			names = append(names, name)
		}
		if !slices.Equal(names, itemRules[list].fields) {
			t.Errorf("%s have %q, and parsing knows %q", list, names, itemRules[list].fields)
		}
	}
}
