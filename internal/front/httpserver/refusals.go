package httpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// A refusalWriter gives the refusals on /mcp the status and the JSON error of every other
// route. The SDK would send a full queue as a tool's result, and its own refusals as plain text.
// It also drops the reply to a call that was cancelled, whose stream then ends with no response.
type refusalWriter struct {
	http.ResponseWriter
	// call is the context of the request's only call, if that can be cancelled.
	call context.Context

	// The SDK writes from goroutines of its own.
	mu    sync.Mutex
	begun bool
	// status is set when the SDK's reply is held back.
	status  int
	message string
}

// queueFull replaces the SDK's reply with one that proxies and clients know to retry.
func (w *refusalWriter) queueFull(refusal error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.begun {
		w.status, w.message = http.StatusTooManyRequests, refusal.Error()
	}
}

// passes settles whether the SDK's reply, which goes on with that status or text, reaches the client.
func (w *refusalWriter) passes(status int, text []byte) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.begun && status >= http.StatusBadRequest && strings.HasPrefix(w.Header().Get("Content-Type"), "text/plain") {
		w.status = status
	}
	if w.begun = true; w.status != 0 {
		w.message = cmp.Or(w.message, strings.TrimSpace(string(text)))
	}
	return w.status == 0
}

func (w *refusalWriter) WriteHeader(status int) {
	if w.passes(status, nil) {
		w.ResponseWriter.WriteHeader(status)
	}
}

func (w *refusalWriter) Write(p []byte) (int, error) {
	if !w.passes(0, p) || w.call != nil && wasCancelled(w.call) {
		return len(p), nil
	}
	return w.ResponseWriter.Write(p)
}

// FlushError is what http.ResponseController calls.
func (w *refusalWriter) FlushError() error {
	if !w.passes(0, nil) {
		return nil
	}
	return http.NewResponseController(w.ResponseWriter).Flush()
}

// finish sends the refusal of request, if there is one.
func (w *refusalWriter) finish(request []byte) {
	if w.passes(0, nil) {
		return
	}
	var message struct{ ID json.RawMessage }
	_ = json.Unmarshal(request, &message) // a batch has no id
	writeRPCError(w.ResponseWriter, w.status, message.ID, jsonrpc.CodeInvalidRequest, w.message)
}
