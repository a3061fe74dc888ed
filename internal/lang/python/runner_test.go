// Package python_test runs the Python driver in the real sandbox, through the Runner.
package python_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
)

// example is a request and all that should come of it.
type example struct {
	name, code, params, stdin, entry string
	args, dependencies               []string
	files                            map[string]string
	echo                             bool
	timeoutMS                        int64

	// status defaults to ok.
	status         sandpit.Status
	exitCode       int
	stdout, result string
	// stderrHas are parts of stderr, which is otherwise empty.
	stderrHas []string
	made      []string
}

func (e example) request() sandpit.Request {
	request := sandpit.Request{
		Language: "python", Code: e.code, Stdin: e.stdin, Args: e.args, Dependencies: e.dependencies,
		Params: json.RawMessage(e.params), Entry: e.entry, TimeoutMS: e.timeoutMS,
	}
	for path, content := range e.files {
		request.Files = append(request.Files, sandpit.File{Path: path, Content: content})
	}
	return request
}

func (e example) run(t *testing.T, runner *sandpit.Runner, session string) *sandpit.Result {
	t.Helper()
	request := e.request()
	request.Session = session
	got, err := engine.With(runner, func(o *engine.Options) { o.Echo = e.echo }).Run(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	if e.status == "" {
		e.status = sandpit.StatusOK
	}
	if e.status == sandpit.StatusError && e.exitCode == 0 {
		e.exitCode = 1
	}
	if got.Status != e.status || e.exitCode != 0 && got.ExitCode != e.exitCode {
		t.Fatalf("%s\nended %s (%d): %s\n%s", e.code, got.Status, got.ExitCode, got.Error, got.Stderr)
	}
	if got.Stdout != e.stdout {
		t.Errorf("%s\nstdout = %.300q, want %.300q", e.code, got.Stdout, e.stdout)
	}
	if string(got.Result) != e.result {
		t.Errorf("%s\nresult = %.600s\nwant     %.600s", e.code, got.Result, e.result)
	}
	for _, part := range e.stderrHas {
		if !strings.Contains(got.Stderr, part) {
			t.Errorf("stderr lacks %q:\n%s", part, got.Stderr)
		}
	}
	if e.stderrHas == nil && got.Stderr != "" || strings.Contains(got.Stderr, "_sandpit") {
		t.Errorf("%s\nunexpected stderr:\n%s", e.code, got.Stderr)
	}
	var made []string
	for _, file := range got.Files {
		made = append(made, file.Path)
	}
	if slices.Sort(made); !slices.Equal(made, e.made) {
		t.Errorf("%s\nfiles = %q, want %q", e.code, made, e.made)
	}
	return got
}

func runEach(t *testing.T, runner *sandpit.Runner, examples []example) {
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) { e.run(t, runner, "") })
	}
}

// runInSession runs the examples as the cells of one session.
func runInSession(t *testing.T, runner *sandpit.Runner, cells []example) {
	t.Helper()
	session := "new"
	for _, cell := range cells {
		session = cell.run(t, runner, session).Session
	}
	if err := runner.CloseSession(t.Context(), session); err != nil {
		t.Error(err)
	}
}
