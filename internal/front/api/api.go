// Package api is what an adapter needs to serve another service's HTTP API. Each adapter is a package beneath it.
//
// The server sees to tokens, quotas, the audit log and replicas, as for its own routes. An adapter only translates.
package api

import (
	"io"
	"net/http"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/uploads"
)

// An API is one service's routes. It lives as long as its server.
type API struct {
	// KeyHeader, if set, is where the service's clients send their key. Authorization: Bearer works too.
	KeyHeader string
	// KeyInQuery takes the key from a query parameter of the same name too.
	KeyInQuery bool
	// KeyAsPassword takes the key from Basic authentication too, for clients whose only setting is a URL.
	// Where there is no password, the user's name is the key.
	KeyAsPassword bool
	// Refuse writes an error in the service's own form. It is given the status that the JSON API would send.
	Refuse func(w http.ResponseWriter, status int, message string)
	Routes []Route
}

// A Route is one operation.
type Route struct {
	// Method and Path make a pattern of [http.ServeMux].
	Method, Path string
	// Public lets anyone in, as a health check does, and gives Serve an empty Call.
	Public bool
	// Claims is for a route that has the pattern of one of Sandpit's own. It says which requests are the adapter's.
	Claims func(*http.Request) bool
	// Streams leaves the request's body for Serve to read, with an upload's limits in place of a request's.
	Streams bool
	// IDs, if set, returns the ids that a request is about, so that it can be sent to the replica that owns them.
	// Each must have come from Call.NewID, an upload or a result.
	IDs   func(r *http.Request, body []byte) []string
	Serve func(w http.ResponseWriter, r *http.Request, call Call)
}

// A Call is a request that has been let in.
type Call struct {
	// Caller is the name of its token. What an adapter keeps for one caller is not for another.
	Caller string
	// Runner has the caller's policy, and finds only its runs, sessions and uploads.
	Runner *sandpit.Runner
	// Body is the whole request, unless the route streams it.
	Body    []byte
	Uploads Uploads
	// NewID makes an id that cannot be guessed, and that among replicas names this one.
	NewID func() string
	// AskOwner is for a request whose ids may have several owners. If another replica owns id, it
	// decodes the JSON that a GET of target has from there. The error is for an owner that gave none.
	AskOwner func(id, target string, answer any) (isElsewhere bool, _ error)
	// AuditInvalid gives the audit log the line of a program that the adapter refuses, where the body does not
	// have it as "code" or has several. The request then gets no line of its own.
	AuditInvalid func(code string)
	// Fail answers with an error of Runner, of Uploads or of a streamed body, through the API's Refuse.
	Fail func(error)
}

// Uploads are the caller's files in the server's upload store, under its quota and lifetime.
type Uploads interface {
	// Add stores content, whose size is negative where it is not known.
	Add(content io.Reader, size int64) (*uploads.Upload, error)
	// Open finds an upload at any replica, and keeps it readable until it is closed.
	Open(id string) (content io.ReadCloser, size int64, _ error)
	// Renew starts an upload's lifetime again. It and Remove find only an upload of this replica's.
	Renew(id string) error
	Remove(id string) error
}
