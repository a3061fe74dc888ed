package httpserver_test

import (
	"sync"
	"testing"

	"github.com/sandpit/sandpit/internal/front/httpserver"
)

func TestOneTokenCannotTakeTheWholeQueue(t *testing.T) {
	t.Parallel()
	policy, held, open := gate(t)
	policy.Concurrency = 1
	s := start(t, policy, httpserver.Options{TokenFile: tokenFile(t, "ann token-a\nbob token-b\n")})
	var calls sync.WaitGroup
	defer calls.Wait()
	defer open()

	calls.Go(func() { s.expect(200, "through", "POST", "/v1/run", held, ann) })
	s.awaitOpen(1)
	const flood = 200
	codes := make(chan int, flood)
	for range flood {
		calls.Go(func() { codes <- s.do("POST", "/v1/run", held, ann).code })
	}
	// Nothing can finish while the gate is shut, so the first reply is a refusal.
	if code := <-codes; code != 429 {
		t.Errorf("a call past the token's share got %d", code)
	}
	s.await("the flood to be queued or refused", func() bool { return s.open() == flood-len(codes) })
	s.await("the share to be full", func() bool { return s.open() == 1+16 })
	if r := s.expect(429, "the queue is full", "POST", "/mcp", toolCall("run_code", held), ann); r.header.Get("Retry-After") == "" || r.fields["id"] != 1.0 {
		t.Errorf("over MCP: got %v and %s", r.header, r.body)
	}
	s.expect(429, `"retry":true`, "POST", "/v1/run", held, ann)
	calls.Go(func() { s.expect(200, "through", "POST", "/v1/run", held, bob) })
	s.await("another token's call to be queued", func() bool { return s.open() == flood-len(codes)+1 })
}

func TestADrainLetsRunningCallsFinish(t *testing.T) {
	t.Parallel()
	policy, held, open := gate(t)
	s := start(t, policy, httpserver.Options{})
	s.await("readiness", func() bool { return s.do("GET", "/readyz", nil).code == 200 })
	var calls sync.WaitGroup
	defer calls.Wait()
	defer open()
	calls.Go(func() { s.expect(200, "through", "POST", "/v1/run", held) })
	calls.Go(func() { s.expect(200, "through", "POST", "/mcp", toolCall("run_code", held)) })
	s.awaitOpen(2)

	s.drain()
	s.await("/readyz to fail", func() bool { return s.do("GET", "/readyz", nil).code == 503 })
	s.expect(200, "ok", "GET", "/healthz", nil)
	s.expect(200, "late", "POST", "/v1/run", bash("echo late"))
	s.expect(503, "refused", "POST", "/v1/run", object{"language": "bash", "code": ":", "session": "new"})
	if len(s.done) > 0 {
		t.Error("the server stopped before its calls had finished")
	}
	open()
	calls.Wait()
	s.await("the server to stop", func() bool { return len(s.done) > 0 })
}
