package sandpit

import (
	"encoding/json"
	"time"

	"github.com/sandpit/sandpit/internal/engine"
)

// Status says how a call ended.
type Status string

// StatusRunning comes only with WaitMS. The last two statuses are not the program's doing.
const (
	StatusRunning       = Status(engine.StatusRunning)
	StatusOK            = Status(engine.StatusOK)
	StatusError         = Status(engine.StatusError)
	StatusCompileError  = Status(engine.StatusCompileError)
	StatusInstallError  = Status(engine.StatusInstallError)
	StatusTimeout       = Status(engine.StatusTimeout)
	StatusMemoryLimit   = Status(engine.StatusMemoryLimit)
	StatusRefused       = Status(engine.StatusRefused)
	StatusInternalError = Status(engine.StatusInternalError)
)

// Result is what came of a Request.
type Result struct {
	Status Status `json:"status"`
	// ExitCode is the program's, or 124 for a timeout, 137 for the memory limit
	// and 125 when Sandpit refused or failed. It is -1 while the program is running.
	ExitCode int    `json:"exit_code"`
	Stdout   string `json:"stdout"`
	// Stderr also holds the diagnostics of a compiler or an installer.
	Stderr string `json:"stderr"`
	// BetweenCalls is what a session's background work has printed since the last reply, on either
	// stream. What a language's earlier calls print during its next one is in Stdout and Stderr.
	BetweenCalls string `json:"between_calls,omitempty"`
	// Result is the entry function's value, or that of a final bare expression.
	// One longer than MaxOutput becomes a JSON string of its head and tail.
	Result json.RawMessage `json:"result,omitempty"`
	// Error is one line with the cause and, where known, the fix.
	Error string `json:"error,omitempty"`
	// Retry says that the host or a package index had a hand in this result. It is
	// no verdict on the program, and the same request may fare otherwise later.
	Retry bool `json:"retry,omitempty"`
	// Notes are what else the caller should know, such as a limit that was lowered.
	Notes []string `json:"notes,omitempty"`
	// Truncated says that the middle of a stream or of the result was cut. Where a stream had
	// to be cut, its redrawn lines, such as progress bars, are first reduced to their last state.
	Truncated bool `json:"truncated"`
	// Files are the files that the program made or changed.
	Files []FileInfo `json:"files,omitempty"`
	// ID names this run to ReadFile and WaitRun.
	ID string `json:"id,omitempty"`
	// Session is the id to pass in later requests.
	Session string `json:"session,omitempty"`
	// Installed lists the packages that this call installed, and those that its program's own package manager fetched.
	Installed []string `json:"installed,omitempty"`
	// Isolation is the tier that the program ran in.
	Isolation string `json:"isolation,omitempty"`
	// Tag is the request's.
	Tag json.RawMessage `json:"tag,omitempty"`

	DurationMS      float64 `json:"duration_ms"`
	CPUMS           float64 `json:"cpu_ms"`
	PeakMemoryBytes int64   `json:"peak_memory_bytes"`
}

// FileInfo describes a file that a program made or changed.
type FileInfo struct {
	// Path has U+FFFD and two hex digits for each byte that is not UTF-8. ReadFile takes it as it is.
	Path     string `json:"path"`
	Size     int64  `json:"size"`
	MIMEType string `json:"mime_type"`
	// SavedAs is the file's path on the host, when the policy has an OutDir.
	SavedAs string `json:"saved_as,omitempty"`
}

func resultOf(o *engine.Outcome) Result {
	result := Result{
		Status: Status(o.Status), ExitCode: o.ExitCode, Error: o.Message, Retry: o.Retry, Notes: o.Notes,
		Stdout: o.Stdout, Stderr: o.Stderr, BetweenCalls: o.BetweenCalls, Result: o.Value, Truncated: o.Truncated,
		ID: o.ID, Session: o.Session, Installed: o.Installed, Isolation: o.Isolation, Tag: o.Tag,
		DurationMS: milliseconds(o.Duration), CPUMS: milliseconds(o.CPU), PeakMemoryBytes: o.PeakMemory,
	}
	for _, file := range o.Files {
		result.Files = append(result.Files, FileInfo(file))
	}
	return result
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
