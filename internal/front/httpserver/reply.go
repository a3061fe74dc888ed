package httpserver

import (
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/api"
)

// A client must take each writeChunk of a reply within writeTimeout.
const (
	writeChunk   = 256 << 10
	writeTimeout = 30 * time.Second
)

// refuse answers with an error in the form that the route's clients read.
func refuse(w http.ResponseWriter, r *http.Request, status int, message string) {
	if service := apiOf(r); service != nil {
		// The service may send another status, even 200.
		auditorOf(r).recordRefusal(status)
		service.Refuse(w, status, message)
		return
	}
	if r.URL.Path == mcpPath {
		writeRPCError(w, status, nil, jsonrpc.CodeInvalidRequest, message)
		return
	}
	kind := sandpit.StatusRefused
	if status == http.StatusInternalServerError {
		kind = sandpit.StatusInternalError
	}
	reply := map[string]any{"status": kind, "error": message}
	if status == http.StatusTooManyRequests || status >= http.StatusInternalServerError {
		reply["retry"] = true
	}
	api.WriteJSON(w, status, reply)
}

// writeRPCError leaves out an id that is not known, since MCP allows no null there.
func writeRPCError(w http.ResponseWriter, status int, id json.RawMessage, code int64, message string) {
	response := map[string]any{"jsonrpc": "2.0", "error": jsonrpc.Error{Code: code, Message: message}}
	if id != nil {
		response["id"] = id
	}
	api.WriteJSON(w, status, response)
}

// boundWrites drops a client that stops reading. A timeout on the whole reply
// would also count the run.
func boundWrites(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		bounded := boundedWriter{w, http.NewResponseController(w)}
		// The server writes what is still buffered after the handler returns, and then lifts the deadline.
		defer bounded.arm()
		next.ServeHTTP(bounded, r)
	})
}

type boundedWriter struct {
	http.ResponseWriter
	controller *http.ResponseController
}

func (w boundedWriter) Write(p []byte) (written int, err error) {
	defer w.lift()
	for chunk := range slices.Chunk(p, writeChunk) {
		w.arm()
		n, err := w.ResponseWriter.Write(chunk)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

// FlushError is what http.ResponseController calls.
func (w boundedWriter) FlushError() error {
	w.arm()
	defer w.lift()
	return w.controller.Flush()
}

// SetReadDeadline is called by http.ResponseController too.
func (w boundedWriter) SetReadDeadline(deadline time.Time) error {
	return w.controller.SetReadDeadline(deadline)
}

func (w boundedWriter) arm() { _ = w.controller.SetWriteDeadline(time.Now().Add(writeTimeout)) }

// lift is needed between writes, as HTTP/2 resets even an idle stream at its deadline.
func (w boundedWriter) lift() { _ = w.controller.SetWriteDeadline(time.Time{}) }
