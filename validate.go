package sandpit

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/sandpit/sandpit/internal/deps"
	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// Linux takes 128 KiB in one argument and usually 2 MiB in all, with a pointer for each.
const (
	maxArgBytes  = 128<<10 - 1
	maxArgsBytes = 1 << 20
)

func errRequestTooLarge() error {
	return refuse(ErrTooLarge, "the request is larger than %d MiB; show large data to the program with --mount", MaxRequestBytes>>20)
}

func errTooMany(what string, most int) error {
	return refuse(ErrTooLarge, "the request has more than %d %s", most, what)
}

// validate fills in the job from its request, or refuses it. It touches no disk.
func (r *Runner) validate(j *job) (err error) {
	q := &j.request
	if j.language, err = r.lookup(q.Language); err != nil {
		return err
	}
	switch {
	case q.Code == "":
		return refuse(ErrInvalid, "code is required")
	case len(q.Code) > MaxCodeBytes:
		return refuse(ErrTooLarge, "code is larger than %d MiB; pass data as files or stdin", MaxCodeBytes>>20)
	case len(q.Files) > MaxFiles:
		return errTooMany("files", MaxFiles)
	case q.size() > MaxRequestBytes:
		return errRequestTooLarge()
	}
	if j.limits, j.notes, err = narrow(&r.policy, q); err != nil {
		return err
	}
	if err := checkArgs(q.Args); err != nil {
		return err
	}
	if q.Params, err = checkParams(j.language, q.Params); err != nil {
		return err
	}
	if err := deps.Check(j.language, q.Dependencies); err != nil {
		return refuse(ErrInvalid, "%v", err)
	}
	files, err := decodeFiles(q.Files)
	if err != nil {
		return err
	}
	if j.program, err = j.language.Program(q.Code, files); err != nil {
		return refuse(ErrInvalid, "%v", err)
	}
	return checkPaths(j.program.Files)
}

// lookup finds a language that the policy offers.
func (r *Runner) lookup(name string) (*language.Language, error) {
	if name == "" {
		return nil, refuse(ErrInvalid, "language is required, such as python, javascript or bash")
	}
	l, err := r.table.Lookup(name[:min(len(name), 64)])
	if err != nil {
		return nil, refuse(ErrInvalid, "%v", err)
	}
	if !r.policy.offers(l.ID) {
		return nil, refuse(ErrInvalid, "%s is not offered here; --languages allows %s", l.ID, strings.Join(r.policy.Languages, ", "))
	}
	return l, nil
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
		return l, nil, refuse(ErrInvalid, "timeout_ms, memory_mb and max_output cannot be negative")
	}
	l = limits{p.Timeout, p.Memory}
	if q.TimeoutMS > p.MaxTimeout.Milliseconds() {
		l.timeout = p.MaxTimeout
		notes = append(notes, fmt.Sprintf("timeout_ms was lowered to %d, the most that --max-timeout allows", p.MaxTimeout.Milliseconds()))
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
		return refuse(ErrTooLarge, "args hold more than %d MiB; pass data as stdin or files", maxArgsBytes>>20)
	}
	for i, arg := range args {
		if len(arg) > maxArgBytes {
			return refuse(ErrTooLarge, "args[%d] is 128 KiB or more; pass data as stdin or files", i)
		}
		if strings.ContainsRune(arg, 0) {
			return refuse(ErrInvalid, "args[%d] holds a NUL character, which no argument can; pass it as stdin", i)
		}
	}
	return nil
}

// checkParams returns params without surrounding space, or nil when there are none.
func checkParams(l *language.Language, params json.RawMessage) (json.RawMessage, error) {
	params = bytes.TrimSpace(params)
	switch {
	case len(params) == 0 || string(params) == "null":
		return nil, nil
	case tooDeep(params):
		return nil, refuse(ErrTooLarge, "params is nested more than %d deep", maxJSONDepth)
	case !json.Valid(params):
		return nil, refuse(ErrInvalid, "params is not valid JSON: %v", json.Unmarshal(params, new(any)))
	case l.Driver != "" && l.Driver != "bash":
		return params, nil
	case params[0] == '{' && len(bytes.TrimSpace(params[1:])) == 1:
		// Models fill in every argument, and {} asks for nothing.
		return nil, nil
	}
	return nil, refuse(ErrInvalid, "params works in Python, JavaScript and TypeScript; give %s its input as stdin, args or files", l.ID)
}

func decodeFiles(files []File) ([]sandbox.File, error) {
	decoded := make([]sandbox.File, len(files))
	for i, file := range files {
		name := path.Clean(file.Path)
		if file.Path == "" || name == "." || strings.HasSuffix(file.Path, "/") {
			return nil, refuse(ErrInvalid, "files[%d] needs a path that names a file, such as data/input.csv", i)
		}
		if err := safefs.CheckPath(name); err != nil {
			return nil, refuse(ErrInvalid, "files[%d]: %.300v", i, err)
		}
		decoded[i] = sandbox.File{Path: name, Executable: file.Executable}
		switch strings.ToLower(file.Encoding) {
		case "", "utf-8", "utf8":
			decoded[i].Data = []byte(file.Content)
		case "base64":
			data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(file.Content, "=\r\n"))
			if err != nil {
				return nil, refuse(ErrInvalid, "the content of %q is not base64: %v", name, err)
			}
			decoded[i].Data = data
		default:
			return nil, refuse(ErrInvalid, "%q has the unknown encoding %.20q; use utf-8 or base64", name, file.Encoding)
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
			return refuse(ErrInvalid, "%q is given twice; each file needs a path of its own", file.Path)
		}
		taken[file.Path] = true
	}
	for _, file := range files {
		for dir := path.Dir(file.Path); dir != "."; dir = path.Dir(dir) {
			if taken[dir] {
				return refuse(ErrInvalid, "%q is a file, so it cannot also hold %q", dir, file.Path)
			}
		}
	}
	return nil
}
