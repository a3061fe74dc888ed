//go:build slow

package cluster_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/testing/livetest"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

type object = map[string]any

const serviceSecret = "the-service's-secret"

// policies takes the service's URL and address, ann's folder and bob's variable.
const policies = `languages = ["bash", "perl"]
timeout = "5m"
no-run-install = true

[service.shop]
url = "%[1]s/api"
headers = { X-Key = "${SHOP_KEY}" }

[caller.ann]
mount = [%[3]q]
allow-host = [%[2]q]
env = ["WHO=ann"]

[caller.bob]
languages = ["bash"]
services = []
allow-package = []
env = ["WHO=%[4]s"]
memory = "128MiB"
concurrency = 1
max-sessions = 1
upload-quota = "1KiB"
`

// fetch defines a Bash function that prints the body at an http URL.
const fetch = `fetch() {
	local place=${1#http://} line last; local host=${place%%/*}
	exec 3<>"/dev/tcp/${host%:*}/${host#*:}" || return
	printf 'GET /%s HTTP/1.0\r\n\r\n' "${place#*/}" >&3
	while read -r line <&3; do last=$line; done; echo "$last"
}
`

// A team is two replicas with the callers ann and bob.
type team struct {
	dir      livetest.ServerDir
	service  *httptest.Server
	replicas [2]*livetest.Server
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newTeam(t *testing.T) *team {
	dir, err := livetest.NewServerDir()
	must(t, err)
	t.Cleanup(func() { must(t, safefs.RemoveAll(string(dir))) })
	m := &team{dir: dir, service: httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, r.URL.Path, "keyed:", r.Header.Get("X-Key") == serviceSecret)
	}))}
	t.Cleanup(m.service.Close)
	must(t, os.Mkdir(dir.Path("data"), 0o755))
	must(t, os.WriteFile(dir.Path("data", "note"), []byte("for ann\n"), 0o644))
	must(t, os.WriteFile(dir.Path("tokens"), []byte("ann token-of-ann\nbob token-of-bob\n"), 0o600))
	m.configure(t, "bob")

	// Nothing else listens at these addresses, so a port that is free now stays free.
	var peers [2]string
	for i := range peers {
		free, err := net.Listen("tcp", fmt.Sprintf("127.20.0.%d:0", i+1))
		must(t, err)
		peers[i] = free.Addr().String()
		free.Close()
	}
	for i := range m.replicas {
		cmd := dir.Command(sandpittest.Binary(t), "serve", "--config", dir.Path("config.toml"), "--token-file", dir.Path("tokens"),
			"--audit-log", dir.Path(fmt.Sprint("audit", i)), "--isolation", sandpittest.Isolation(),
			"--cluster-listen", peers[i], "--cluster-peer", peers[1-i])
		cmd.Env = append(cmd.Env, "SHOP_KEY="+serviceSecret, "SANDPIT_CLUSTER_SECRET=a secret of some length", "DOCKER_HOST=unix:///dev/null/no-engine")
		m.replicas[i], err = livetest.Serve(cmd, t.Output())
		must(t, err)
		t.Cleanup(func() {
			if m.replicas[i].ProcessState == nil {
				// A failed test may have left a long run, for which a drain would wait.
				_ = m.replicas[i].Stop(map[bool]syscall.Signal{false: syscall.SIGTERM, true: syscall.SIGKILL}[t.Failed()])
			}
		})
	}
	return m
}

func (m *team) configure(t *testing.T, bobsName string) {
	config := fmt.Sprintf(policies, m.service.URL, m.service.Listener.Addr(), m.dir.Path("data"), bobsName)
	must(t, os.WriteFile(m.dir.Path("config.toml"), []byte(config), 0o600))
}

// A client is one caller at one replica.
type client struct {
	*livetest.Server
	t *testing.T
}

// clients returns each caller at each replica.
func (m *team) clients(t *testing.T) (ann, bob [2]client) {
	for i, replica := range m.replicas {
		ann[i], bob[i] = client{replica.As("token-of-ann"), t}, client{replica.As("token-of-bob"), t}
	}
	return ann, bob
}

