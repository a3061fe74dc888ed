package sandpit

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/lang/layout"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/text/jsonscan"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// Linux takes 128 KiB in one argument and usually 2 MiB in all, with a pointer for each.
const (
	maxArgBytes  = 128<<10 - 1
	maxArgsBytes = 1 << 20
)

// validate completes the job from its request, or refuses it. It touches no disk.
func (r *Runner) validate(q *Request, job *engine.Job) (err error) {
	e := engine.Of(r)
	if job.Language, err = e.Lookup(job.Policy, q.Language); err != nil {
		return err
	}
	switch {
	case q.Code == "":
		return engine.Refuse(ErrInvalid, "code is required")
	case len(q.Code) > engine.MaxCodeBytes:
		return engine.Refuse(ErrTooLarge, "code is larger than %d MiB; pass data as files or stdin", engine.MaxCodeBytes>>20)
	case len(q.Files) > engine.MaxFiles:
		return engine.TooMany("files", engine.MaxFiles)
	case job.Size > engine.MaxRequestBytes:
		return engine.RequestTooLarge()
	}
	allowed, notes, err := narrow(r.policy, q)
	if err != nil {
		return err
	}
	job.Timeout, job.Memory, job.Notes = allowed.timeout, allowed.memory, notes
	job.DefaultTimeout = q.TimeoutMS == 0
	if err := checkArgs(q.Args); err != nil {
		return err
	}
	if job.Params, err = checkParams(q.Params, job.Language, e.TakesParams(job.Language)); err != nil {
		return err
	}
	if err := e.CheckDependencies(job.Language, q.Dependencies); err != nil {
		return err
	}
	files, err := decodeFiles(q.Files)
	if err != nil {
		return err
	}
	if job.Program, err = layout.Program(job.Language, q.Code, files); err != nil {
		return engine.Refuse(ErrInvalid, "%v", err)
	}
	return checkPaths(job.Program.Files)
}

func checkCases(request *TestRequest) error {
	switch {
	case request.Session != "":
		return engine.Refuse(ErrInvalid, "test cases run in fresh sandboxes, so they take no session")
	case len(request.Cases) == 0:
		return engine.Refuse(ErrInvalid, "cases is required: a list of {stdin, args, expected_stdout}")
	case len(request.Cases) > engine.MaxCases:
		return engine.TooMany("cases", engine.MaxCases)
	}
	size := request.size()
	for i, c := range request.Cases {
		if size += len(c.Stdin) + listSize(c.Args); c.ExpectedStdout != nil {
			if size += len(*c.ExpectedStdout); len(*c.ExpectedStdout) > engine.MaxOutputBytes {
				return engine.Refuse(ErrTooLarge, "cases[%d]: expected_stdout is larger than the %d MiB kept of a stream; "+
					"compare a digest instead", i, engine.MaxOutputBytes>>20)
			}
		}
		if err := checkArgs(c.Args); err != nil {
			return fmt.Errorf("cases[%d]: %w", i, err)
		}
	}
	if size > engine.MaxRequestBytes {
		return engine.RequestTooLarge()
	}
	return nil
}

func (q *Request) size() int {
	size := len(q.Code) + len(q.Stdin) + len(q.Params) + listSize(q.Args) + listSize(q.Dependencies)
	for _, file := range q.Files {
		size += len(file.Path) + len(file.Content)
	}
	return size
}

func listSize(items []string) (size int) {
	for _, item := range items {
		size += len(item) + 8
	}
	return size
}

// limits are what one run gets.
type limits struct {
	timeout time.Duration
	memory  int64
}

// narrow gives the limits of a request, which never pass the policy's, and a
// note for each that was lowered. It compares before it multiplies, so that no
// number can overflow into a small or negative limit.
func narrow(p *Policy, q *Request) (l limits, notes []string, err error) {
	if q.TimeoutMS < 0 || q.MemoryMB < 0 || q.MaxOutput < 0 {
		return l, nil, engine.Refuse(ErrInvalid, "timeout_ms, memory_mb and max_output cannot be negative")
	}
	l = limits{p.Timeout, p.Memory}
	if q.TimeoutMS > p.MaxTimeout.Milliseconds() {
		l.timeout = p.MaxTimeout
		notes = append(notes, fmt.Sprintf("timeout_ms was lowered to %d, the most that --max-timeout allows",
			p.MaxTimeout.Milliseconds()))
	} else if q.TimeoutMS > 0 {
		l.timeout = time.Duration(q.TimeoutMS) * time.Millisecond
	}
	if q.MemoryMB > p.Memory>>20 {
		notes = append(notes, fmt.Sprintf("memory_mb was lowered to %d, the most that --memory allows", p.Memory>>20))
	} else if q.MemoryMB > 0 {
		l.memory = q.MemoryMB << 20
	}
	return l, notes, nil
}

