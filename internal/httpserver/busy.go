package httpserver

import (
	"encoding/json"
	"net/http"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// A busyWriter turns an MCP call that met a full queue into a 429, which proxies
// and clients know to retry. The SDK would send the tool's refusal as a 200.
type busyWriter struct {
	http.ResponseWriter

	// The SDK writes from goroutines of its own.
	mu      sync.Mutex
	begun   bool
	refusal error
}

// refuse drops the SDK's reply, unless that has begun.
func (w *busyWriter) refuse(refusal error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.begun {
		w.refusal = refusal
	}
}

// passes reports whether the SDK's reply goes to the client, which is then settled.
func (w *busyWriter) passes() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.begun = true
	return w.refusal == nil
}

func (w *busyWriter) WriteHeader(status int) {
	if w.passes() {
		w.ResponseWriter.WriteHeader(status)
	}
}

func (w *busyWriter) Write(p []byte) (int, error) {
	if !w.passes() {
		return len(p), nil
	}
	return w.ResponseWriter.Write(p)
}

// FlushError is what http.ResponseController calls.
func (w *busyWriter) FlushError() error {
	if !w.passes() {
		return nil
	}
	return http.NewResponseController(w.ResponseWriter).Flush()
}

// finish sends the refusal of request, if there is one.
func (w *busyWriter) finish(request []byte) {
	if w.passes() {
		return
	}
	var message struct{ ID json.RawMessage }
	_ = json.Unmarshal(request, &message) // it has been decoded before
	writeRPCError(w.ResponseWriter, http.StatusTooManyRequests, message.ID, jsonrpc.CodeInvalidRequest, w.refusal.Error())
}
