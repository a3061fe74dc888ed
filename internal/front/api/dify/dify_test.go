package dify

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/apitest"
)

type fields = map[string]any

const (
	key     = "X-Api-Key: " + apitest.FirstToken
	runPath = "/v1/sandbox/run"
)

type reply struct {
	Code    int
	Message string
	Data    struct {
		runData
		Dependencies []dependency
	}
}

func send(t *testing.T, server *apitest.Server, method, path string, body any, headers ...string) (got reply) {
	t.Helper()
	response := server.Do(t, method, path, body, append(headers, key)...)
	if response.Decode(t, &got); response.Status != http.StatusOK {
		t.Fatalf("%d %s", response.Status, response.Body)
	}
	return got
}

// execute sends what Dify does.
func execute(t *testing.T, server *apitest.Server, language, preload, code string) reply {
	t.Helper()
	return send(t, server, http.MethodPost, runPath,
		fields{"language": language, "code": code, "preload": preload, "enable_network": true})
}

// script follows a node's code with lines like Dify's, which decode the inputs, call main and print its value.
func script(language, code, inputs string) string {
	const call = "%s\nimport base64, json\nvalue = main(**json.loads(base64.b64decode('%s')))\nprint(f'<<RESULT>>{value}<<RESULT>>')\n"
	format := call
	if language == node {
		format = "%s\nvar value = main(JSON.parse(Buffer.from('%s', 'base64')))\nconsole.log(`<<RESULT>>${value}<<RESULT>>`)\n"
	}
	return fmt.Sprintf(format, code, base64.StdEncoding.EncodeToString([]byte(inputs)))
}

func TestANodesScriptRunsOnceAndItsLogIsNoError(t *testing.T) {
	server := apitest.Start(t, New(), sandpit.Policy{})
	large := `{"text": "` + strings.Repeat("é", 2<<20) + `"}`
	for language, code := range map[string]string{
		python: "import sys\ndef handler(p): print('called')\ndef main(text):\n  print('log', file=sys.stderr)\n  return len(text)",
		node:   "function handler() { console.log('called') }\nfunction main({text}) { console.error('log'); return text.length }",
	} {
		for inputs, length := range map[string]int{`{"text": "né"}`: 2, large: 2 << 20} {
			got := execute(t, server, language, "", script(language, code, inputs))
			want := runData{Stdout: fmt.Sprintf("<<RESULT>>%d<<RESULT>>\n", length), Stderr: "log\n"}
			if got.Code != 0 || got.Message != "success" || got.Data.runData != want {
				t.Errorf("%s with %d characters: %+v", language, length, got)
			}
		}
	}
}

func TestATemplateGetsJinja2(t *testing.T) {
	const preload = "import jinja2\nif __name__ == '__main__':\n  jinja2.Template('{{ a }}').render(a=1)\n"
	const code = "def main(**inputs):\n  import jinja2\n  return jinja2.Template('Hi {{ name|upper }}').render(**inputs)"
	server := apitest.Start(t, New(), sandpit.Policy{})
	for _, preload := range []string{preload, "pass", ""} {
		got := execute(t, server, python, preload, script(python, code, `{"name": "ada"}`))
		if got.Data.runData != (runData{Stdout: "<<RESULT>>Hi ADA<<RESULT>>\n"}) {
			t.Errorf("after %q: %+v", preload, got)
		}
	}
}

func TestThePreloadRunsFirstAndTheCodeKeepsItsLines(t *testing.T) {
	server := apitest.Start(t, New(), sandpit.Policy{})
	for _, c := range []struct{ language, preload, code, place string }{
		{python, "a = 1\nb = 2", "from __future__ import annotations\nprint(a + b)\n1 / 0", `dify_code.py", line 3`},
		{node, "const a = 1\nconst b = 2 // two", "console.log(a + b)\n\nnull.x", "dify_code.js:3"},
	} {
		got := execute(t, server, c.language, c.preload, c.code)
		if got.Data.Stdout != "3\n" || !strings.Contains(got.Data.Error, c.place) {
			t.Errorf("%s: %+v", c.language, got)
		}
	}
}

func TestAProgramsFailureIsInTheData(t *testing.T) {
	server := apitest.Start(t, New(), sandpit.Policy{})
	for code, want := range map[string]string{
		"raise ValueError('boom')": "ValueError: boom",
		"def (":                    "SyntaxError",
		"raise SystemExit(3)":      "exited with code 3",
	} {
		got := execute(t, server, python, "", code)
		if got.Code != 0 || got.Data.ExitCode == 0 || strings.Count(got.Data.Error, want) != 1 {
			t.Errorf("%s: %+v", code, got)
		}
	}
	if got := execute(t, server, python, "", "raise SystemExit('bye')"); got.Data.Error != "process exited with code 1\nbye\n" {
		t.Errorf("the whole error: %+v", got)
	}
	got := execute(t, apitest.Start(t, New(), sandpit.Policy{Timeout: 200 * time.Millisecond}), python, "", "while 1: pass")
	if got.Data.ExitCode != -1 || !strings.HasPrefix(got.Data.Error, "process exited with code -1\nerror: timeout\n") {
		t.Errorf("a timeout: %+v", got)
	}
}

