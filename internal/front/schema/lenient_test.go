package schema

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
)

func TestArgumentsAreReadAsClientsSendThem(t *testing.T) {
	schema := Object([]string{"code"},
		Field("code", "string", ""), Field("stdin", "string", ""), Field("timeout", "integer", ""), Field("stop", "boolean", ""),
		Field("ratio", "number", ""), Field("any", "", ""), Property{"params", Schema{Type: "object", Open: true}},
		Array("args", Schema{Type: "string"}, ""),
		Array("files", Object([]string{"content"}, Field("content", "string", "")), ""))
	for _, test := range []struct{ arguments, want, ignored string }{
		{`{"code":"","stdin":null,"timeout":0,"args":"","params":"null","files":0,"stop":""}`, `{"code":""}`, ""},
		{`{"code":"x","timeout":"5000","stop":"true","args":"[\"a\", 2]","params":"{\"n\": 12345678901234567890}"}`,
			`{"code":"x","timeout":5000,"stop":true,"params":{"n":12345678901234567890},"args":["a","2"]}`, ""},
		{`{"code":"x","stdin":42,"timeout":1.5e3,"args":"1.10"}`, `{"code":"x","stdin":"42","timeout":1500,"args":["1.10"]}`, ""},
		{`{"code":"x","stdin":"null","any":0,"timeout":1e30}`, `{"code":"x","stdin":"null","timeout":9007199254740992,"any":0}`, ""},
		{`{"code":"x","any":"{}","files":["{\"content\":\"\"}"]}`, `{"code":"x","any":"{}","files":[{"content":""}]}`, ""},
		{`{"code":"x","wait_for_previous":true,"files":{"content":"a"},"mode":7}`, `{"code":"x","files":[{"content":"a"}]}`, "mode wait_for_previous"},
		{`{"code":"x","timeout":1.25,"ratio":"1.25"}`, `{"code":"x","timeout":2,"ratio":1.25}`, ""},
		{`"{\"code\":\"x\"}"`, `{"code":"x"}`, ""},

		{``, "the argument code is required", ""},
		{`{"snippet":"x"}`, "the argument code is required", "snippet"},
		{`{"source":"x"}`, `the arguments: unknown field "source"; did you mean "code"?`, ""},
		{`{"code":"x","files":{"content":"a","mode":7}}`, `files[0]: unknown field "mode"; the fields are content`, ""},
		{`{"code":"x","files":[{}]}`, "the argument files[0].content is required", ""},
		{`{"code":["x"]}`, `code must be a string, not ["x"]`, ""},
		{`{"code":"x","timeout":"5s"}`, `timeout must be a number, not "5s"`, ""},
		{`{"code":"x","args":"['a']"}`, `args must be an array, not "['a']"`, ""},
		{`{"code":"x","args":[null]}`, `args[0] must be a string, not null`, ""},
		{`{"code":"x","params":"n=1"}`, `params must be an object, not "n=1"`, ""},
		{`[1]`, `the arguments must be an object, not [1]`, ""},
	} {
		var target struct {
			Code    *string         `json:"code,omitempty"`
			Stdin   *string         `json:"stdin,omitempty"`
			Timeout *int64          `json:"timeout,omitempty"`
			Stop    *bool           `json:"stop,omitempty"`
			Ratio   *float64        `json:"ratio,omitempty"`
			Any     json.RawMessage `json:"any,omitempty"`
			Params  json.RawMessage `json:"params,omitempty"`
			Args    []string        `json:"args,omitzero"`
			Files   []struct {
				Content *string `json:"content,omitempty"`
			} `json:"files,omitzero"`
		}
		ignored, err := schema.DecodeLenient(json.RawMessage(test.arguments), &target)
		got, _ := json.Marshal(target)
		if err != nil {
			got = []byte(err.Error())
		}
		if string(got) != test.want || strings.Join(ignored, " ") != test.ignored {
			t.Errorf("%s\n got %s, ignoring %q\nwant %s, ignoring %q", test.arguments, got, ignored, test.want, test.ignored)
		}
	}
}

func TestAModelsTestRequestIsReadAsItWasMeant(t *testing.T) {
	schema := TestRequest(sandpit.Policy{})
	for arguments, want := range map[string]string{
		`"cases":[{"call":[12345678901234567890, "a\"b"],"expected_result":1.10}]`: `"cases":[{"call":"[12345678901234567890, \"a\\\"b\"]","expected_result":"1.10"}]`,
		`"cases":[{"call":"[]","expected_result":{"a":false}}]`:                    `"cases":[{"call":"[]","expected_result":"{\"a\":false}"}]`,
		`"cases":[{"call":[],"expected_result":null}]`:                             `"cases":[{"call":"[]","expected_result":"null"}]`,
		`"cases":[{"stdin":"1","call":null,"expected_result":null}]`:               `"cases":[{"stdin":"1"}]`,
		`"tolerance":0,"checker":{},"interactor":{"language":"","files":[]}`:       `"tolerance":0`,
		`"tolerance":"1e-6","checker":"{\"language\":\"c\",\"code\":\"y\"}"`:       `"tolerance":0.000001,"checker":{"language":"c","code":"y"}`,
	} {
		const start = `{"language":"py","code":"x",`
		var request sandpit.TestRequest
		_, err := schema.DecodeLenient(json.RawMessage(start+arguments+"}"), &request)
		if got, _ := json.Marshal(request); err != nil || string(got) != start+want+"}" {
			t.Errorf("%s\n got %s, %v", arguments, got, err)
		}
	}
}

// One that did would keep a whole request in memory for as long as a session has it.
func TestAShortArgumentDoesNotLieInTheRequest(t *testing.T) {
	schema, arguments := Request(sandpit.Policy{}), json.RawMessage(`{"language":"py","code":"x","flags":[12,"a"]}`)
	var request sandpit.Request
	_, err := schema.DecodeLenient(arguments, &request)
	if clear(arguments); err != nil || strings.Join(request.Flags, " ") != "12 a" {
		t.Errorf("got %q, %v", request.Flags, err)
	}
}
