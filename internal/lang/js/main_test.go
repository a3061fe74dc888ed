package js_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// runner is shared, so that the tests also share warm sandboxes.
var runner *sandpit.Runner

func TestMain(m *testing.M) {
	var err error
	if runner, err = sandpit.New(sandpittest.Policy(sandpit.Policy{})); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	runner.Close()
	os.Exit(code)
}

// An example is a call and what must come of it.
type example struct {
	name string
	// language defaults to JavaScript.
	language, code, params, stdin, entry string
	args, dependencies                   []string
	files                                map[string]string
	timeoutMS                            int64

	// status defaults to ok, or to error when there is an exit code.
	status         sandpit.Status
	exit           int
	stdout, result string
	// stderr must hold each of these, and be empty when there are none.
	stderr []string
	// message is part of the result's error.
	message string
	// busy says that a note tells of work that goes on.
	busy bool
}

func (e example) request() sandpit.Request {
	request := sandpit.Request{
		Language: cmp.Or(e.language, "javascript"), Code: e.code, Stdin: e.stdin, Args: e.args,
		Dependencies: e.dependencies, Entry: e.entry, TimeoutMS: e.timeoutMS,
	}
	if e.params != "" {
		request.Params = json.RawMessage(e.params)
	}
	for path, content := range e.files {
		request.Files = append(request.Files, sandpit.File{Path: path, Content: content})
	}
	return request
}

type run func(context.Context, sandpit.Request) (*sandpit.Result, error)

func (e example) check(t *testing.T, ctx context.Context, run run) *sandpit.Result {
	t.Helper()
	got, err := run(ctx, e.request())
	if err != nil {
		t.Fatal(err)
	}
	status := sandpit.StatusOK
	if e.exit != 0 {
		status = sandpit.StatusError
	}
	status = cmp.Or(e.status, status)
	good := got.Status == status && got.ExitCode == e.exit && got.Stdout == e.stdout && string(got.Result) == e.result &&
		strings.Contains(got.Error, e.message) && (len(e.stderr) > 0 || got.Stderr == "") && len(got.Files) == 0
	good = good && strings.Contains(strings.Join(got.Notes, "\n"), "goes on in the background") == e.busy
	for _, part := range e.stderr {
		good = good && strings.Contains(got.Stderr, part)
	}
	if !good || strings.Contains(got.Stderr, "/js/") || strings.Contains(got.Stderr, "sandpit$") {
		t.Errorf("code:\n%.500s\nwant %s %d, stdout %.300q, result %.300s, stderr with %q, error with %q\n got %s %d, stdout %.300q, result %.300s, error %q, files %v, notes %q, stderr:\n%.2000s",
			e.code, status, e.exit, e.stdout, e.result, e.stderr, e.message,
			got.Status, got.ExitCode, got.Stdout, got.Result, got.Error, got.Files, got.Notes, got.Stderr)
	}
	return got
}

func checkAll(t *testing.T, examples []example) {
	t.Helper()
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) { e.check(t, t.Context(), runner.Run) })
	}
}
