package httpserver_test

import (
	"io"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/httpserver"
)

func TestStatusCodes(t *testing.T) {
	t.Parallel()
	s := start(t, sandpit.Policy{}, httpserver.Options{})
	s.expect(200, `"stdout":"<é>\n"`, "POST", "/v1/run", bash("echo '<é>'"))
	s.expect(200, `"status":"error","exit_code":3`, "POST", "/v1/run", bash("exit 3"))
	s.expect(200, `"status":"timeout"`, "POST", "/v1/run", object{"language": "bash", "code": "sleep 60", "timeout_ms": 50})
	s.expect(200, `"status":"ok"`, "POST", "/v1/run", "\ufeff{\"language\": \"bash\",\r\n\"code\": \":\"}\r\n", "Content-Type: application/x-www-form-urlencoded")
	s.expect(200, `"passed":1,"failed":1`, "POST", "/v1/test", object{"language": "bash", "code": "cat", "cases": []object{
		{"stdin": "a", "expected_stdout": "a"}, {"stdin": "a", "expected_stdout": "b"}}})
	s.expect(200, `"verdict":"checker_error"`, "POST", "/v1/test", object{"language": "bash", "code": ":", "cases": []object{{}}, "checker": bash("exit 3")})

	s.expect(400, "sandpit batch", "POST", "/v1/run", object{"language": "bash", "code": "cat", "stdin_file": "openapi.json"})
	s.expect(400, "refused", "POST", "/v1/run", "{")
	s.expect(400, "refused", "POST", "/v1/run", "")
	s.expect(400, "UTF-8", "POST", "/v1/run", "{\"language\": \"bash\", \"code\": \"echo caf\xe9\"}")
	s.expect(400, "colour", "POST", "/v1/run", object{"language": "bash", "code": ":", "colour": 1})
	s.expect(400, "klingon", "POST", "/v1/run", object{"language": "klingon", "code": ":"})
	s.expect(400, "cases", "POST", "/v1/test", bash(":"))
	s.expect(413, "nested", "POST", "/v1/run", `{"params":`+strings.Repeat("[", 100_000))
	s.expect(404, "new", "POST", "/v1/run", object{"language": "bash", "code": ":", "session": "invented"})
	s.expect(404, "/mcp", "POST", "/run", bash(":"))
	if r := s.expect(405, "use POST", "GET", "/v1/run", nil); r.header.Get("Allow") != "POST" {
		t.Errorf("Allow is %q", r.header.Get("Allow"))
	}
	s.expect(431, "", "POST", "/mcp", nil, "X-Long: "+strings.Repeat("a", 64<<10))

	s.expect(413, "4 MiB", "POST", "/v1/run", bash(strings.Repeat("#", engine.MaxCodeBytes+1)))
	huge := strings.Repeat(" ", engine.MaxRequestBytes+1)
	s.expect(413, "32 MiB", "POST", "/v1/run", huge)
	s.expect(413, "32 MiB", "POST", "/mcp", struct{ io.Reader }{strings.NewReader(huge)})
}

func TestALanguageThatIsNotInstalled(t *testing.T) {
	t.Parallel()
	s := start(t, sandpit.Policy{}, httpserver.Options{})
	s.expect(503, "refused", "POST", "/v1/run", object{"language": "autoit", "code": "Exit"})
	narrow := start(t, sandpit.Policy{Languages: []string{"bash"}}, httpserver.Options{})
	narrow.expect(200, `"id":"bash"`, "GET", "/v1/languages", nil)
}

func TestASessionAndItsFiles(t *testing.T) {
	t.Parallel()
	s := start(t, sandpit.Policy{}, httpserver.Options{})
	id := s.expect(200, "", "POST", "/v1/run", object{"language": "bash", "code": "x='<b>kept'", "session": "new"}).text("session")
	s.expect(200, `"path":"a \"b\".html"`, "POST", "/v1/run", object{"language": "bash", "code": `echo $x > 'a "b".html'`, "session": id})

	file := "/v1/files/" + id + "?path=a+%22b%22.html"
	r := s.expect(200, "<b>kept\n", "GET", file, nil)
	if got, want := r.header.Get("Content-Disposition"), `attachment; filename="a \"b\".html"`; got != want {
		t.Errorf("Content-Disposition is %s, want %s", got, want)
	}
	if r := s.expect(206, "", "GET", file, nil, "Range: bytes=3-6"); r.body != "kept" {
		t.Errorf("the range is %q", r.body)
	}
	s.expect(416, "", "GET", file, nil, "Range: bytes=99-")
	s.expect(404, "refused", "GET", "/v1/files/"+id+"?path=missing", nil)
	s.expect(400, "?path=", "GET", "/v1/files/"+id, nil)

	s.expect(204, "", "DELETE", "/v1/sessions/"+id, nil)
	s.expect(404, "new", "POST", "/v1/run", object{"language": "bash", "code": ":", "session": id})
}

func TestARunIsCountedAndLoggedWithoutItsContent(t *testing.T) {
	t.Parallel()
	s := start(t, sandpit.Policy{}, httpserver.Options{Token: "private-token"})
	const token = "Authorization: Bearer private-token"
	s.expect(200, "private-output", "POST", "/v1/run", bash("echo private-output; exit 1"), token)
	s.expect(200, "private-output", "POST", "/mcp", toolCall("run_code", bash("echo private-output")), token)
	s.expect(400, "", "POST", "/v1/run", object{"language": "private-language", "code": ":"}, token)

	metrics := s.do("GET", "/metrics", nil).body
	for _, want := range []string{
		`sandpit_runs_total{language="bash",status="error"} 1`,
		`sandpit_runs_total{language="bash",status="ok"} 1`,
		`sandpit_runs_total{language="",status="refused"} 1`,
		`sandpit_run_seconds_count{language="bash"} 2`,
		`sandpit_queue_wait_seconds_count 2`,
		`sandpit_pool_requests_total{language="bash",outcome="miss"}`,
	} {
		if !strings.Contains(metrics, want) {
			t.Errorf("the metrics lack %s", want)
		}
	}
	log := s.logged()
	if strings.Count(log, `"msg":"run","caller":"SANDPIT_TOKEN"`) != 3 || strings.Contains(log+metrics, "private-") {
		t.Errorf("the log is:\n%s", log)
	}
}
