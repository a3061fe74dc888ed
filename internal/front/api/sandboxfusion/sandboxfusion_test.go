package sandboxfusion

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/testing/apitest"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

type fields = map[string]any

const bearer = "Authorization: Bearer " + apitest.FirstToken

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// post sends what verl does, with changes. The timeouts leave room for a busy machine.
func post(t *testing.T, server *apitest.Server, language, code string, changes fields) apitest.Reply {
	t.Helper()
	body := fields{
		"compile_timeout": 100, "run_timeout": 100, "code": code, "stdin": nil, "memory_limit_MB": 1024,
		"language": language, "files": fields{}, "fetch_files": []string{},
	}
	maps.Copy(body, changes)
	return server.Do(t, http.MethodPost, "/run_code", body, bearer)
}

func runOn(t *testing.T, server *apitest.Server, language, code string, changes fields) (got response) {
	t.Helper()
	reply := post(t, server, language, code, changes)
	if reply.Decode(t, &got); reply.Status != http.StatusOK {
		t.Fatalf("%d %s", reply.Status, reply.Body)
	}
	return got
}

// summary has a response's status, then the status and return code of its compile step and of its run.
func (r response) summary() string {
	describe := func(c *command) string {
		switch {
		case c == nil:
			return "none"
		case c.ReturnCode == nil:
			return c.Status
		}
		return fmt.Sprint(c.Status, " ", *c.ReturnCode)
	}
	return r.Status + ", " + describe(r.CompileResult) + ", " + describe(r.RunResult)
}

func (r response) String() string {
	text, _ := json.Marshal(r)
	return fmt.Sprintf("%.3000s", text)
}

// An example is a request, the summary of its response, and a piece of that response's JSON.
type example struct {
	name, language, code string
	changes              fields
	summary, holds       string
}

func check(t *testing.T, policy sandpit.Policy, examples []example) {
	server, runner := apitest.Start(t, New(), policy), sandpittest.Runner(t, sandpit.Policy{})
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			if id := languages[e.language].id; id != "" && !sandpittest.Has(t, runner, id) {
				sandpittest.Missing(t, id)
			}
			got := runOn(t, server, e.language, e.code, e.changes)
			if whole, _ := json.Marshal(got); got.summary() != e.summary || !strings.Contains(string(whole), e.holds) {
				t.Errorf("got %s: %v\nwant %s, with %s", got.summary(), got, e.summary, e.holds)
			}
		})
	}
}

const (
	ran            = "Success, none, Finished 0"
	failed         = "Failed, none, Finished 1"
	compiledAndRan = "Success, Finished 0, Finished 0"
	refused        = "SandboxError, none, none"
)

func TestAResponseHasEveryField(t *testing.T) {
	var got fields
	server := apitest.Start(t, New(), sandpit.Policy{})
	server.Do(t, http.MethodPost, "/run_code", fields{"language": "python", "code": "print(1)"}, bearer).Decode(t, &got)
	run, _ := got["run_result"].(fields)
	if seconds, _ := run["execution_time"].(float64); seconds <= 0 {
		t.Fatalf("no execution time in %v", got)
	}
	delete(run, "execution_time")
	const want = `{"compile_result":null,"executor_pod_name":null,"files":{},"message":"",` +
		`"run_result":{"return_code":0,"status":"Finished","stderr":"","stdout":"1\n"},"status":"Success"}`
	if text, _ := json.Marshal(got); string(text) != want {
		t.Errorf("got  %s\nwant %s", text, want)
	}
}

func TestPythonRunsAsUnderItsOwnInterpreter(t *testing.T) {
	check(t, sandpit.Policy{}, []example{
		{"stdin", "python", "print(input()[::-1])", fields{"stdin": "aé\n"}, ran, `"stdout":"éa\n"`},
		{"empty", "python", "", nil, ran, `"stdout":""`},
		{"exit code", "python", "raise SystemExit(124)", nil, "Failed, none, Finished 124", `"message":""`},
		{"syntax error", "python", "def (", nil, failed, "SyntaxError"},
		{"handler", "python", "def handler(params): print('called')\n42", nil, ran, `"stdout":""`},
		{"fence", "python", "```python\nprint(1)\n```", nil, failed, "SyntaxError"},
		{"magic", "python", "!echo 1", nil, failed, "SyntaxError"},
		{"top-level await", "python", "import asyncio\nawait asyncio.sleep(0)", nil, failed, "SyntaxError"},
		{"redrawn line", "python", `print("a\rb")`, nil, ran, `"stdout":"a\rb\n"`},
		{"timeout", "python", "while 1: pass", fields{"run_timeout": 0.2}, "Failed, none, TimeLimitExceeded", `"message":""`},
		{"memory", "python", "import time; x = b'x' * (200 << 20); time.sleep(9)",
			fields{"memory_limit_MB": 64}, "Failed, none, Finished 137", "memory limit"},
		{"lenient", "python", "print(1)", fields{"run_timeout": "99", "memory_limit_MB": -1, "files": nil, "x": 1}, ran, ""},
	})
}

