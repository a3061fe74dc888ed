package httpserver_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/httpserver"
)

func startWithTokens(t *testing.T, policy sandpit.Policy) *server {
	return start(t, policy, httpserver.Options{TokenFile: tokenFile(t, "ann token-a\nbob token-b\n")})
}

func with(request object, more object) object {
	request = maps.Clone(request)
	maps.Copy(request, more)
	return request
}

// awaitOutput polls a run until its reply has that text.
func (s *server) awaitOutput(id, part string, headers ...string) (r reply) {
	s.t.Helper()
	s.await(part, func() bool {
		r = s.do("GET", "/v1/runs/"+id, nil, headers...)
		return strings.Contains(r.body, part)
	})
	return r
}

func TestALongRunOutlastsItsRequestAndBelongsToItsToken(t *testing.T) {
	policy, program, open := gate(t)
	policy.Concurrency = 1
	s := startWithTokens(t, policy)
	code := `printf 'first \xe4\xb8'; ` + program["code"].(string) + ` >kept; printf '\x96\n'; exit 3`
	first := s.expect(200, `"status":"running"`, "POST", "/v1/run", with(program, object{"code": code, "wait_ms": 1, "tag": 0}), ann)
	id, path := first.text("id"), "/v1/runs/"+first.text("id")
	// Half a character is held back.
	s.awaitOutput(id, `"stdout":"first "`, ann)
	s.expect(200, `"tag":0`, "GET", path+"?wait_ms=1", nil, ann)
	s.expect(404, "has not ended yet", "GET", "/v1/files/"+id+"?path=kept", nil, ann)
	s.expect(404, "no run", "GET", path, nil, bob)
	s.expect(404, "no run", "DELETE", path, nil, bob)
	s.expect(400, "whole number", "GET", path+"?wait_ms=soon", nil, ann)
	s.expect(400, "negative", "GET", path+"?wait_ms=-1", nil, ann)

	// It keeps the only slot.
	queued := s.expect(200, "has not begun yet", "POST", "/v1/run", with(bash("echo ran"), object{"wait_ms": 300}), bob)
	for range 20 {
		s.expect(400, "code is required", "POST", "/v1/run", object{"language": "bash", "wait_ms": 1}, bob)
	}
	stopped := s.expect(200, "stopped on request", "DELETE", "/v1/runs/"+queued.text("id"), nil, bob)
	if stopped.text("stdout") != "" || stopped.fields["retry"] != nil {
		t.Errorf("a run that was stopped in the queue: %s", stopped.body)
	}

	open()
	result := s.expect(200, `"exit_code":3,"stdout":"first 世\n"`, "GET", path+"?wait_ms=600000", nil, ann)
	for _, method := range []string{"GET", "DELETE"} {
		if again := s.do(method, path, nil, ann); again.body != result.body {
			t.Errorf("%s gave %s after %s", method, again.body, result.body)
		}
	}
	s.expect(200, "through", "GET", "/v1/files/"+id+"?path=kept", nil, ann)
}

func TestARunThatNobodyWaitsForKeepsItsLimitAndAllItsOutput(t *testing.T) {
	s := start(t, sandpit.Policy{}, httpserver.Options{})
	id := s.do("POST", "/v1/run", with(bash("sleep 1000"), object{"wait_ms": 1, "timeout_ms": 200})).text("id")
	s.awaitOutput(id, `"status":"timeout"`)

	const size = 300_000
	id = s.do("POST", "/v1/run", with(bash(fmt.Sprintf("printf %%0%dd; echo end >&2; sleep 1000", size)), object{"wait_ms": 1})).text("id")
	s.await("all the output", func() bool { return len(s.do("GET", "/v1/runs/"+id, nil).text("stdout")) == size })
	s.awaitOutput(id, `"stderr":"end\n"`)
	if r := s.expect(200, `"exit_code":137`, "DELETE", "/v1/runs/"+id, nil); len(r.text("stdout")) != size {
		t.Errorf("got %d bytes", len(r.text("stdout")))
	}

	plain := s.do("POST", "/v1/run", with(bash("echo plain"), object{"tag": object{"cases": []int{1}}}))
	if again := s.do("GET", "/v1/runs/"+plain.text("id"), nil); again.body != plain.body || !strings.Contains(plain.body, `"tag":{"cases":[1]}`) {
		t.Errorf("got %s after %s", again.body, plain.body)
	}
}

