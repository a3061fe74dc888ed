package sandpit

import (
	"encoding/json"
	"io"
	"io/fs"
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
	// Entry names the function that Params or a Case's Call goes to, such as "solve" or "Solution.twoSum". "none" calls nothing.
	Entry string `json:"entry,omitempty"`
	// Flags are added last to the compiler's options, or the interpreter's where there is no compiler.
	Flags []string `json:"flags,omitempty"`
	// Dependencies are packages to add to those inferred, or to pin them.
	Dependencies []string `json:"dependencies,omitempty"`
	// Files are put in the working folder first.
	Files []File `json:"files,omitempty"`
	// Session is "new" to start a session, or the id that an earlier result gave.
	Session string `json:"session,omitempty"`
	// TimeoutMS and MemoryMB default to the policy's, and are lowered to its maximum.
	TimeoutMS int64 `json:"timeout_ms,omitempty"`
	MemoryMB  int64 `json:"memory_mb,omitempty"`
	// CPULimitMS bounds the CPU time of all the program's processes. Without TimeoutMS, the time limit then follows from it.
	CPULimitMS int64 `json:"cpu_limit_ms,omitempty"`
	// StackMB is the main thread's stack, within the memory limit.
	StackMB int64 `json:"stack_mb,omitempty"`
	// MaxOutput is how many characters of each stream, and of the result, come
	// back inline. Zero means all that is kept.
	MaxOutput int `json:"max_output,omitempty"`
	// WaitMS, if set, is how long to wait for the end. A program that takes longer goes on by itself, and the
	// result has StatusRunning, the output so far and an ID for [Runner.WaitRun].
	WaitMS int64 `json:"wait_ms,omitempty"`
	// Tag is any JSON value of the caller's own. The result and the audit log repeat it.
	Tag json.RawMessage `json:"tag,omitempty"`

	// Folder holds the files that StdinFile, ExpectedFile and Source name. They are refused without it.
	// The FS of an [os.Root] keeps symbolic links from leaving it.
	Folder fs.FS `json:"-"`
	// StdinFile takes the place of Stdin. It is streamed, so it may be of any size.
	StdinFile string `json:"stdin_file,omitempty"`
	// StdinUpload takes the place of Stdin too. Like every id of an upload, it works only in a request to "sandpit serve".
	StdinUpload string `json:"stdin_upload,omitempty"`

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
	// Source names a file in the Request's Folder, in place of Content.
	Source string `json:"source,omitempty"`
	// Upload is the id of an upload, in place of Content.
	Upload string `json:"upload,omitempty"`
	// Encoding is "utf-8" (the default) or "base64".
	Encoding string `json:"encoding,omitempty"`
	// Executable sets the file's execute permission.
	Executable bool `json:"executable,omitempty"`
}
