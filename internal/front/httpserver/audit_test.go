package httpserver_test

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/httpserver"
)

// An auditLog reads the lines that are new.
type auditLog struct {
	t    *testing.T
	path string
	read int
}

// gained checks each new line against "field=value" pairs, and returns them all.
func (l *auditLog) gained(want ...string) string {
	l.t.Helper()
	data, _ := os.ReadFile(l.path)
	text := string(data[l.read:])
	l.read = len(data)
	lines := slices.Collect(strings.Lines(text))
	if len(lines) != len(want) {
		l.t.Fatalf("the log gained\n%swant %q", text, want)
	}
	for i, line := range lines {
		var fields object
		if err := json.Unmarshal([]byte(line), &fields); err != nil || fields["time"] == nil || fields["code_sha256"] == nil {
			l.t.Errorf("%s: %v", line, err)
		}
		for pair := range strings.FieldsSeq(want[i]) {
			if name, value, _ := strings.Cut(pair, "="); fmt.Sprint(fields[name]) != value {
				l.t.Errorf("%s lacks %s", line, pair)
			}
		}
	}
	if strings.Contains(text, "hush") || strings.Contains(text, "token-") {
		l.t.Errorf("the log holds too much: %s", text)
	}
	return text
}

func digest(code string) string { return fmt.Sprintf(" code_sha256=%x", sha256.Sum256([]byte(code))) }

func TestEachCallHasOneLineInTheAuditLog(t *testing.T) {
	t.Parallel()
	upstream := httptest.NewServer(http.NotFoundHandler())
	defer upstream.Close()
	policy, waiting, open := gate(t)
	// It lies in the mount.
	log := &auditLog{t: t, path: filepath.Join(policy.Mounts[0].Path, "audit")}
	address := upstream.Listener.Addr().String()
	policy.AuditLog, policy.AllowHosts = log.path, []string{address}
	policy.Services = map[string]sandpit.Service{"api": {URL: upstream.URL + "?hush", Headers: map[string]string{"Key": "hush"}}}
	options := httpserver.Options{
		TokenFile: tokenFile(t, "ann token-a\nbob token-b\n"), ClusterListen: "127.0.0.1:0", ClusterSecret: "0123456789abcdef",
	}
	s, other := start(t, policy, options), start(t, policy, options)

	code := "\ufeffecho hush\r\ncat " + log.path + "; hush"
	s.expect(200, "", "POST", "/v1/run", with(bash(code), object{"tag": []int{7}}), ann)
	log.gained("caller=ann call=run status=error tag=[7] language=bash hosts=<nil>" + digest(code))
	if r := s.expect(200, "", "POST", "/v1/run", bash("cat "+log.path), ann); r.text("stdout") != "" {
		t.Errorf("a program read the log: %s", r.body)
	}
	log.gained("call=run")

	// Each case reaches something else.
	cases := []object{{"args": []string{"denied.test"}}, {"args": []string{upstream.URL}}, {}}
	s.expect(200, "", "POST", "/v1/test", with(bash(`curl -s "${1:-$API_URL}"`), object{"cases": cases}), bob)
	log.gained("caller=bob call=test hosts=[" + address + "] hosts_denied=[denied.test:80] services=[api]")

	for _, refused := range []struct {
		code               int
		method, path, body string
		header, want       string
	}{
		{401, "POST", "/v1/run", `{"tag": "hush"}`, "Authorization: Bearer token-c", "caller= reason=unauthenticated address=127.0.0.1"},
		{403, "POST", "/mcp", "{}", "Host: hush.test", "caller= reason=forbidden"},
		{400, "POST", "/v1/run", `{"code": hush`, ann, "caller=ann reason=invalid code_sha256="},
		{400, "POST", "/v1/run", `{"code": "hush", "hush": 1, "tag": 2}`, ann, "tag=2" + digest("hush")},
		{400, "POST", "/v1/test", `{"code": "hush", "language": "hush"}`, ann, "call=test reason=invalid" + digest("hush")},
		{404, "GET", "/v1/runs/hush", "", ann, "reason=not_found"},
		{404, "GET", "/v1/files/hush?path=hush", "", ann, "reason=not_found"},
		{400, "POST", "/mcp", "{hush", ann, "caller=ann reason=invalid"},
	} {
		s.expect(refused.code, "", refused.method, refused.path, refused.body, refused.header)
		log.gained("status=refused " + refused.want)
	}
	s.expect(200, "", "POST", "/mcp", []object{
		toolCall("run_code", object{"code": "hush", "language": "bash", "args": 5.5, "files": 1}),
		with(toolCall("list_languages", nil), object{"id": 2}),
	}, ann)
	log.gained("caller=ann call=run_code status=refused" + digest("hush"))
	for _, call := range []object{
		toolCall("hush", nil), with(toolCall("", nil), object{"params": "hush"}), toolCall("wait_run", object{"id": "hush"}),
	} {
		s.do("POST", "/mcp", call, ann)
		log.gained("caller=ann status=refused")
	}
	s.expect(200, "", "POST", "/mcp", toolCall("run_code", bash(":")), ann)
	log.gained("caller=ann call=run status=ok")

	// A long run has its line when it ends, at the replica that ran it.
	running := s.expect(200, "running", "POST", "/v1/run", with(waiting, object{"wait_ms": 1, "session": "new"}), ann)
	other.expect(200, "running", "GET", "/v1/runs/"+running.text("id"), nil, ann)
	log.gained()
	open()
	session := other.expect(200, "through", "GET", "/v1/runs/"+running.text("id")+"?wait_ms=60000", nil, ann).text("session")
	if line := log.gained("status=ok"); strings.Contains(line, session) || strings.Contains(line, running.text("id")) {
		t.Errorf("the log holds an id: %s", line)
	}
	other.expect(400, "", "POST", "/v1/run", object{"session": session}, ann)
	log.gained("caller=ann call=run status=refused")
	other.expect(404, "", "POST", "/v1/run", with(bash(":"), object{"session": session}), bob)
	log.gained("caller=bob reason=not_found")

	// What a session reaches after its last call has a line of its own.
	again, reached := filepath.Join(policy.Mounts[0].Path, "again"), "/v1/files/"+session+"?path=reached"
	late := fmt.Sprintf(`(until [ -e %s ]; do sleep 0.02; done; curl -s "$API_URL"; : >reached) >/dev/null &`, again)
	other.expect(200, "", "POST", "/v1/run", with(bash(late), object{"session": session}), ann)
	log.gained("status=ok services=<nil>")
	write(t, again, "")
	misses := []string{}
	s.await("the service to be called", func() bool {
		found := s.do("GET", reached, nil, ann).code == 200
		if !found {
			misses = append(misses, "reason=not_found")
		}
		return found
	})
	other.expect(204, "", "DELETE", "/v1/sessions/"+session, nil, ann)
	log.gained(append(misses, "call=session_end caller=ann services=[api]")...)
}