func TestStoppingALongCallKeepsItsSession(t *testing.T) {
	s := startWithTokens(t, sandpit.Policy{})
	id := s.do("POST", "/v1/run", with(bash("x=41; echo so far >note; echo printed; sleep 1000"), object{"session": "new", "wait_ms": 1}), ann).text("id")
	session := s.awaitOutput(id, "printed", ann).text("session")
	s.expect(200, "so far", "GET", "/v1/files/"+session+"?path=note", nil, ann)
	s.expect(404, "that is a session", "GET", "/v1/runs/"+session, nil, ann)
	s.expect(200, fmt.Sprintf(`[{"id":%q,"languages":["bash"],`, session), "GET", "/v1/sessions", nil, ann)
	s.expect(200, `"idle_ms":0}]`, "GET", "/v1/sessions", nil, ann)
	s.expect(200, "[]", "GET", "/v1/sessions", nil, bob)

	next := s.expect(200, "running", "POST", "/v1/run", with(bash("echo $((x + 1))"), object{"session": session, "wait_ms": 1}), ann)
	s.expect(200, session, "DELETE", "/v1/runs/"+id, nil, ann)
	s.expect(200, `"stdout":"42\n"`, "GET", "/v1/runs/"+next.text("id")+"?wait_ms=600000", nil, ann)
	s.expect(204, "", "DELETE", "/v1/sessions/"+session, nil, ann)
	s.expect(200, "[]", "GET", "/v1/sessions", nil, ann)
}

func TestTestsCanBeALongRun(t *testing.T) {
	policy, program, open := gate(t)
	s := start(t, policy, httpserver.Options{})
	tag := object{"cases": []int{}}
	request := with(program, object{"wait_ms": 1, "tag": tag, "cases": []object{{"expected_stdout": "through"}, {"expected_stdout": "no"}}})
	stopped := s.expect(200, "running", "POST", "/v1/test", request).text("id")
	s.expect(200, "stopped on request", "DELETE", "/v1/runs/"+stopped, nil)
	id := s.expect(200, "running", "POST", "/v1/test", request).text("id")
	open()
	s.expect(200, `"tag":{"cases":[]},"passed":1,"failed":1`, "GET", "/v1/runs/"+id+"?wait_ms=600000", nil)
	short := s.do("POST", "/v1/test", with(request, object{"stop_on_failure": true, "cases": []object{{"expected_stdout": "no"}, {}}}))
	s.expect(200, "1 failed, 1 not run", "POST", "/mcp", toolCall("wait_run", object{"id": short.text("id")}))
	s.expect(200, "case 2 failed", "POST", "/mcp", toolCall("wait_run", object{"id": id}))
	s.expect(200, `"tag":{"cases":[]},"passed":1,"failed":1`, "POST", "/v1/test", with(request, object{"wait_ms": 0}))
}

func TestARepeatWithTheSameKeyRunsNothing(t *testing.T) {
	policy, program, open := gate(t)
	s := startWithTokens(t, policy)
	const key = "Idempotency-Key: one"
	program["code"] = "echo $SRANDOM$SRANDOM; " + program["code"].(string)

	// The first client goes away, and its run goes on.
	ctx, leave := context.WithCancel(t.Context())
	first, err := s.client.Do(s.request(ctx, "POST", "/v1/run", program, ann, key, events))
	if err != nil {
		t.Fatal(err)
	}
	defer first.Body.Close()
	_, random := readEvents(first).next(t)
	leave()
	s.awaitOpen(0)
	joined := make(chan reply)
	go func() { joined <- s.do("POST", "/v1/run", program, ann, key) }()
	s.awaitOpen(1)
	open()
	var want string
	_ = json.Unmarshal([]byte(random), &want)
	result := <-joined
	if later := s.do("POST", "/v1/run", program, ann, key); result.text("stdout") != want+"through\n" || later.body != result.body {
		t.Errorf("the first printed %q, and the repeats got %s and %s", want, result.body, later.body)
	}
	if others := s.expect(200, "through", "POST", "/v1/run", program, bob, key); strings.Contains(others.body, strings.TrimSpace(want)) {
		t.Error("another token got the result")
	}
	s.expect(422, "another request", "POST", "/v1/run", bash("true"), ann, key)
	s.expect(422, "another request", "POST", "/v1/test", program, ann, key)

	tests := with(bash("echo $SRANDOM$SRANDOM"), object{"cases": []object{{}}})
	once := s.expect(200, `"passed":1`, "POST", "/v1/test", tests, ann, key+"2")
	if twice := s.do("POST", "/v1/test", tests, ann, key+"2"); twice.body != once.body {
		t.Errorf("got %s after %s", twice.body, once.body)
	}
}

