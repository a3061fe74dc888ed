package batch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/heap"
	"github.com/sandpit/sandpit/internal/front/schema"
	"github.com/sandpit/sandpit/internal/text/jsonscan"
)

// A record is one line of output. Users keep these files, so every later release
// must resume from what this one writes: a JSON object and a newline, in rising
// order of line, of which resuming reads these four fields and needs no other.
type record struct {
	Line   int            `json:"line"`
	Digest string         `json:"digest"`
	Status sandpit.Status `json:"status"`
	Retry  bool           `json:"retry"`

	text []byte
}

// unfinished says that the result tells of the host and not of the request.
func (r record) unfinished() bool { return r.Retry || r.Status == sandpit.StatusInternalError }

// recordStart is how every record begins.
const recordStart = `{"line":`

// heading is what a record has before the result's own fields.
type heading struct {
	Line   int             `json:"line"`
	Tag    json.RawMessage `json:"tag,omitempty"`
	Digest string          `json:"digest"`
}

// execute runs one line. Whatever goes wrong is in the record.
func execute(ctx context.Context, runner *sandpit.Runner, l line) record {
	head := heading{Line: l.number, Digest: l.digest()}
	request, err := parse(l.text, &head.Tag)
	if err == nil && request.Session != "" {
		err = errors.New("a batch has no sessions, as its lines run at the same time; leave out session")
	}
	switch {
	case err != nil:
		return runRecord(head, &sandpit.Result{Status: sandpit.StatusRefused, ExitCode: 125, Error: err.Error()})
	case request.test:
		result, _ := runner.RunTests(ctx, request.TestRequest) // the result tells of any error
		return newRecord(head, result.Status, result.Retry, struct {
			heading
			*sandpit.TestResult
		}{head, result})
	default:
		result, _ := runner.Run(ctx, request.Request) // the result tells of any error
		return runRecord(head, result)
	}
}

func runRecord(head heading, result *sandpit.Result) record {
	return newRecord(head, result.Status, result.Retry, struct {
		heading
		*sandpit.Result
	}{head, result})
}

func newRecord(head heading, status sandpit.Status, retry bool, fields any) record {
	text, err := marshal(fields)
	if err != nil {
		message := "write the result: " + err.Error()
		return runRecord(head, &sandpit.Result{Status: sandpit.StatusInternalError, ExitCode: 125, Error: message})
	}
	return record{head.Line, head.Digest, status, retry, text}
}

type request struct {
	sandpit.TestRequest
	test bool
}

// parse reads a line. It sets tag even when the rest is wrong.
func parse(text []byte, tag *json.RawMessage) (r request, err error) {
	if text == nil {
		return r, fmt.Errorf("the line is past the limit of %d MiB for one request", engine.MaxRequestBytes>>20)
	}
	heap.Expect(len(text))
	// The decoder would put U+FFFD in the program and say nothing.
	if !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return r, errors.New("the line is not UTF-8 text; save the file as UTF-8")
	}
	if err := jsonscan.CheckValues(text, jsonscan.InRequest); err != nil {
		return r, err
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(text, &fields); fields == nil {
		const rule = "each line must be one whole JSON object"
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return r, fmt.Errorf("%s: %w at byte %d", rule, syntax, syntax.Offset)
		}
		return r, errors.New(rule)
	}

	count := len(fields)
	*tag = fields["tag"]
	delete(fields, "tag")
	if schema.IsAbsent(fields["cases"]) {
		delete(fields, "cases")
	}
	// A table of mixed requests, saved by rows, gives every line every column.
	if stop := fields["stop_on_failure"]; schema.IsAbsent(stop) || string(stop) == "false" {
		delete(fields, "stop_on_failure")
	}
	if len(fields) != count {
		if text, err = marshal(fields); err != nil {
			return r, err
		}
		text = bytes.TrimSpace(text)
	}
	if _, r.test = fields["cases"]; r.test {
		r.TestRequest, err = schema.DecodeTestRequest(text)
	} else {
		r.Request, err = schema.DecodeRequest(text)
	}
	return r, err
}

// marshal gives one line of JSON with its newline.
func marshal(value any) ([]byte, error) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return buffer.Bytes(), err
}
