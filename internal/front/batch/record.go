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
	"github.com/sandpit/sandpit/internal/front/schema"
	"github.com/sandpit/sandpit/internal/text/jsonscan"
)

// A record is one line of output. Users keep these files, so every later release
// must resume from what this one writes: a JSON object and a newline, in rising
// order of line, of which resuming reads these fields and needs no other.
type record struct {
	Line   int            `json:"line"`
	Digest string         `json:"digest"`
	Status sandpit.Status `json:"status"`
	Retry  bool           `json:"retry"`
	// Only a line that names files has a FilesDigest, and only a test a Verdict.
	FilesDigest string          `json:"files_digest"`
	Verdict     sandpit.Verdict `json:"verdict"`

	text []byte
}

// unfinished says that the result tells of the host and not of the request.
func (r record) unfinished() bool { return r.Retry || r.Status == sandpit.StatusInternalError }

// recordStart is how every record begins.
const recordStart = `{"line":`

// heading is what a record has before the result's own fields.
type heading struct {
	Line        int             `json:"line"`
	Tag         json.RawMessage `json:"tag,omitempty"`
	Digest      string          `json:"digest"`
	FilesDigest string          `json:"files_digest,omitempty"`
}

// execute runs one line. Whatever goes wrong is in the record.
func (p *pipeline) execute(ctx context.Context, l line) record {
	head := heading{Line: l.number, Digest: l.digest()}
	var refusal engine.Event
	if engine.Of(p.runner).Audits() {
		refusal = schema.Refused("batch", l.text)
	}
	request, err := parse(l.text, &head.Tag)
	if err == nil && request.Session != "" {
		err = errors.New("a batch has no sessions, as its lines run at the same time; leave out session")
	}
	if err == nil {
		// The files are read for this first, so that a change during the run shows in the next --resume.
		head.FilesDigest, _ = p.folder.digest(&request.TestRequest) // The Runner says why one is unreadable.
	}
	if request.Tag = head.Tag; p.folder != nil {
		request.Folder = p.folder
	}
	switch {
	case err != nil:
		refusal.Reason = "invalid"
		engine.Of(p.runner).Record(refusal)
		return runRecord(head, &sandpit.Result{Status: sandpit.StatusRefused, ExitCode: 125, Error: err.Error()})
	case request.test:
		result, _ := p.runner.RunTests(ctx, request.TestRequest) // the result tells of any error
		r := newRecord(head, result.Status, result.Retry, struct {
			heading
			testFields
		}{head, testFields{result}})
		r.Verdict = result.Verdict
		return r
	default:
		result, _ := p.runner.Run(ctx, request.Request) // the result tells of any error
		return runRecord(head, result)
	}
}

func runRecord(head heading, result *sandpit.Result) record {
	return newRecord(head, result.Status, result.Retry, struct {
		heading
		runFields
	}{head, runFields{result}})
}

// These put a result's tag one level deeper than the heading's, so that JSON has only the latter.
type (
	runFields  struct{ *sandpit.Result }
	testFields struct{ *sandpit.TestResult }
)

func newRecord(head heading, status sandpit.Status, retry bool, fields any) record {
	text, err := marshal(fields)
	if err != nil {
		message := "write the result: " + err.Error()
		return runRecord(head, &sandpit.Result{Status: sandpit.StatusInternalError, ExitCode: 125, Error: message})
	}
	return record{Line: head.Line, Status: status, Retry: retry, text: text}
}

type request struct {
	sandpit.TestRequest
	test bool
}

// parse reads a line, and uses up its text. It sets tag even when the rest is wrong.
func parse(text []byte, tag *json.RawMessage) (r request, err error) {
	if text == nil {
		return r, fmt.Errorf("the line is past the limit of %d MiB for one request", engine.MaxRequestBytes>>20)
	}
	// The decoder would put U+FFFD in the program and say nothing.
	if !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return r, errors.New("the line is not UTF-8 text; save the file as UTF-8")
	}
	if err := jsonscan.CheckValues(text, jsonscan.InRequest); err != nil {
		return r, err
	}
	const rule = "each line must be one whole JSON object"
	if syntax, ok := errors.AsType[*json.SyntaxError](jsonscan.CheckSyntax(text)); ok {
		return r, fmt.Errorf("%s: %w at byte %d", rule, syntax, syntax.Offset)
	} else if text[0] != '{' {
		return r, errors.New(rule)
	}
	for name, value := range jsonscan.EachMember(text) {
		if name == schema.TagField {
			*tag = value
		}
	}
	r.TestRequest, r.test, err = schema.DecodeLine(text)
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