func TestACompileStepIsReportedApartFromTheRun(t *testing.T) {
	const isCpp17 = "static_assert(__cplusplus == 201703L);\n"
	check(t, sandpit.Policy{}, []example{
		{"warning", "cpp", isCpp17 + "#warning careful\nint main() {}", nil, compiledAndRan, `"stdout":"","stderr":""},"executor`},
		{"warning's place", "cpp", isCpp17 + "#warning careful\nint main() {}", nil, compiledAndRan, "careful"},
		{"error", "cpp", "int main() { oops }", nil, "Failed, Finished 1, none", "oops"},
		{"timeout", "cpp", "int main() {}", fields{"compile_timeout": 0.001}, "Failed, TimeLimitExceeded, none", ""},
		{"failure", "cpp", "int main() { return 3; }", nil, "Failed, Finished 0, Finished 3", ""},
		{"no compile step", "typescript", "let x: = 1", nil, failed, ""},
	})
}

func TestALimitAboveThePolicyIsAnErrorOnlyOnceThePolicysIsReached(t *testing.T) {
	check(t, sandpit.Policy{Memory: 64 << 20, BuildTimeout: time.Millisecond}, []example{
		{"within", "python", "print(1)", fields{"run_timeout": 1e300, "memory_limit_MB": 1e300}, ran, ""},
		{"memory", "python", "import time; x = b'x' * (200 << 20); time.sleep(9)", nil,
			"SandboxError, none, Finished 137", "--memory"},
		{"build", "cpp", "int main() {}", nil, "SandboxError, TimeLimitExceeded, none", "--build-timeout"},
	})
	check(t, sandpit.Policy{MaxTimeout: 200 * time.Millisecond}, []example{
		{"time", "bash", "sleep 9", nil, "SandboxError, none, TimeLimitExceeded", "--max-timeout"},
	})
}

func TestWhatCannotBeHonouredIsASandboxError(t *testing.T) {
	check(t, sandpit.Policy{Languages: []string{"bash"}}, []example{
		{"language", "cuda", "x", nil, refused, "cuda"},
		{"policy", "python", "print(1)", nil, refused, "--languages"},
		{"file outside", "bash", "true", fields{"files": fields{"../a": ""}}, refused, "../a"},
		{"not base64", "bash", "true", fields{"files": fields{"a": "!"}}, refused, "base64"},
		{"fetch outside", "bash", "true", fields{"fetch_files": []string{"/tmp/../opt/a"}}, refused, "fetch_files"},
		{"fetch too much", "bash", "truncate -s 33M a", fields{"fetch_files": []string{"a"}},
			"SandboxError, none, Finished 0", "32 MiB"},
	})
}

func TestFilesAreFetchedAsTheProgramLeftThem(t *testing.T) {
	server := apitest.Start(t, New(), sandpit.Policy{})
	given := fields{"in/kept": encode("\x00\xff"), "changed": encode("a"), "removed": encode("r"), "null": nil}
	got := runOn(t, server, "bash", "printf b >> changed; rm removed; cp in/kept made; ln -s made link; exit 2", fields{
		"files": given, "fetch_files": []string{"in/kept", "changed", "removed", "./made", "link", "absent", "null"},
	})
	want := map[string]string{"in/kept": encode("\x00\xff"), "changed": encode("ab"), "./made": encode("\x00\xff")}
	if !maps.Equal(got.Files, want) || got.Status != statusFailed || !strings.Contains(got.Message, `"link" was not fetched`) {
		t.Errorf("got %v", got)
	}

	// The landlock tier has no /tmp.
	got = runOn(t, server, "bash", `[ "$TMPDIR" = /tmp ] && printf t > /tmp/a`, fields{"fetch_files": []string{"/tmp/a"}})
	if hasTmp := got.Status == statusSuccess; hasTmp != (got.Files["/tmp/a"] == encode("t")) {
		t.Errorf("from /tmp: %v", got)
	}

	got = runOn(t, server, "typescript", "let x: = 1", fields{"files": given, "fetch_files": []string{"removed"}})
	if got.Files["removed"] != encode("r") {
		t.Errorf("with no run: %v", got)
	}
}

func TestABodyThatDoesNotFitTheModelIsA422(t *testing.T) {
	server := apitest.Start(t, New(), sandpit.Policy{})
	for body, location := range map[string]string{
		`{"language": "python"}`:                                     `["body","code"]`,
		`{"code": ""}`:                                               `["body","language"]`,
		`{"code": "", "language": "cobol"}`:                          `["body","language"]`,
		`{"code": 1, "language": "python"}`:                          `["body","code"]`,
		`{"code": "", "language": "python", "run_timeout": "later"}`: `["body"`,
		`{`: `["body"]`,
	} {
		reply := server.Do(t, http.MethodPost, "/run_code", body, bearer)
		if reply.Status != http.StatusUnprocessableEntity || !strings.Contains(reply.Body, `"loc":`+location) {
			t.Errorf("%s: %d %s", body, reply.Status, reply.Body)
		}
	}
}