func TestNothingRunsWhileTheAuditLogCannotBeWritten(t *testing.T) {
	t.Parallel()
	called := make(chan struct{}, 3)
	upstream := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { called <- struct{}{} }))
	defer upstream.Close()
	log := &auditLog{t: t, path: filepath.Join(t.TempDir(), "audit")}
	if _, err := sandpit.New(sandpit.Policy{AuditLog: filepath.Join(log.path, "no folder")}); err == nil {
		t.Error("a Runner opened without its log")
	}
	services := map[string]sandpit.Service{"api": {URL: upstream.URL}}
	s := start(t, sandpit.Policy{AuditLog: log.path, Services: services}, httpserver.Options{})
	if err := errors.Join(os.Remove(log.path), os.Mkdir(log.path, 0o700)); err != nil {
		t.Fatal(err)
	}
	program := bash(`curl -s "$API_URL"`)
	s.expect(503, `"retry":true`, "POST", "/v1/run", program)
	s.expect(503, `"retry":true`, "POST", "/v1/test", with(program, object{"cases": []object{{}}}))
	s.expect(503, "audit log", "GET", "/readyz", nil)
	if err := os.Remove(log.path); err != nil {
		t.Fatal(err)
	}
	if s.expect(200, `"status":"ok"`, "POST", "/v1/run", program); len(called) != 1 {
		t.Errorf("%d programs ran", len(called))
	}
	log.gained("call=run reason=unavailable", "call=test reason=unavailable", "status=ok")
}
