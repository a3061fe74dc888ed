package sandpit

import (
	"encoding/json"
	"io"
)

// Request is one program to run. It can narrow the Runner's Policy and never widen it.
type Request struct {
	// Language is an id or alias, in any letter case.
	Language string `json:"language"`
	// Code is the program. One Markdown fence around all of it is removed.
	Code  string   `json:"code"`
	Stdin string   `json:"stdin,omitempty"`
	Args  []string `json:"args,omitempty"`
	// Params is the JSON value to call the program's entry function with.
	Params json.RawMessage `json:"params,omitempty"`
	// Dependencies are packages to add to those inferred, or to pin them.
	Dependencies []string `json:"dependencies,omitempty"`
	// Files are put in the working folder first.
	Files []File `json:"files,omitempty"`
	// Session is "new" to start a session, or the id that an earlier result gave.
	Session string `json:"session,omitempty"`
	// TimeoutMS and MemoryMB default to the policy's, and are lowered to its maximum.
	TimeoutMS int64 `json:"timeout_ms,omitempty"`
	MemoryMB  int64 `json:"memory_mb,omitempty"`
	// MaxOutput is how many characters of each stream, and of the result, come
	// back inline. Zero means all that is kept.
	MaxOutput int `json:"max_output,omitempty"`

	// Input, when set, is streamed to the program in place of Stdin.
	Input io.Reader `json:"-"`
	// Stdout and Stderr, when set, also receive the program's output as it is written.
	Stdout io.Writer `json:"-"`
	Stderr io.Writer `json:"-"`
	// Progress, when set, receives a line for each slow step, such as an install.
	Progress func(message string) `json:"-"`
}

// File is an input file.
type File struct {
	// Path is relative to the working folder.
	Path    string `json:"path"`
	Content string `json:"content"`
	// Encoding is "utf-8" (the default) or "base64".
	Encoding string `json:"encoding,omitempty"`
	// Executable sets the file's execute permission.
	Executable bool `json:"executable,omitempty"`
}

// TestRequest is one program and the cases to run it on. Its Request has no
// session, and its Stdin and Args serve cases that give none.
type TestRequest struct {
	Request
	Cases []Case `json:"cases"`
	// StopOnFailure leaves out the cases after the first that fails.
	StopOnFailure bool `json:"stop_on_failure,omitempty"`
}

// Case is one run of a program under test.
type Case struct {
	Stdin string   `json:"stdin,omitempty"`
	Args  []string `json:"args,omitempty"`
	// ExpectedStdout is compared ignoring white space at the end of lines and
	// of the output. When it is nil the case passes on exit code 0.
	ExpectedStdout *string `json:"expected_stdout,omitempty"`
}
