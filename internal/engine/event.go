package engine

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"os"
	"time"

	"github.com/sandpit/sandpit/internal/engine/audit"
	"github.com/sandpit/sandpit/internal/text"
)

// An Event describes a finished call. It holds no code, output, id, error message or secret.
type Event struct {
	// Call is "run" or "test", or the route or tool of a call that no engine got.
	Call                                string
	Caller, Language, Status, Isolation string
	QueueWait, RunTime, Total           time.Duration
	// Pool, Build and Packages are "hit", "miss", or empty where they played no part.
	Pool, Build, Packages string
	Tag                   json.RawMessage
	// Reason is the kind of a refusal.
	Reason string

	// The rest is set only where there is an audit log.
	CodeSHA256 string
	// Address is the client's, for a call that a server turned away.
	Address string
	Contacts
	// HostsUnseen says that the program had the host's network, where Sandpit sees none of its connections.
	HostsUnseen bool
}

// maxLoggedTag keeps a caller from filling the disk with a few calls.
const maxLoggedTag = 4 << 10

// An auditLine is an Event as the log has it. Operators keep these, so a field is never renamed or removed.
type auditLine struct {
	Time       string          `json:"time"`
	Caller     string          `json:"caller"`
	Call       string          `json:"call"`
	Status     string          `json:"status"`
	Reason     string          `json:"reason,omitempty"`
	Address    string          `json:"address,omitempty"`
	CodeSHA256 string          `json:"code_sha256"`
	Tag        json.RawMessage `json:"tag,omitempty"`
	TagSHA256  string          `json:"tag_sha256,omitempty"`
	Language   string          `json:"language,omitempty"`
	Isolation  string          `json:"isolation,omitempty"`
	RunMS      int64           `json:"run_ms,omitempty"`
	TotalMS    int64           `json:"total_ms,omitempty"`

	Hosts       []string `json:"hosts,omitempty"`
	Denied      []string `json:"hosts_denied,omitempty"`
	HostsUnseen bool     `json:"hosts_unseen,omitempty"`
	Services    []string `json:"services,omitempty"`
	Packages    []string `json:"packages,omitempty"`
	Incomplete  bool     `json:"incomplete,omitempty"`
	Lost        int      `json:"lost,omitempty"`
}

func (line auditLine) encode() []byte {
	line.Time = time.Now().UTC().Format("2006-01-02T15:04:05.000Z")
	encoded, _ := json.Marshal(line) // Record has checked the tag.
	return append(encoded, '\n')
}

// openAudit returns nil for an empty path.
func openAudit(path string) (*audit.Log, error) {
	if path == "" {
		return nil, nil
	}
	return audit.Open(path, os.Stderr, func(count int) []byte {
		return auditLine{Call: "lost", Status: string(StatusRefused), Lost: count}.encode()
	})
}

// Audits says whether there is an audit log.
func (e *Engine) Audits() bool { return e.audit != nil }

// Record writes an event in the audit log, if there is one. A front end calls it for what it refuses by itself.
func (e *Engine) Record(event Event) {
	if e.audit == nil {
		return
	}
	line := auditLine{
		Caller: event.Caller, Call: event.Call, Status: event.Status, Reason: event.Reason, Address: event.Address,
		CodeSHA256: event.CodeSHA256, Language: event.Language, Isolation: event.Isolation,
		RunMS: event.RunTime.Milliseconds(), TotalMS: event.Total.Milliseconds(),
		Hosts: event.Hosts, Denied: event.Denied, HostsUnseen: event.HostsUnseen, Services: event.Services,
		Packages: event.Used, Incomplete: event.Incomplete,
	}
	if len(event.Tag) > maxLoggedTag {
		line.TagSHA256 = Digest(text.ViewString(event.Tag))
	} else if json.Valid(event.Tag) {
		line.Tag = bytes.ToValidUTF8(event.Tag, []byte("\uFFFD"))
	}
	// Whatever may have run has been placed in a tier.
	e.audit.Write(line.encode(), event.Isolation == "")
}

// CheckAudit refuses a call whose line could not be written.
func (e *Engine) CheckAudit() error {
	if e.audit == nil {
		return nil
	}
	if err := e.audit.Check(); err != nil {
		return Refuse(ErrUnavailable, "the audit log cannot be written (%v), so no program may run; try again later", err)
	}
	return nil
}

// Digest gives the SHA-256 of a request's code, or nothing where it had none.
func Digest(code string) string {
	if code == "" {
		return ""
	}
	sum := sha256.Sum256(text.ViewBytes(code))
	return hex.EncodeToString(sum[:])
}

// Reason names the kind of a refusal, and is empty for any other error.
func Reason(err error) string {
	for kind, reason := range reasons {
		if errors.Is(err, kind) {
			return reason
		}
	}
	return ""
}

var reasons = map[error]string{
	ErrInvalid: "invalid", ErrTooLarge: "too_large", ErrNotFound: "not_found", ErrKeyReused: "key_reused",
	ErrBusy: "busy", ErrUnavailable: "unavailable",
}
