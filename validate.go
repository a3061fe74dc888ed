package sandpit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/lang"
	"github.com/sandpit/sandpit/internal/lang/harness"
	"github.com/sandpit/sandpit/internal/lang/layout"
	"github.com/sandpit/sandpit/internal/text/jsonscan"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// Linux takes 128 KiB in one argument and usually 2 MiB in all, with a pointer for each.
const (
	maxArgBytes  = 128<<10 - 1
	maxArgsBytes = 1 << 20
)

const (
	maxFlagsBytes = 64 << 10
	maxEntryBytes = 1 << 10
)

// validate completes the job from its request, or refuses it. It touches no disk but the request's Folder and uploads.
func (r *Runner) validate(q *Request, testCode string, job *engine.Job) (err error) {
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
	if len(job.Tag) > 0 && !json.Valid(job.Tag) {
		job.Tag = nil
		return engine.Refuse(ErrInvalid, "tag is not valid JSON")
	}
	if err := narrow(r.policy, q, job); err != nil {
		return err
	}
	if err := cmp.Or(checkArgs(q.Args), checkFlags(q.Flags)); err != nil {
		return err
	}
	if err := holdUploads(job, q.uploadIDs()); err != nil {
		return err
	}
	if job.Stdin, err = stdinOf(q.Folder, job.Uploads, q.Stdin, q.StdinFile, q.StdinUpload); err != nil {
		return err
	}
	if job.Params, err = checkParams(q.Params, job.Language, e.TakesParams(job.Language)); err != nil {
		return err
	}
	// Data sets name the entry function of every language's test code.
	if job.Entry, err = checkEntry(q.Entry, job, e.TakesParams(job.Language) || testCode != ""); err != nil {
		return err
	}
	if err := e.CheckDependencies(job.Language, q.Dependencies); err != nil {
		return err
	}
	files, err := decodeFiles(q.Files, q.Folder, &job.Size)
	if err != nil {
		return err
	}
	if err := loadUploads(q.Files, files, job); err != nil {
		return err
	}
	if err := job.Language.CheckFlags(q.Flags); err != nil {
		return engine.Refuse(ErrInvalid, "%v", err)
	}
	switch {
	case testCode != "":
		job.Program, err = harness.Program(job.Language, q.Code, testCode, files)
	case job.Options.Plain:
		job.Program, err = layout.PlainProgram(job.Language, q.Code, files)
	default:
		job.Program, err = layout.Program(job.Language, q.Code, files)
	}
	if err != nil {
		return engine.Refuse(ErrInvalid, "%v", err)
	}
	// A session keeps its flags, and a long one may lie within the whole request's buffer.
	job.Program.Flags = slices.Clip(job.Program.Flags)
	for _, flag := range q.Flags {
		job.Program.Flags = append(job.Program.Flags, strings.Clone(flag))
	}
	job.Dependencies = harness.Dependencies(job.Program, job.Dependencies)
	if err := checkPaths(job.Program.Files); err != nil {
		return err
	}
	return separateStreamed(job)
}

func (q *Request) size() int {
	return len(q.Code) + len(q.Stdin) + len(q.Params) + listSize(q.Args) + listSize(q.Flags) + listSize(q.Dependencies) +
		filesSize(q.Files)
}

func filesSize(files []File) (size int) {
	for _, file := range files {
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

func checkFlags(flags []string) error {
	if listSize(flags) > maxFlagsBytes {
		return engine.Refuse(ErrTooLarge, "flags hold more than %d KiB", maxFlagsBytes>>10)
	}
	for i, flag := range flags {
		if flag == "" || strings.ContainsRune(flag, 0) {
			return engine.Refuse(ErrInvalid, "flags[%d] is empty or holds a NUL character", i)
		}
	}
	return nil
}

var entryName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[\pL_$][\pL\pM\pN_$]*(\.[\pL_$][\pL\pM\pN_$]*)*$`)
})

func checkEntry(entry string, job *engine.Job, isCalled bool) (string, error) {
	switch {
	case entry == "":
	case len(entry) > maxEntryBytes || !entryName().MatchString(entry):
		return "", engine.Refuse(ErrInvalid, "entry %.60q is not a function's name, such as solve or Solution.twoSum", entry)
	case entry == lang.NoEntry && job.Params != nil && string(job.Params) != "{}":
		return "", engine.Refuse(ErrInvalid, "entry is none, so no function can be given params; leave one of them out")
	case entry != lang.NoEntry && !isCalled:
		return "", engine.Refuse(ErrInvalid, "entry works in Python, JavaScript and TypeScript, and not in %s", job.Language.ID)
	}
	return entry, nil
}

// checkParams returns params without surrounding space, or nil when there are none.
func checkParams(params json.RawMessage, l *toolchain.Language, takesParams bool) (json.RawMessage, error) {
	if params = bytes.TrimSpace(params); len(params) == 0 || string(params) == "null" {
		return nil, nil
	}
	if params, err := checkJSON("params", params); err != nil || takesParams {
		return params, err
	}
	if !hasParams(params) {
		return nil, nil
	}
	return nil, engine.Refuse(ErrInvalid, "params works in Python, JavaScript and TypeScript; "+
		"give %s its input as stdin, args or files", l.ID)
}

// hasParams passes over {}, since models fill in every argument.
func hasParams(params json.RawMessage) bool {
	params = bytes.TrimSpace(params)
	isEmpty := len(params) == 0 || params[0] == '{' && len(bytes.TrimSpace(params[1:])) == 1
	return !isEmpty && string(params) != "null"
}

// checkJSON returns a field's value without surrounding space.
func checkJSON(field string, text []byte) (json.RawMessage, error) {
	value := bytes.TrimSpace(text)
	switch {
	case jsonscan.TooDeep(value, engine.MaxJSONDepth):
		return nil, engine.Refuse(ErrTooLarge, "%s is nested more than %d deep", field, engine.MaxJSONDepth)
	case !json.Valid(value):
		return nil, engine.Refuse(ErrInvalid, "%s is not valid JSON: %v", field, json.Unmarshal(value, new(any)))
	}
	return value, nil
}
