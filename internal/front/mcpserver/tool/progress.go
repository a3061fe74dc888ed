package tool

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit/internal/progress"
)

const (
	// heartbeat repeats the last message for clients that give up on a silent call.
	heartbeat = 10 * time.Second
	// linePeriod is how often the program's latest line is looked at.
	linePeriod = 200 * time.Millisecond
)

type notifierKey struct{}

// notifier sends a call's progress from a timer, so that an install, which
// outlives the call, never waits on a client that is not reading.
type notifier struct {
	timer *time.Timer

	mu      sync.Mutex
	waiting []string
	current string
	// latestLine is nil until there is a run to watch.
	latestLine func() string

	// sending is held across a notification, so that none follows the reply.
	sending sync.Mutex
	sent    int
	stopped bool
	// line is the last that was sent of the program's, and lastSent when any message was.
	line     string
	lastSent time.Time
}

// withProgress makes progress.Report notify the client, if it asked for progress.
func withProgress(ctx context.Context, request *mcp.CallToolRequest) (_ context.Context, stop func()) {
	token := request.Params.GetProgressToken()
	if token == nil {
		return ctx, func() {}
	}
	n := &notifier{lastSent: time.Now()}
	n.sending.Lock()
	defer n.sending.Unlock()
	n.timer = time.AfterFunc(linePeriod, func() {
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
	return progress.With(context.WithValue(ctx, notifierKey{}, n), n.report), n.stop
}

// watch is engine.Options.Watch.
func (n *notifier) watch(latestLine func() string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.latestLine = latestLine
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
	messages, step, latestLine := n.waiting, n.current, n.latestLine
	n.waiting = nil
	n.timer.Reset(linePeriod)
	n.mu.Unlock()
	if latestLine != nil {
		if line := latestLine(); line != "" && line != n.line {
			messages, n.line = append(messages, line), line
		}
	}
	if messages == nil && time.Since(n.lastSent) >= heartbeat {
		messages = []string{cmp.Or(step, n.line, "running")}
	}
	for _, message := range messages {
		n.sent, n.lastSent = n.sent+1, time.Now()
		send(n.sent, Cut(message, 1000))
	}
}

func (n *notifier) stop() {
	n.sending.Lock()
	defer n.sending.Unlock()
	n.stopped = true
	n.watch(nil) // It holds the request.
	n.timer.Stop()
}
