package httpserver_test

import (
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/httpserver"
)

// initialize returns the header with the session id that the server issued.
func (s *server) initialize(token string) string {
	s.t.Helper()
	params := object{"protocolVersion": "2025-11-25", "capabilities": object{}, "clientInfo": object{"name": "test", "version": "1"}}
	r := s.expect(200, "serverInfo", "POST", "/mcp", object{"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params}, token)
	session := r.header.Get("Mcp-Session-Id")
	if session == "" {
		s.t.Fatal("no session id was issued")
	}
	return "Mcp-Session-Id: " + session
}

func callWithID(id any, program object) object {
	message := toolCall("run_code", program)
	message["id"] = id
	return message
}

// begin sends a POST to /mcp and does not wait for its reply.
func (s *server) begin(body any, headers ...string) <-chan reply {
	replied := make(chan reply, 1)
	go func() { replied <- s.do("POST", "/mcp", body, headers...) }()
	return replied
}

func (s *server) cancel(id any, headers ...string) {
	s.t.Helper()
	s.expect(202, "", "POST", "/mcp", object{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": object{"requestId": id}}, headers...)
}

func (s *server) awaitCancellable(calls int) {
	s.t.Helper()
	s.await("calls that can be cancelled", func() bool { return s.Cancellable() == calls })
}

func wantNoResponse(t *testing.T, r reply) {
	t.Helper()
	if r.code != 200 || r.header.Get("Content-Type") != "text/event-stream" || strings.Contains(r.body, "data:") {
		t.Errorf("a cancelled call got %d %q %s", r.code, r.header, r.body)
	}
}

func TestACancellationStopsOnlyItsOwnSessionsCall(t *testing.T) {
	t.Parallel()
	policy, waiting, open := gate(t)
	defer open()
	s := start(t, policy, httpserver.Options{TokenFile: tokenFile(t, "ann token-a\nbob token-b\n")})
	mine, other := s.initialize(ann), s.initialize(ann)
	const invented = "Mcp-Session-Id: invented"
	target := s.begin(callWithID(1, waiting), ann, mine)
	spared := map[string]<-chan reply{
		"the same id as a string": s.begin(callWithID("1", waiting), ann, mine),
		"another session":         s.begin(callWithID(1, waiting), ann, other),
		"no session":              s.begin(callWithID(1, waiting), ann),
		"an invented session":     s.begin(callWithID(1, waiting), ann, invented),
	}
	s.awaitOpen(5)
	s.awaitCancellable(3)

	s.cancel(1, bob, other)
	s.cancel(1, ann)
	s.cancel(1, ann, invented)
	s.cancel(2, ann, other)
	s.cancel(nil, ann, other)
	s.cancel(1, ann, mine)
	wantNoResponse(t, <-target)
	open()
	for what, replied := range spared {
		if r := <-replied; !strings.Contains(r.body, "through") {
			t.Errorf("%s: %s", what, r.body)
		}
	}
	s.awaitCancellable(0)
}

func TestACancellationFreesTheSlotEvenAfterARestart(t *testing.T) {
	t.Parallel()
	policy, waiting, open := gate(t)
	defer open()
	policy.Concurrency = 1
	session := start(t, sandpit.Policy{}, httpserver.Options{}).initialize(ann)
	s := start(t, policy, httpserver.Options{})
	replied := s.begin(callWithID("a", waiting), session)
	s.awaitCancellable(1)
	s.cancel("a", session)
	wantNoResponse(t, <-replied)
	s.expect(200, "status: ok", "POST", "/mcp", callWithID("a", bash(":")), session)
}

func TestACancellationLeavesTheRestOfABatch(t *testing.T) {
	t.Parallel()
	policy, waiting, open := gate(t)
	defer open()
	s := start(t, policy, httpserver.Options{})
	session := s.initialize(ann)
	replied := s.begin([]object{callWithID(1, waiting), callWithID(2, waiting)}, session)
	s.awaitCancellable(2)
	s.cancel(2, session)
	s.await("the cancelled run to end", func() bool { return strings.Contains(s.logged(), `"msg":"run"`) })
	open()
	if body := (<-replied).body; !strings.Contains(body, `"id":1,"result"`) || !strings.Contains(body, `"id":2,"error"`) {
		t.Errorf("got %s", body)
	}
}

func TestACancellationReachesTheReplicaThatRunsTheCall(t *testing.T) {
	t.Parallel()
	policy, waiting, open := gate(t)
	defer open()
	options := httpserver.Options{Token: "token-a", ClusterListen: "127.0.0.1:0", ClusterSecret: "a secret of some length"}
	issuer, runner, third := start(t, policy, options), start(t, policy, options), start(t, policy, options)
	session := issuer.initialize(ann)
	for i, receiver := range []*server{issuer, runner, third} {
		replied := runner.begin(callWithID(i, waiting), ann, session)
		issuer.awaitCancellable(1)
		receiver.cancel(i, ann, session)
		wantNoResponse(t, <-replied)
		issuer.awaitCancellable(0)
	}

	// This call is forwarded to the owner of its Sandpit session.
	next := object{"language": "bash", "code": "sleep 600"}
	next["session"] = runner.expect(200, "", "POST", "/v1/run", object{"language": "bash", "code": ":", "session": "new"}, ann).text("session")
	replied := third.begin(callWithID("forwarded", next), ann, session)
	issuer.awaitCancellable(1)
	third.cancel("forwarded", ann, session)
	wantNoResponse(t, <-replied)
	issuer.awaitCancellable(0)

	replied = runner.begin(callWithID("outlives the issuer", waiting), ann, session)
	issuer.awaitCancellable(1)
	issuer.drain()
	issuer.await("the issuer to stop", func() bool { return len(issuer.done) > 0 })
	open()
	if r := <-replied; !strings.Contains(r.body, "through") {
		t.Errorf("got %s", r.body)
	}
	third.expect(200, "status: ok", "POST", "/mcp", callWithID("later", bash(":")), ann, session)
}