func TestARunCanBeStoppedByItsKeyEvenBeforeItComes(t *testing.T) {
	policy, program, _ := gate(t)
	s := startWithTokens(t, policy)
	const key, early = "Idempotency-Key: one", "Idempotency-Key: early"
	id := s.expect(200, "running", "POST", "/v1/run", with(program, object{"wait_ms": 1}), ann, key).text("id")
	s.expect(400, "Idempotency-Key", "DELETE", "/v1/runs", nil, ann)
	s.expect(404, "no run has", "DELETE", "/v1/runs", nil, bob, key)
	s.expect(200, "running", "GET", "/v1/runs/"+id, nil, ann)
	s.expect(200, "stopped on request", "DELETE", "/v1/runs", nil, ann, key)

	s.expect(404, "no run has", "DELETE", "/v1/runs", nil, ann, early)
	s.expect(404, "stopped before", "POST", "/v1/run", bash("echo ran"), ann, early)
	s.expect(200, "ran", "POST", "/v1/run", bash("echo ran"), bob, early)
}

func TestAFileComesWithAnInertPathToSaveItAt(t *testing.T) {
	s := start(t, sandpit.Policy{}, httpserver.Options{})
	id := s.do("POST", "/v1/run", bash("mkdir .vscode a; touch .vscode/tasks.json a/AGENTS.md 'a/b c'")).text("id")
	for file, want := range map[string]string{
		".vscode/tasks.json": "_vscode.inert%2Ftasks.json", "a/AGENTS.md": "a%2FAGENTS.md.inert", "a/b+c": "a%2Fb%20c",
	} {
		if got := s.expect(200, "", "GET", "/v1/files/"+id+"?path="+file, nil).header.Get("Sandpit-Save-As"); got != want {
			t.Errorf("%s is to be saved as %q, want %q", file, got, want)
		}
	}
}

func TestAKeyThatWasTurnedAwayCanBeUsedAgain(t *testing.T) {
	s := start(t, sandpit.Policy{MaxSessions: 1}, httpserver.Options{})
	request := with(bash("echo ran"), object{"session": "new"})
	session := s.do("POST", "/v1/run", request).text("session")
	s.expect(429, "sessions are open", "POST", "/v1/run", request, "Idempotency-Key: k")
	s.do("DELETE", "/v1/sessions/"+session, nil)
	s.expect(200, "ran", "POST", "/v1/run", request, "Idempotency-Key: k")
}

func TestADrainWaitsForALongRunAndItsCaller(t *testing.T) {
	policy, program, open := gate(t)
	s := start(t, policy, httpserver.Options{})
	id := s.expect(200, "running", "POST", "/v1/run", with(program, object{"wait_ms": 1})).text("id")
	s.drain()
	s.await("long runs to be refused", func() bool {
		return s.do("POST", "/v1/run", with(bash("true"), object{"wait_ms": 600000})).code == 503
	})
	s.expect(200, "served", "POST", "/v1/run", bash("echo served"))
	s.expect(200, "running", "GET", "/v1/runs/"+id, nil)
	open()
	s.awaitOutput(id, `"status":"ok"`)
	if err := <-s.done; err != nil {
		t.Error(err)
	}
}