type answer struct{ ID, Session, Upload, Stdout, Status string }

// expect takes a body that is nil, raw text or a value for JSON.
func (c client) expect(code int, part, method, path string, body any, headers ...string) (a answer) {
	c.t.Helper()
	var content io.Reader
	if text, ok := body.(string); ok {
		content = strings.NewReader(text)
	} else if body != nil {
		content = livetest.JSON(body)
	}
	reply, err := c.Send(c.t.Context(), method, path, content, headers...)
	must(c.t, err)
	defer reply.Body.Close()
	data, _ := io.ReadAll(reply.Body)
	if reply.StatusCode != code || !strings.Contains(string(data), part) {
		c.t.Errorf("%s: %s %s %.300v: got %d %.800s; want %d with %q", c.Token, method, path, body, reply.StatusCode, data, code, part)
	}
	_ = json.Unmarshal(data, &a)
	return a
}

func bash(code string, more ...object) object {
	request := object{"language": "bash", "code": code}
	for _, fields := range more {
		maps.Copy(request, fields)
	}
	return request
}

func (c client) run(code int, part string, request object, headers ...string) answer {
	c.t.Helper()
	return c.expect(code, part, "POST", "/v1/run", request, headers...)
}

func (c client) tool(part, name string, arguments object) {
	c.t.Helper()
	c.expect(200, part, "POST", "/mcp",
		object{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": object{"name": name, "arguments": arguments}})
}

// gate returns Bash that, for ann, waits until open is called.
func (m *team) gate(t *testing.T, name string) (wait string, open func()) {
	path := m.dir.Path("data", name)
	return fmt.Sprintf("until [ -e %q ]; do sleep 0.02; done; ", path), func() { must(t, os.WriteFile(path, nil, 0o644)) }
}

func TestTwoCallersAtTwoReplicas(t *testing.T) {
	if sandpittest.Isolation() == "none" {
		t.Skip("an unconfined program is denied nothing")
	}
	m := newTeam(t)
	for _, feature := range []struct {
		name string
		test func(m *team, t *testing.T, ann, bob [2]client)
	}{
		{"policies", (*team).testPolicies}, {"services", (*team).testServices}, {"uploads", (*team).testUploads},
		{"long runs", (*team).testLongRuns}, {"streams", (*team).testStreams}, {"retries", (*team).testRetries},
		{"sessions", (*team).testSessions}, {"shares", (*team).testShares}, {"reloading", (*team).testReloading},
		{"draining", (*team).testDraining}, {"the audit log", (*team).testAuditLog},
	} {
		t.Run(feature.name, func(t *testing.T) {
			ann, bob := m.clients(t)
			feature.test(m, t, ann, bob)
		})
	}
}

func (m *team) testPolicies(t *testing.T, ann, bob [2]client) {
	read, reach := bash("cat "+m.dir.Path("data", "note")), bash(fetch+"fetch "+m.service.URL+"/open")
	perl := object{"language": "perl", "code": "print 6 * 7"}
	for i := range m.replicas {
		// Each denial follows the same call by ann, whose warm sandbox it must not get.
		ann[i].run(200, "for ann", read)
		bob[i].run(200, `"status":"error","exit_code":1,"stdout":""`, read)
		ann[i].run(200, "/open keyed: false", reach)
		bob[i].run(200, `"status":"error","exit_code":1,"stdout":""`, reach)
		ann[i].run(200, `"42"`, perl)
		bob[i].run(400, "not offered", perl)
		ann[i].tool("is ann", "run_code", bash("echo is $WHO"))
		bob[i].tool("is bob", "run_code", bash("echo is $WHO"))
		bob[i].run(200, "lowered to 128", bash(":", object{"memory_mb": 512}))
		bob[i].run(400, "six is not among", bash(":", object{"dependencies": []string{"pypi:six"}}))
		client{m.replicas[i].As("no-such-token"), t}.run(401, "token", read)
	}
}

func (m *team) testServices(_ *testing.T, ann, bob [2]client) {
	for i := range m.replicas {
		ann[i].run(200, "/api/items keyed: true", bash(fetch+`fetch "$SHOP_URL/items"`))
		ann[i].run(200, `"stdout":"Sandpit:`, bash(fetch+`fetch "$SHOP_URL/../admin"`))
		ann[i].run(200, `"stdout":"0\n"`, bash(`env | grep -c "service.s-secret" || :`))
		bob[i].run(200, `"stdout":"none\n"`, bash(`echo "${SHOP_URL-none}"`))
	}
}

func (m *team) testUploads(_ *testing.T, ann, bob [2]client) {
	large := strings.Repeat("x", 5<<20)
	file := ann[0].expect(200, "", "POST", "/v1/uploads", large).Upload
	input := ann[1].expect(200, "", "POST", "/v1/uploads", "5242880\n").Upload
	both := object{"files": []object{{"path": "f", "upload": file}}, "stdin_upload": input}
	request := bash(`read -r size; [ $(wc -c <f) = $size ] && echo $size`, both)
	session := ann[1].run(200, "", bash(":", object{"session": "new"})).Session
	for i := range m.replicas {
		ann[i].run(200, "5242880", request)
		ann[i].tool("5242880", "run_code", bash(request["code"].(string), both, object{"session": session}))
		ann[i].expect(200, `"passed":1`, "POST", "/v1/test", bash("wc -c", object{"stdin_upload": file, "expected_upload": input}))
		bob[i].run(404, "no upload", request)
		bob[i].tool("no upload", "run_code", request)
		bob[i].expect(404, "no upload", "DELETE", "/v1/uploads/"+file, nil)
		bob[i].expect(413, "upload-quota", "POST", "/v1/uploads", large, "Expect: 100-continue")
	}
	bob[0].run(200, "of bob", bash("cat", object{"stdin_upload": bob[1].expect(200, "", "POST", "/v1/uploads", "of bob").Upload}))

	// This call is still waiting for its turn when its uploads are deleted.
	wait, open := m.gate(ann[0].t, "uploads")
	ann[0].run(200, `"running"`, bash(wait, object{"session": session, "wait_ms": 1}))
	queued := ann[0].run(200, `"running"`, bash("rm f; cat", both, object{"session": session, "wait_ms": 1})).ID
	ann[1].expect(204, "", "DELETE", "/v1/uploads/"+file, nil)
	ann[0].expect(204, "", "DELETE", "/v1/uploads/"+input, nil)
	ann[0].run(404, "no upload", request)
	open()
	ann[0].expect(200, `"stdout":"5242880\n","stderr":""`, "GET", "/v1/runs/"+queued+"?wait_ms=300000", nil)
	ann[0].expect(204, "", "DELETE", "/v1/sessions/"+session, nil)
}

func (m *team) testLongRuns(t *testing.T, ann, bob [2]client) {
	wait, open := m.gate(t, "long")
	id := ann[0].run(200, `"running"`, bash(wait+"echo late | tee made", object{"wait_ms": 1, "tag": "mine"})).ID
	endless := ann[1].run(200, `"running"`, bash("sleep 300", object{"wait_ms": 1})).ID
	for i := range m.replicas {
		ann[i].expect(200, `"running"`, "GET", "/v1/runs/"+id, nil)
		bob[i].expect(404, "", "GET", "/v1/runs/"+id, nil)
		bob[i].expect(404, "", "DELETE", "/v1/runs/"+id, nil)
		bob[i].tool(`"isError":true`, "wait_run", object{"id": id, "stop": true})
	}
	open()
	ann[1].tool("late", "wait_run", object{"id": id, "wait_ms": 300_000})
	for i := range m.replicas {
		ann[i].expect(200, `"tag":"mine"`, "GET", "/v1/runs/"+id, nil)
		ann[i].expect(200, "late", "GET", "/v1/files/"+id+"?path=made", nil)
		bob[i].expect(404, "", "GET", "/v1/files/"+id+"?path=made", nil)
	}
	ann[0].expect(200, "stopped", "DELETE", "/v1/runs/"+endless, nil)
}

func (m *team) testStreams(t *testing.T, ann, bob [2]client) {
	// The program ends only once its first line has come, through the replica that does not run it.
	wait, open := m.gate(t, "stream")
	id := ann[0].run(200, `"running"`, bash("echo first; "+wait+"echo second >&2", object{"wait_ms": 1})).ID
	bob[1].expect(404, "", "GET", "/v1/runs/"+id, nil, "Accept: text/event-stream")
	got := map[string]string{}
	for event, err := range ann[1].Events(t.Context(), "GET", "/v1/runs/"+id, nil) {
		must(t, err)
		if got[event.Name] += event.Text; event.Name == "stdout" {
			open()
		}
	}
	if got["stdout"] != "first\n" || got["stderr"] != "second\n" || !strings.Contains(got["result"], `"status":"ok"`) {
		t.Errorf("got the events %q", got)
	}
	bob[0].run(200, "event: stdout\ndata: \"bob\\n\"", bash("echo $WHO"), "Accept: text/event-stream")
	bob[0].run(400, "not offered", object{"language": "perl", "code": "1"}, "Accept: text/event-stream")
}

func (m *team) testRetries(t *testing.T, ann, bob [2]client) {
	const key = "Idempotency-Key: order-1"
	request := bash("echo $WHO $SRANDOM$RANDOM")
	for name, caller := range map[string][2]client{"ann": ann, "bob": bob} {
		if first, repeat := caller[0].run(200, name, request, key), caller[1].run(200, name, request, key); first != repeat {
			t.Errorf("got %v, and for its repeat %v", first, repeat)
		}
		for _, c := range caller {
			c.run(422, "Idempotency-Key", bash(":"), key)
		}
	}
	session := ann[0].run(200, "", bash(":", object{"session": "new"})).Session
	for i, in := range []string{"", "", session, session} {
		key := fmt.Sprint("Idempotency-Key: stop-", i)
		ann[0].run(200, `"running"`, bash("sleep 1000", object{"wait_ms": 1, "session": in}), key)
		ann[i%2].expect(200, "stopped", "DELETE", "/v1/runs?session="+in, nil, key)
	}
	ann[0].expect(204, "", "DELETE", "/v1/sessions/"+session, nil)
}

func (m *team) testSessions(t *testing.T, ann, bob [2]client) {
	open := bash("kept=$WHO", object{"session": "new"})
	anns, bobs := ann[0].run(200, "", open).Session, bob[1].run(200, "", open).Session
	bob[1].run(429, "session", open)
	for i := range m.replicas {
		for c, want := range map[client]string{ann[i]: anns, bob[i]: bobs} {
			var listed []sandpit.SessionInfo
			must(t, c.Call(t.Context(), 200, &listed, "GET", "/v1/sessions", nil))
			if len(listed) != 1 || listed[0].ID != want {
				t.Errorf("%s has the sessions %v, want only %s", c.Token, listed, want)
			}
		}
		ann[i].run(200, `"ann\n"`, bash("echo $kept", object{"session": anns}))
		bob[i].run(404, "", bash("echo $kept", object{"session": anns}))
		bob[i].expect(404, "", "DELETE", "/v1/sessions/"+anns, nil)
	}
	ann[1].expect(204, "", "DELETE", "/v1/sessions/"+anns, nil)
	bob[0].expect(204, "", "DELETE", "/v1/sessions/"+bobs, nil)
}

func (m *team) testShares(t *testing.T, ann, bob [2]client) {
	holder := bob[0].run(200, `"running"`, bash("echo begun; sleep 300", object{"wait_ms": 1})).ID
	await(t, "bob's one slot to be taken", func() bool { return bob[1].expect(200, "", "GET", "/v1/runs/"+holder, nil).Stdout != "" })
	queued := bob[0].run(200, `"running"`, bash("echo next", object{"wait_ms": 1})).ID
	ann[0].run(200, `"ok"`, bash(":"))
	bob[1].expect(200, `"running"`, "GET", "/v1/runs/"+queued+"?wait_ms=100", nil)
	bob[1].expect(200, "stopped", "DELETE", "/v1/runs/"+holder, nil)
	bob[1].expect(200, "next", "GET", "/v1/runs/"+queued+"?wait_ms=300000", nil)
}

func (m *team) testReloading(t *testing.T, ann, bob [2]client) {
	open := bash("kept=yes", object{"session": "new"})
	anns, bobs := ann[0].run(200, "", open).Session, bob[0].run(200, "", open).Session
	m.configure(t, "robert")
	for i, replica := range m.replicas {
		must(t, replica.Process.Signal(syscall.SIGHUP))
		await(t, "bob's new policy", func() bool { return bob[i].run(200, "", bash("echo $WHO")).Stdout == "robert\n" })
	}
	bob[1].run(404, "", bash("echo $kept", object{"session": bobs}))
	ann[1].run(200, "yes", bash("echo $kept", object{"session": anns}))
}

func (m *team) testDraining(t *testing.T, ann, _ [2]client) {
	wait, open := m.gate(t, "drain")
	id := ann[0].run(200, `"running"`, bash(wait+"echo outlasted", object{"wait_ms": 1})).ID
	upload := ann[0].expect(200, "", "POST", "/v1/uploads", "x").Upload
	// Some of these keys are the draining replica's.
	keyed, earlier := bash("echo $SRANDOM$RANDOM", object{"wait_ms": 300000}), map[string]answer{}
	for i := range 6 {
		key := fmt.Sprint("Idempotency-Key: earlier-", i)
		earlier[key] = ann[1].run(200, `"ok"`, keyed, key)
	}
	must(t, m.replicas[0].Process.Signal(syscall.SIGTERM))
	await(t, "the drain", func() bool { return ann[0].Call(t.Context(), 503, nil, "GET", "/readyz", nil) == nil })
	ann[0].expect(503, `"retry":true`, "POST", "/v1/uploads", "x")
	ann[1].expect(200, `"running"`, "GET", "/v1/runs/"+id, nil)
	for key, first := range earlier {
		fresh := ann[1].run(200, `"ok"`, keyed, key+"-later")
		if ann[1].run(200, "", keyed, key) != first || ann[0].run(200, "", keyed, key+"-later") != fresh {
			t.Errorf("a repeat of %s ran again", key)
		}
	}
	open()
	ann[1].expect(200, "outlasted", "GET", "/v1/runs/"+id+"?wait_ms=300000", nil)
	// Signal 0 only waits, where a second SIGTERM would cut the drain short.
	must(t, m.replicas[0].Stop(0))
	ann[1].expect(404, "held this run is gone", "GET", "/v1/runs/"+id, nil)
	ann[1].run(404, "is gone", bash("cat", object{"stdin_upload": upload}))
	must(t, m.replicas[1].Stop(syscall.SIGTERM))
}

// testAuditLog reads what the other tests left.
func (m *team) testAuditLog(t *testing.T, _, _ [2]client) {
	for i := range m.replicas {
		log, err := os.ReadFile(m.dir.Path(fmt.Sprint("audit", i)))
		must(t, err)
		seen := map[string]bool{}
		for text := range strings.Lines(string(log)) {
			var line struct{ Caller, Status string }
			must(t, json.Unmarshal([]byte(text), &line))
			seen[line.Caller+" "+line.Status] = true
			if line.Caller == "bob" && strings.Contains(text, "shop") {
				t.Errorf("bob reached the service: %s", text)
			}
		}
		for _, want := range []string{"ann ok", "bob ok", "bob error", "bob refused"} {
			if !seen[want] {
				t.Errorf("replica %d has no line for %q, only %v", i, want, seen)
			}
		}
		for text, want := range map[string]bool{
			"shop": true, m.service.Listener.Addr().String(): true,
			serviceSecret: false, "token-of": false, "for ann": false, "echo": false,
		} {
			if strings.Contains(string(log), text) != want {
				t.Errorf("replica %d: %q in the log is not %v", i, text, want)
			}
		}
	}
}
