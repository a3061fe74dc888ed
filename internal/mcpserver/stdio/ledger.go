package stdio

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/sandpit/sandpit/internal/heap"
)

// Past either bound no more input is read. Calls beyond the server's cap are
// answered at once, so what fills the ledger is a client that is not reading.
const (
	maxOpenCalls = 4096
	maxOpenBytes = 48 << 20
)

// ledger tracks each call from its line until its reply has been written.
type ledger struct {
	// eased is signalled whenever a call leaves.
	eased chan struct{}

	mu           sync.Mutex
	count, bytes int
	unanswered   map[jsonrpc.ID]*openCall
	// sessions holds each Sandpit session's calls as they arrived. Only the
	// first is with the SDK, whose handlers start in no particular order.
	sessions map[string][]*openCall
}

type openCall struct {
	request   *jsonrpc.Request
	session   string
	size      int
	batch     *batch
	cancelled bool
}

func newLedger() *ledger {
	return &ledger{eased: make(chan struct{}, 1), unanswered: map[jsonrpc.ID]*openCall{}, sessions: map[string][]*openCall{}}
}

func (l *ledger) full(limit int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.count >= maxOpenCalls || l.bytes >= limit
}

func (l *ledger) empty() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.count == 0
}

// open enters a call, and reports whether it is its turn.
func (l *ledger) open(request *jsonrpc.Request, size int, group *batch) (turn bool, err error) {
	c := &openCall{request: request, session: sessionOf(request), size: size, batch: group}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.unanswered[request.ID] != nil {
		return false, fmt.Errorf("request id %.100v is already in use", request.ID.Raw())
	}
	l.unanswered[request.ID] = c
	l.count++
	l.bytes += size
	if c.session == "" {
		return true, nil
	}
	l.sessions[c.session] = append(l.sessions[c.session], c)
	return len(l.sessions[c.session]) == 1, nil
}

// sessionOf returns the session that a run_code call continues, or "".
func sessionOf(request *jsonrpc.Request) string {
	if request.Method != "tools/call" || !bytes.Contains(request.Params, []byte(`"session"`)) {
		return ""
	}
	var params struct {
		Name      string
		Arguments struct{ Session string }
	}
	if json.Unmarshal(request.Params, &params) != nil || params.Name != "run_code" || params.Arguments.Session == "new" {
		return ""
	}
	return params.Arguments.Session
}

// cancel acts on a notification if it is a cancellation. A cancelled call gets
// no reply. One that was still waiting its turn is dropped, and returned.
func (l *ledger) cancel(notification *jsonrpc.Request) (dropped *openCall) {
	if notification.Method != "notifications/cancelled" {
		return nil
	}
	var params struct{ RequestID any }
	decoder := json.NewDecoder(bytes.NewReader(notification.Params))
	decoder.UseNumber()
	if decoder.Decode(&params) != nil {
		return nil
	}
	id, err := jsonrpc.MakeID(params.RequestID)
	l.mu.Lock()
	defer l.mu.Unlock()
	c := l.unanswered[id]
	if err != nil || c == nil {
		return nil
	}
	c.cancelled = true
	place := slices.Index(l.sessions[c.session], c)
	if place <= 0 {
		return nil
	}
	l.sessions[c.session] = slices.Delete(l.sessions[c.session], place, place+1)
	delete(l.unanswered, id)
	l.count--
	l.bytes -= c.size
	return c
}

// answer frees a call's id and charges it for its reply until release. It also
// returns the request whose turn has come, if any.
func (l *ledger) answer(id jsonrpc.ID, replySize int) (c *openCall, next *jsonrpc.Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	c = l.unanswered[id]
	delete(l.unanswered, id)
	c.size += replySize
	l.bytes += replySize
	if queue := l.sessions[c.session]; len(queue) > 1 {
		l.sessions[c.session] = slices.Delete(queue, 0, 1)
		return c, queue[0].request
	}
	delete(l.sessions, c.session)
	return c, nil
}

func (l *ledger) release(c *openCall) {
	l.mu.Lock()
	l.count--
	l.bytes -= c.size
	l.mu.Unlock()
	// An idle server would keep the memory of a call that outlasted its decoding for minutes.
	heap.Expect(c.size)
	select {
	case l.eased <- struct{}{}:
	default:
	}
}
