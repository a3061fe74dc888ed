// Package stdio serves MCP on a pair of streams. It replaces the SDK's
// transport, which ends at the first malformed or over-long line, drops the
// replies in flight at end of input, and reads on while the client does not.
package stdio

import (
	"context"
	"errors"
	"io"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/mcpserver/tool"
)

const (
	// maxLine leaves room for JSON-RPC's envelope around the largest request.
	maxLine = engine.MaxRequestBytes + 4<<10
	// stallTimeout is how long a write may stall once the input has ended.
	stallTimeout = 10 * time.Second
	// stopGrace is how long cancelled calls get to unwind.
	stopGrace = 2 * time.Second
)

// Serve answers the client until its input ends and every call is answered,
// until it stops listening, or until ctx ends, which cancels the calls in
// flight. Handlers see the values of ctx.
func Serve(ctx context.Context, server *mcp.Server, in io.Reader, out io.Writer) error {
	c := newConn(out)
	ctx = tool.WithConnection(ctx, func(o *engine.Options) { o.BeforeRun = c.awaitWrites })
	if c.audit, _ = ctx.Value(auditKey{}).(*engine.Engine); c.audit != nil {
		server.AddReceivingMiddleware(c.calls.markHandled)
	}
	c.direct = newDirectCalls(ctx, server)
	defer c.direct.cancel()
	session, err := server.Connect(tool.WithArguments(ctx, c.calls.arguments), c, nil)
	if err != nil {
		return err
	}
	c.direct.session = session
	go c.readFrom(polled(in))
	defer context.AfterFunc(ctx, func() { c.stop(nil) })()
	<-c.closed

	// A write to a full pipe cannot be interrupted, so the wait is bounded.
	ended := make(chan error, 1)
	go func() {
		c.direct.stop()
		ended <- session.Wait()
	}()
	select {
	case <-ended:
	case <-time.After(stopGrace):
	}
	if errors.Is(c.err, syscall.EPIPE) {
		return nil
	}
	return c.err
}
