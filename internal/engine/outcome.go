package engine

import (
	"encoding/json"
	"time"
)

// Status says how a call ended. The root package explains each to its users.
type Status string

// The last two are not the program's doing.
const (
	StatusRunning       Status = "running"
	StatusOK            Status = "ok"
	StatusError         Status = "error"
	StatusCompileError  Status = "compile_error"
	StatusInstallError  Status = "install_error"
	StatusTimeout       Status = "timeout"
	StatusMemoryLimit   Status = "memory_limit"
	StatusRefused       Status = "refused"
	StatusInternalError Status = "internal_error"
)

// Exit codes that are Sandpit's and not the program's.
const (
	exitRunning = -1
	exitTimeout = 124
	exitSandpit = 125
	exitMemory  = 137
)

// A Verdict is how a call ended.
type Verdict struct {
	Status   Status
	ExitCode int
	// Message is one line with the cause and, where known, the fix.
	Message string
	// Retry says that the host or a package index had a hand in it.
	Retry bool
	// Err is nil unless the status is refused or internal_error.
	Err error

	// diagnostics are a compiler's or an installer's, for stderr.
	diagnostics string
}

// An Outcome is what came of a Job.
type Outcome struct {
	Verdict
	Stdout, Stderr string
	// BetweenCalls is what a session has printed since its last reply, apart from this call's own output.
	BetweenCalls string
	// Value is the entry function's, or that of a final bare expression.
	Value     json.RawMessage
	Truncated bool
	Notes     []string
	Files     []File
	// ID is set where the run is kept for ReadFile, and Session where later jobs can join one.
	ID, Session string
	Tag         json.RawMessage
	Installed   []string
	Isolation   string

	// Signal is the one that ended the program, or zero.
	Signal int

	Duration, CPU time.Duration
	PeakMemory    int64
}

// A File is one that a program made or changed.
type File struct {
	// Path is escaped as by output.EscapePath.
	Path     string
	Size     int64
	MIMEType string
	// SavedAs is its path in the policy's OutDir.
	SavedAs string
}
