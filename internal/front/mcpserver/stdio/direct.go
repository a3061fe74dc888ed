package stdio

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit/internal/front/mcpserver/rpc"
)

// directCalls takes tool calls straight to the server's handlers. The SDK's way there passes through three
// goroutines and decodes a call twice more, which costs as much as all that the engine does for a short program.
type directCalls struct {
	session *mcp.ServerSession
	// handle is the server's whole chain of middleware.
	handle mcp.MethodHandler
	// ctx ends with the connection.
	ctx    context.Context
	cancel context.CancelFunc
	// initialized says that initialize has been answered.
	initialized atomic.Bool

	// One worker waits on next between calls, since a new goroutine would have to grow its stack again.
	next    chan func()
	waiting atomic.Bool
	// mu keeps a worker from starting once wait has begun.
	mu      sync.Mutex
	workers sync.WaitGroup
}

func newDirectCalls(ctx context.Context, server *mcp.Server) *directCalls {
	d := &directCalls{next: make(chan func())}
	d.ctx, d.cancel = context.WithCancel(context.WithoutCancel(ctx))
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		d.handle = next
		return next
	})
	return d
}

// takes reports whether the SDK has nothing to check in a call, or to add to its
// reply. It has both in the revisions whose calls each name their protocol version.
func (d *directCalls) takes(call *rpc.ToolCall) bool {
	return d.initialized.Load() && call.Params.Meta[mcp.MetaKeyProtocolVersion] == nil
}

// start runs work in another goroutine, unless the connection has ended.
func (d *directCalls) start(work func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ctx.Err() != nil {
		return
	}
	select {
	case d.next <- work:
	default:
		d.workers.Go(func() {
			for ; work != nil; work = d.awaitWork() {
				work()
				work = nil // It holds the request.
			}
		})
	}
}

// awaitWork returns nil to a worker that is not needed.
func (d *directCalls) awaitWork() func() {
	if d.waiting.Swap(true) {
		return nil
	}
	defer d.waiting.Store(false)
	select {
	case work := <-d.next:
		return work
	case <-d.ctx.Done():
		return nil
	}
}

// stop cancels the calls in flight, and returns once they have ended.
func (d *directCalls) stop() {
	d.mu.Lock()
	d.cancel()
	d.mu.Unlock()
	d.workers.Wait()
}

// respond runs a call, and returns the response as the SDK would encode it.
func (d *directCalls) respond(ctx context.Context, call *rpc.ToolCall) []byte {
	var encoded []byte
	result, err := d.handle(ctx, rpc.MethodCallTool, &mcp.CallToolRequest{Session: d.session, Params: &call.Params, ID: call.ID})
	// json.Marshal would scan and copy what the method returns.
	if own, ok := result.(json.Marshaler); ok && err == nil {
		encoded, err = own.MarshalJSON()
	} else if err == nil {
		encoded, err = json.Marshal(result)
	}
	if number, ok := call.ID.Raw().(int64); ok && err == nil {
		return envelope(strconv.AppendInt(nil, number, 10), encoded)
	}
	if err != nil && !errors.As(err, new(*jsonrpc.Error)) {
		err = &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: err.Error()}
	}
	response, _ := jsonrpc.EncodeMessage(&jsonrpc.Response{ID: call.ID, Result: encoded, Error: err}) // each part is valid
	return response
}

// envelope leaves room for the line's end.
func envelope(id, result []byte) []byte {
	line := slices.Concat([]byte(`{"jsonrpc":"2.0","id":`), id, []byte(`,"result":`), result, []byte("}\n"))
	return line[:len(line)-1]
}