func checkArgs(args []string) error {
	if listSize(args) > maxArgsBytes {
		return engine.Refuse(ErrTooLarge, "args hold more than %d MiB; pass data as stdin or files", maxArgsBytes>>20)
	}
	for i, arg := range args {
		if len(arg) > maxArgBytes {
			return engine.Refuse(ErrTooLarge, "args[%d] is 128 KiB or more; pass data as stdin or files", i)
		}
		if strings.ContainsRune(arg, 0) {
			return engine.Refuse(ErrInvalid, "args[%d] holds a NUL character, which no argument can; pass it as stdin", i)
		}
	}
	return nil
}

// checkParams returns params without surrounding space, or nil when there are none.
func checkParams(params json.RawMessage, l *toolchain.Language, takesParams bool) (json.RawMessage, error) {
	params = bytes.TrimSpace(params)
	switch {
	case len(params) == 0 || string(params) == "null":
		return nil, nil
	case jsonscan.TooDeep(params, engine.MaxJSONDepth):
		return nil, engine.Refuse(ErrTooLarge, "params is nested more than %d deep", engine.MaxJSONDepth)
	case !json.Valid(params):
		return nil, engine.Refuse(ErrInvalid, "params is not valid JSON: %v", json.Unmarshal(params, new(any)))
	case takesParams:
		return params, nil
	case params[0] == '{' && len(bytes.TrimSpace(params[1:])) == 1:
		// Models fill in every argument, and {} asks for nothing.
		return nil, nil
	}
	return nil, engine.Refuse(ErrInvalid, "params works in Python, JavaScript and TypeScript; "+
		"give %s its input as stdin, args or files", l.ID)
}

func decodeFiles(files []File) ([]sandbox.File, error) {
	decoded := make([]sandbox.File, len(files))
	for i, file := range files {
		name, _ := sandbox.CutOutputFolder(path.Clean(file.Path))
		name, _ = sandbox.CutInputFolder(name)
		if file.Path == "" || name == "." || strings.HasSuffix(file.Path, "/") {
			return nil, engine.Refuse(ErrInvalid, "files[%d] needs a path that names a file, such as data/input.csv", i)
		}
		if err := safefs.CheckPath(name); err != nil {
			return nil, engine.Refuse(ErrInvalid, "files[%d]: %.300v", i, err)
		}
		decoded[i] = sandbox.File{Path: name, Executable: file.Executable}
		switch strings.ToLower(file.Encoding) {
		case "", "utf-8", "utf8":
			decoded[i].Data = []byte(file.Content)
		case "base64":
			data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(file.Content, "=\r\n"))
			if err != nil {
				return nil, engine.Refuse(ErrInvalid, "the content of %q is not base64: %v", name, err)
			}
			decoded[i].Data = data
		default:
			return nil, engine.Refuse(ErrInvalid, "%q has the unknown encoding %.20q; use utf-8 or base64", name, file.Encoding)
		}
	}
	return decoded, nil
}

// checkPaths refuses files that would overwrite each other.
func checkPaths(files []sandbox.File) error {
	if len(files) < 2 {
		return nil
	}
	taken := make(map[string]bool, len(files))
	for _, file := range files {
		if taken[file.Path] {
			return engine.Refuse(ErrInvalid, "%q is given twice; each file needs a path of its own", file.Path)
		}
		taken[file.Path] = true
	}
	for _, file := range files {
		for dir := path.Dir(file.Path); dir != "."; dir = path.Dir(dir) {
			if taken[dir] {
				return engine.Refuse(ErrInvalid, "%q is a file, so it cannot also hold %q", dir, file.Path)
			}
		}
	}
	return nil
}
