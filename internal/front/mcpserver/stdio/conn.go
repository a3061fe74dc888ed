package stdio

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit/internal/engine"
)

// conn is the SDK's Transport and Connection for one client.
type conn struct {
	calls    *callsInFlight
	incoming chan jsonrpc.Message
	direct   *directCalls
	// audit is nil where there is no log.
	audit *engine.Engine

	// turn is held by the one goroutine that is writing.
	turn chan struct{}
	out  io.Writer
	// writes counts each write as it starts and as it ends, so it is odd during one.
	writes atomic.Int64

	closeOnce sync.Once
	closed    chan struct{}
	// err is why closed was closed.
	err error
}

func newConn(out io.Writer) *conn {
	return &conn{
		calls: newCallsInFlight(), incoming: make(chan jsonrpc.Message),
		turn: make(chan struct{}, 1), out: out, closed: make(chan struct{}),
	}
}

func (c *conn) Connect(context.Context) (mcp.Connection, error) { return c, nil }
func (c *conn) SessionID() string                               { return "" }

func (c *conn) Close() error {
	c.stop(nil)
	return nil
}

func (c *conn) stop(err error) {
	c.closeOnce.Do(func() {
		c.err = err
		close(c.closed)
	})
}

func (c *conn) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-c.incoming:
		return message, nil
	case <-c.closed:
		return nil, io.EOF
	}
}

func (c *conn) deliver(message jsonrpc.Message) {
	select {
	case c.incoming <- message:
	case <-c.closed:
	}
}

func (c *conn) readFrom(in io.Reader) {
	lines := bufio.NewReaderSize(in, 64<<10)
	for {
		if !c.awaitRoom(maxOpenBytes) {
			return
		}
		// Long lines wait sooner, so that a large call cannot shut out its own cancellation.
		items, isBatch, err := readLine(lines, maxLine, func() { c.awaitRoom(maxOpenBytes / 3) })
		c.accept(items, isBatch)
		if errors.Is(err, io.EOF) {
			c.stop(c.drain())
			return
		}
		if err != nil {
			c.stop(fmt.Errorf("reading from the client: %w", err))
			return
		}
	}
}

// awaitRoom reports false if the connection closed first.
func (c *conn) awaitRoom(limit int) bool {
	for c.calls.full(limit) {
		select {
		case <-c.calls.released:
		case <-c.closed:
			return false
		}
	}
	return true
}

func (c *conn) accept(items []item, isBatch bool) {
	var group *batch
	if isBatch {
		group = &batch{open: len(items)}
	}
	for _, item := range items {
		request, _ := item.message.(*jsonrpc.Request)
		switch {
		case item.toolCall != nil:
			call := &openCall{id: item.toolCall.ID, toolCall: item.toolCall, session: sessionOf(item.toolCall)}
			call.ctx, call.stop = context.WithCancel(c.direct.ctx)
			c.open(call, item.size, group)
		case request == nil:
			if item.rejection != nil {
				c.recordRefusal(nil, "refused", "invalid")
			}
			// The server asks nothing, so a response from the client needs no one.
			c.answer(group, item.rejection)
		case !request.IsCall():
			if dropped := c.calls.cancel(request); dropped != nil {
				c.recordRefusal(dropped, "cancelled", "")
				c.answer(dropped.batch, nil)
			}
			c.deliver(request)
			c.answer(group, nil)
		default:
			c.open(&openCall{id: request.ID, request: request, stop: func() {}}, item.size, group)
		}
	}
}

func (c *conn) open(call *openCall, size int, group *batch) {
	call.size, call.batch = size, group
	switch turn, err := c.calls.open(call); {
	case err != nil:
		call.stop()
		c.recordRefusal(call, "refused", "invalid")
		c.answer(group, reject(nil, jsonrpc.CodeInvalidRequest, err.Error()).rejection)
	case turn:
		c.start(call)
	}
}

// start hands on a call whose turn has come.
func (c *conn) start(call *openCall) {
	switch {
	case call.toolCall == nil:
		c.deliver(call.request)
	case c.direct.takes(call.toolCall):
		c.direct.start(func() {
			if response := c.direct.respond(call.ctx, call.toolCall); c.direct.ctx.Err() == nil {
				c.finish(call.id, response)
			}
		})
	default:
		c.deliver(call.toolCall.Request(nil))
	}
}

// drain waits for the calls in flight to be answered.
func (c *conn) drain() error {
	check := time.NewTicker(stallTimeout)
	defer check.Stop()
	for before := c.writes.Load(); !c.calls.empty(); {
		select {
		case <-c.calls.released:
		case <-c.closed:
			return nil
		case <-check.C:
			now := c.writes.Load()
			if now == before && now%2 == 1 {
				return errors.New("the client closed its input and stopped reading replies")
			}
			before = now
		}
	}
	return nil
}

func (c *conn) Write(_ context.Context, message jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	response, ok := message.(*jsonrpc.Response)
	if !ok {
		c.writeLine(data)
		return nil
	}
	if call := c.calls.find(response.ID); call != nil && !call.handled.Load() {
		c.recordRefusal(call, "refused", "invalid")
	}
	c.finish(response.ID, data)
	return nil
}

// finish sends a call's response, and starts the call that waited for it.
func (c *conn) finish(id jsonrpc.ID, data []byte) {
	answered, next := c.calls.answer(id, len(data))
	defer c.calls.release(answered)
	if answered.cancelled {
		data = nil
	}
	c.answer(answered.batch, data)
	if answered.request != nil && answered.request.Method == "initialize" {
		c.direct.initialized.Store(c.direct.session.InitializeParams() != nil)
	}
	if next != nil {
		c.start(next)
	}
}

// answer sends the reply to one item, or nil for none. A batch's replies go together.
func (c *conn) answer(group *batch, reply []byte) {
	if group != nil {
		reply = group.add(reply)
	}
	if reply != nil {
		c.writeLine(reply)
	}
}

// awaitWrites returns once the replies that are ready have been written. Programs
// wait here, or each queued call would add a reply for a client that is not reading.
func (c *conn) awaitWrites(ctx context.Context) {
	select {
	case c.turn <- struct{}{}:
		<-c.turn
	case <-ctx.Done():
	case <-c.closed:
	}
}

func (c *conn) writeLine(data []byte) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-c.closed:
		return
	}
	c.writes.Add(1)
	defer c.writes.Add(1)
	if _, err := c.out.Write(append(data, '\n')); err != nil {
		c.stop(fmt.Errorf("writing to the client: %w", err))
	}
}
