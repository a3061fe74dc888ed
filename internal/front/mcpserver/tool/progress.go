package tool

import (
	"context"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit/internal/progress"
)

// heartbeat repeats the last step for clients that give up on a silent call.
const heartbeat = 10 * time.Second

// notifier sends a call's progress from a timer, so that an install, which
// outlives the call, never waits on a client that is not reading.
type notifier struct {
	timer *time.Timer

	mu      sync.Mutex
	waiting []string
	current string

	// sending is held across a notification, so that none follows the reply.
	sending sync.Mutex
	sent    int
	stopped bool
}

// withProgress makes progress.Report notify the client, if it asked for progress.
func withProgress(ctx context.Context, request *mcp.CallToolRequest) (_ context.Context, stop func()) {
	token := request.Params.GetProgressToken()
	if token == nil {
		return ctx, func() {}
	}
	n := &notifier{}
	n.sending.Lock()
	defer n.sending.Unlock()
	n.timer = time.AfterFunc(heartbeat, func() {
		n.flush(func(count int, message string) {
			if ctx.Err() != nil {
				return // Nothing may be sent about a call that was cancelled.
			}
			// Progress is advisory, and a dead connection fails the reply too.
			_ = request.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{
				ProgressToken: token, Progress: float64(count), Message: message,
			})
		})
	})
	return progress.With(ctx, n.report), n.stop
}

// report takes a step's line, or "" when the slow steps are over.
func (n *notifier) report(message string) {
	const maxWaiting = 16
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.current = message; message != "" && len(n.waiting) < maxWaiting {
		n.waiting = append(n.waiting, message)
		n.timer.Reset(0)
	}
}

func (n *notifier) flush(send func(count int, message string)) {
	n.sending.Lock()
	defer n.sending.Unlock()
	if n.stopped {
		return
	}
	n.mu.Lock()
	messages := n.waiting
	if n.waiting = nil; messages == nil {
		if messages = []string{n.current}; n.current == "" {
			messages[0] = "running"
		}
	}
	n.timer.Reset(heartbeat)
	n.mu.Unlock()
	for _, message := range messages {
		n.sent++
		send(n.sent, Cut(message, 1000))
	}
}

func (n *notifier) stop() {
	n.sending.Lock()
	defer n.sending.Unlock()
	n.stopped = true
	n.timer.Stop()
}
