package api

import (
	"bytes"
	"encoding/json"
	"mime"
	"net/http"
	"path"
	"strconv"
	"strings"

	"github.com/sandpit/sandpit"
)

// HostFault words a result that has Retry. Its cause may be in either its error or its notes.
func HostFault(result *sandpit.Result) string {
	return strings.TrimSpace(result.Error + "\n" + strings.Join(result.Notes, "\n"))
}

// BeginJSON sends the headers of a JSON reply.
func BeginJSON(w http.ResponseWriter, status int) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	w.WriteHeader(status)
}

// WriteJSON sends a whole reply.
func WriteJSON(w http.ResponseWriter, status int, value any) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	// With its length, a reply is whole before its handler returns.
	w.Header().Set("Content-Length", strconv.Itoa(body.Len()))
	BeginJSON(w, status)
	_, _ = body.WriteTo(w)
}

// SetDownloadHeaders is for a file that a program or a caller made. Its HTML must not run with this server's origin.
func SetDownloadHeaders(w http.ResponseWriter, name, mimeType string) {
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(name)}))
	w.Header().Set("Content-Security-Policy", "sandbox")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Content-Type", mimeType)
}
