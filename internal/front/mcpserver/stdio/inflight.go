package stdio

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit/internal/front/heap"
	"github.com/sandpit/sandpit/internal/front/mcpserver/rpc"
)

// Past either bound no more input is read. Calls beyond the server's cap are
// answered at once, so what reaches a bound is a client that is not reading.
const (
	maxOpenCalls = 4096
	maxOpenBytes = 48 << 20
)

// callsInFlight tracks each call from its line until its reply has been written.
type callsInFlight struct {
	// released is signalled whenever a call leaves.
	released chan struct{}

	mu           sync.Mutex
	count, bytes int
	unanswered   map[jsonrpc.ID]*openCall
	// sessions holds each Sandpit session's calls as they arrived. Only the
	// first has been handed on, since handlers start in no particular order.
	sessions map[string][]*openCall
}

type openCall struct {
	id jsonrpc.ID
	// One of these two is set.
	request  *jsonrpc.Request
	toolCall *rpc.ToolCall
	// ctx is for a tool call that does not pass through the SDK, and stop ends it.
	ctx  context.Context
	stop context.CancelFunc

	session   string
	size      int
	batch     *batch
	cancelled bool
	// handled is kept only where there is an audit log.
	handled atomic.Bool
}

func newCallsInFlight() *callsInFlight {
	return &callsInFlight{
		released: make(chan struct{}, 1), unanswered: map[jsonrpc.ID]*openCall{}, sessions: map[string][]*openCall{},
	}
}

func (f *callsInFlight) full(limit int) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.count >= maxOpenCalls || f.bytes >= limit
}

func (f *callsInFlight) empty() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.count == 0
}

// open enters a call, and reports whether it is its turn.
func (f *callsInFlight) open(c *openCall) (turn bool, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.unanswered[c.id] != nil {
		return false, fmt.Errorf("request id %.100v is already in use", c.id.Raw())
	}
	f.unanswered[c.id] = c
	f.count++
	f.bytes += c.size
	if c.session == "" {
		return true, nil
	}
	f.sessions[c.session] = append(f.sessions[c.session], c)
	return len(f.sessions[c.session]) == 1, nil
}

// sessionOf returns the session that a run_code call continues, or "".
func sessionOf(call *rpc.ToolCall) string {
	if call.Params.Name != "run_code" || !bytes.Contains(call.Params.Arguments, []byte(`"session"`)) {
		return ""
	}
	var arguments struct{ Session string }
	if json.Unmarshal(call.Params.Arguments, &arguments) != nil || arguments.Session == "new" {
		return ""
	}
	return arguments.Session
}

// arguments returns those of a tool call, which the SDK was given without them.
func (f *callsInFlight) arguments(request *mcp.CallToolRequest) json.RawMessage {
	f.mu.Lock()
	defer f.mu.Unlock()
	if c := f.unanswered[request.ID]; c != nil && c.toolCall != nil {
		return c.toolCall.Params.Arguments
	}
	return request.Params.Arguments
}

// cancel acts on a notification if it is a cancellation. A cancelled call gets
// no reply. One that was still waiting its turn is dropped, and returned.
func (f *callsInFlight) cancel(notification *jsonrpc.Request) (dropped *openCall) {
	if notification.Method != "notifications/cancelled" {
		return nil
	}
	var params struct{ RequestID json.RawMessage }
	if json.Unmarshal(notification.Params, &params) != nil {
		return nil
	}
	id := rpc.ParseID(params.RequestID)
	f.mu.Lock()
	defer f.mu.Unlock()
	c := f.unanswered[id]
	if c == nil {
		return nil
	}
	c.cancelled = true
	c.stop()
	place := slices.Index(f.sessions[c.session], c)
	if place <= 0 {
		return nil
	}
	f.sessions[c.session] = slices.Delete(f.sessions[c.session], place, place+1)
	delete(f.unanswered, id)
	f.count--
	f.bytes -= c.size
	return c
}

// answer frees a call's id and counts its reply's size until release. It also
// returns the call whose turn has come, if any.
func (f *callsInFlight) answer(id jsonrpc.ID, replySize int) (c *openCall, next *openCall) {
	f.mu.Lock()
	defer f.mu.Unlock()
	c = f.unanswered[id]
	delete(f.unanswered, id)
	c.size += replySize
	f.bytes += replySize
	if queue := f.sessions[c.session]; len(queue) > 1 {
		f.sessions[c.session] = slices.Delete(queue, 0, 1)
		return c, queue[0]
	}
	delete(f.sessions, c.session)
	return c, nil
}

func (f *callsInFlight) release(c *openCall) {
	c.stop()
	f.mu.Lock()
	f.count--
	f.bytes -= c.size
	f.mu.Unlock()
	// An idle server would keep the memory of a call that outlasted its decoding for minutes.
	heap.Expect(c.size)
	if c.toolCall != nil {
		heap.Answered(c.toolCall.Params.Arguments)
	}
	select {
	case f.released <- struct{}{}:
	default:
	}
}