func TestTheKeyMayBeThePasswordInAURL(t *testing.T) {
	server := apitest.Start(t, New(), sandpit.Policy{})
	for header, want := range map[string]int{
		"Authorization: Basic " + encode("anyone:"+apitest.FirstToken): http.StatusOK,
		"Authorization: Basic " + encode("first:wrong"):                http.StatusUnauthorized,
		"Accept: */*": http.StatusUnauthorized,
	} {
		reply := server.Do(t, http.MethodPost, "/run_code", fields{"language": "bash", "code": "true"}, header)
		if reply.Status != want {
			t.Errorf("%s: %d %s", header, reply.Status, reply.Body)
		}
	}
	basic := "Authorization: Basic " + encode("anyone:"+apitest.FirstToken)
	if reply := server.Do(t, http.MethodGet, "/v1/sessions", nil, basic); reply.Status != http.StatusUnauthorized {
		t.Errorf("a password on another route: %d", reply.Status)
	}
	if reply := server.Do(t, http.MethodGet, "/v1/ping", nil); reply.Body != "\"pong\"\n" {
		t.Errorf("ping: %d %s", reply.Status, reply.Body)
	}
}

// With one slot, the queue has 16 places for a caller.
func TestMoreCallsThanTheQueueHoldsAllWaitTheirTurn(t *testing.T) {
	server := apitest.Start(t, New(), sandpit.Policy{Concurrency: 1})
	var calls sync.WaitGroup
	for i := range 60 {
		calls.Go(func() {
			reply := post(t, server, "bash", "echo "+strconv.Itoa(i), nil)
			if reply.Status != http.StatusOK || !strings.Contains(reply.Body, fmt.Sprintf(`"stdout":"%d\n"`, i)) {
				t.Errorf("call %d: %d %s", i, reply.Status, reply.Body)
			}
		})
	}
	calls.Wait()
}

func TestASlowCallIsKeptAliveWithSpaces(t *testing.T) {
	usual := keepAliveInterval
	t.Cleanup(func() { keepAliveInterval = usual })
	keepAliveInterval = time.Millisecond
	reply := post(t, apitest.Start(t, New(), sandpit.Policy{}), "bash", "sleep 0.3", nil)
	var got response
	reply.Decode(t, &got)
	if !strings.HasPrefix(reply.Body, " ") || got.summary() != ran || reply.Header.Get("Content-Type") != "application/json" {
		t.Errorf("%v %q", reply.Header, reply.Body)
	}
}

func TestAFaultOfTheHostHasTheStatusThatVerlRetries(t *testing.T) {
	index := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer index.Close()
	t.Setenv("UV_DEFAULT_INDEX", index.URL)
	usual := keepAliveInterval
	t.Cleanup(func() { keepAliveInterval = usual })
	keepAliveInterval = time.Hour

	var got response
	reply := post(t, apitest.Start(t, New(), sandpit.Policy{CacheDir: apitest.EmptyCache(t)}), "python", "import six", nil)
	if reply.Decode(t, &got); reply.Status != http.StatusGatewayTimeout || got.summary() != refused {
		t.Errorf("with the index down: %d %v", reply.Status, got)
	}

	overQuota := httptest.NewRecorder()
	if New().Refuse(overQuota, http.StatusTooManyRequests, "busy"); overQuota.Code != http.StatusGatewayTimeout {
		t.Errorf("past the caller's quota: %d", overQuota.Code)
	}
}

func TestAnUnavailableSandboxIsRetriedUnlessItsToolchainIsMissing(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{})
	statusFor := func(language string) int {
		result, err := runner.Run(t.Context(), sandpit.Request{Language: language, Code: "1"})
		status, reply := new(run).response(result, err, runner.Policy())
		if !errors.Is(err, sandpit.ErrUnavailable) || reply.summary() != refused {
			t.Errorf("%s: %v, %v", language, err, reply)
		}
		return status
	}
	if status := statusFor("autoit"); status != http.StatusOK {
		t.Errorf("a missing toolchain: %d", status)
	}
	if err := runner.Close(); err != nil {
		t.Fatal(err)
	}
	if status := statusFor("bash"); status != http.StatusGatewayTimeout {
		t.Errorf("at the end of a drain: %d", status)
	}
}

func TestEveryLanguageIsOneOfSandpits(t *testing.T) {
	table := engine.Of(sandpittest.Runner(t, sandpit.Policy{})).Table()
	for name, l := range languages {
		if _, err := table.Lookup(l.id); l.id != "" && err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