func TestOutputThatWasCutIsNoSuccess(t *testing.T) {
	got := execute(t, apitest.Start(t, New(), sandpit.Policy{}), python, "", "print('x' * (17 << 20))")
	if got.Code != -http.StatusRequestEntityTooLarge {
		t.Errorf("got %d %s", got.Code, got.Message)
	}
}

func TestTheNetworkTakesBothTheRequestAndThePolicy(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hi") }))
	defer site.Close()
	code := fmt.Sprintf("from urllib.request import urlopen\nprint(urlopen(%q).read().decode())", site.URL)
	for name, policy := range map[string]sandpit.Policy{
		"none": {}, "host": {Network: "host"}, "allowed": {AllowHosts: []string{site.Listener.Addr().String()}},
	} {
		server := apitest.Start(t, New(), policy)
		for _, enable := range []bool{true, false, true} {
			got := send(t, server, http.MethodPost, runPath, fields{"language": python, "code": code, "enable_network": enable})
			if reached := got.Data.Stdout == "hi\n"; got.Code != 0 || reached != (enable && name != "none") {
				t.Errorf("policy %s, enable_network %t: %+v", name, enable, got)
			}
		}
	}
}

func TestErrorsHaveTheServicesStatuses(t *testing.T) {
	server := apitest.Start(t, New(), sandpit.Policy{Languages: []string{"python"}})
	for _, c := range []struct {
		body, header string
		status, code int
	}{
		{`{"language": "python3", "code": "1"}`, "X-Api-Key: wrong", 401, -401},
		{`{"language": "ruby", "code": "1"}`, key, 400, -400},
		{`{"language": "nodejs", "code": "1"}`, key, 200, -400},
		{`{"language": "python3", "preload": "1"}`, key, 200, -400},
		{`{"code": "1"}`, key, 200, -400},
		{`{`, key, 200, -400},
	} {
		var got reply
		response := server.Do(t, http.MethodPost, runPath, c.body, c.header)
		if response.Decode(t, &got); response.Status != c.status || got.Code != c.code {
			t.Errorf("%s: %d %s", c.body, response.Status, response.Body)
		}
	}
	busy := httptest.NewRecorder()
	if New().Refuse(busy, http.StatusTooManyRequests, "busy"); busy.Code != http.StatusServiceUnavailable {
		t.Errorf("a full queue: %d", busy.Code)
	}
	if response := server.Do(t, http.MethodGet, "/health", nil); response.Body != "\"ok\"\n" {
		t.Errorf("health: %d %s", response.Status, response.Body)
	}
}

func TestAFormWorksAsWellAsJSON(t *testing.T) {
	got := send(t, apitest.Start(t, New(), sandpit.Policy{}), http.MethodPost, runPath,
		"language=python3&code=print(1%2B1)&enable_network=true", "Content-Type: application/x-www-form-urlencoded")
	if got.Data.Stdout != "2\n" {
		t.Errorf("got %+v", got)
	}
}

func TestTheDependenciesAreThoseThatProgramsCanImport(t *testing.T) {
	const path = "/v1/sandbox/dependencies"
	server := apitest.Start(t, New(), sandpit.Policy{AllowPackages: []string{"jinja2"}})
	if got := send(t, server, http.MethodPost, path+"/update", fields{"language": python}); got.Code != 0 {
		t.Errorf("update: %+v", got)
	}
	version := execute(t, server, python, "", "import jinja2; print(end=jinja2.__version__)").Data.Stdout
	for _, path := range []string{path, path + "/refresh"} {
		got := send(t, server, http.MethodGet, path+"?language=python3", nil)
		if listed := got.Data.Dependencies; len(listed) != 1 || listed[0] != (dependency{"jinja2", version}) {
			t.Errorf("%s: %+v", path, got)
		}
	}
	if response := server.Do(t, http.MethodGet, path+"?language=nodejs", nil, key); response.Status != http.StatusBadRequest {
		t.Errorf("nodejs: %d %s", response.Status, response.Body)
	}
}

func TestAPackageThatThePolicyWithholdsIsNoFaultOfThePrograms(t *testing.T) {
	server := apitest.Start(t, New(), sandpit.Policy{NoInstall: true, CacheDir: apitest.EmptyCache(t)})
	got := execute(t, server, python, "", "import jinja2")
	if got.Code != -400 || !strings.Contains(got.Message, "--no-install") {
		t.Errorf("a run: %+v", got)
	}
	got = send(t, server, http.MethodGet, "/v1/sandbox/dependencies?language=python3", nil)
	if got.Code != 0 || len(got.Data.Dependencies) > 0 {
		t.Errorf("the list: %+v", got)
	}
}

func TestAFaultOfTheHostIsNotThePrograms(t *testing.T) {
	index := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer index.Close()
	t.Setenv("UV_DEFAULT_INDEX", index.URL)
	got := execute(t, apitest.Start(t, New(), sandpit.Policy{CacheDir: apitest.EmptyCache(t)}), python, "", "import six")
	if got.Code != -http.StatusInternalServerError || got.Data.Error != "" {
		t.Errorf("got %+v", got)
	}
}
