package judge0

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/kballard/go-shellquote"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
)

// A submission is one that has not ended.
type submission struct {
	token    string
	language offer
	// inputs has those of inputFields that were given, decoded.
	inputs map[string]string
	limits map[string]float64
	// settings are the fields that a reply repeats as they are.
	settings object

	flags, args []string
	files       []sandpit.File

	mergesOutput, hasNetwork, choseWallTime bool

	created time.Time
	started atomic.Bool
}

// problems are the body of a 422: what is wrong with each field.
type problems map[string][]string

func (all problems) add(field, format string, args ...any) {
	all[field] = append(all[field], fmt.Sprintf(format, args...))
}

// newSubmission checks one submission's params. One that has problems must not run.
func newSubmission(p params, isBase64 bool, offers map[int]offer, limits []limit) (*submission, problems) {
	wrong := problems{}
	s := &submission{
		inputs: map[string]string{}, limits: map[string]float64{}, created: time.Now(),
		mergesOutput: p.isOn("redirect_stderr_to_stdout"), hasNetwork: p.isOn("enable_network"),
		choseWallTime: !isBlank(p[wallTimeLimit]),
	}
	s.settings = object{"redirect_stderr_to_stdout": s.mergesOutput, "enable_network": s.hasNetwork}
	for _, name := range inputFields {
		if value, given := p[name]; given && (isBase64 || name == additionalFiles) {
			s.inputs[name] = decode64(value)
		} else if given {
			s.inputs[name] = value
		}
	}
	s.readLanguage(p, offers, wrong)
	s.readLimits(p, limits, wrong)
	s.readProgram(wrong)
	s.flags, s.args = s.readWords(p, "compiler_options", wrong), s.readWords(p, "command_line_arguments", wrong)
	if len(s.flags) > 0 && s.language.language != nil && !s.language.takesOptions {
		wrong.add("compiler_options", "setting compiler options is only allowed for compiled languages, apart from TypeScript")
	}
	if !isBlank(p["callback_url"]) {
		wrong.add("callback_url", "setting callback is not allowed")
	}
	return s, wrong
}

// code is what the audit log has the digest of: the source, or else a multi-file program's zip.
func (s *submission) code() string { return cmp.Or(s.inputs[sourceCode], s.inputs[additionalFiles]) }

func (s *submission) readLanguage(p params, offers map[int]offer, wrong problems) {
	given := strings.TrimSpace(p["language_id"])
	if given == "" {
		wrong.add("language_id", "can't be blank")
	}
	id := p.languageID()
	var found bool
	if s.language, found = offers[id]; !found {
		wrong.add("language_id", "language with id %.20s doesn't exist", given)
	} else if !s.language.available {
		wrong.add("language_id", "language with id %d is not available: %s", id, s.language.hint)
	}
	s.settings["language_id"], s.settings["language"] = id, object{"id": id, "name": s.language.title}
}

func (s *submission) readLimits(p params, limits []limit, wrong problems) {
	for _, l := range limits {
		value, problem := l.read(p)
		if problem != "" {
			wrong.add(l.name, "%s", problem)
		}
		if s.limits[l.name], s.settings[l.name] = value, int64(value); l.isTime {
			s.settings[l.name] = decimal(value)
		}
	}
	for _, name := range perProcessLimits {
		s.settings[name] = p.isOn(name)
	}
}

func (s *submission) readProgram(wrong problems) {
	l, source, archive := s.language.language, s.inputs[sourceCode], s.inputs[additionalFiles]
	switch isMultiFile := l != nil && l.isMultiFile(); {
	case !isMultiFile && isBlank(source):
		wrong.add(sourceCode, "can't be blank")
	case isMultiFile && !isBlank(source):
		wrong.add(sourceCode, "must be blank")
	case isMultiFile && archive == "":
		wrong.add(additionalFiles, "can't be blank")
	case len(source) > engine.MaxCodeBytes && l != nil && l.script == "":
		wrong.add(sourceCode, "is too long (maximum is %d bytes)", engine.MaxCodeBytes)
	}
	if archive != "" && l != nil {
		var err error
		if s.files, err = extract(archive, l.sourceFile); err != nil {
			wrong.add(additionalFiles, "%v", err)
		}
	}
}

// readWords splits a field as a shell would, without the characters that Judge0 removes. Nothing is expanded.
func (s *submission) readWords(p params, name string, wrong problems) []string {
	const longest = 512
	line, given := p[name]
	if !given {
		return nil
	}
	if s.settings[name] = line; utf8.RuneCountInString(line) > longest {
		wrong.add(name, "is too long (maximum is %d characters)", longest)
		return nil
	}
	words, err := shellquote.Split(strings.Map(func(c rune) rune {
		if strings.ContainsRune("$&;<>|`", c) {
			return -1
		}
		return c
	}, strings.TrimSpace(line)))
	if err != nil {
		wrong.add(name, "cannot be split into words: %s", strings.ToLower(err.Error()))
	}
	return words
}

// request gives the submission in Sandpit's terms.
func (s *submission) request() sandpit.Request {
	l := s.language
	whole := func(name string, scale float64) int64 { return int64(math.Ceil(s.limits[name] * scale)) }
	memory := whole(memoryLimit, 1.0/1024)
	q := sandpit.Request{
		Language: l.runs, Code: cmp.Or(l.script, s.inputs[sourceCode]), Entry: "none",
		Stdin: s.inputs[stdin], Args: s.args, Flags: slices.Concat(l.flags, s.flags), Files: s.files,
		// For Judge0's sandbox too, a CPU time or a stack of zero means no limit.
		TimeoutMS: whole(wallTimeLimit, 1000), CPULimitMS: whole(cpuTimeLimit, 1000),
		MemoryMB: memory, StackMB: min(cmp.Or(whole(stackLimit, 1.0/1024), memory), memory),
	}
	if l.script != "" && !l.isMultiFile() {
		q.Files = append(slices.Clip(q.Files), sandpit.File{Path: l.sourceFile, Content: s.inputs[sourceCode], Executable: true})
	}
	return q
}

func (s *submission) state() status {
	if !s.started.Load() {
		return inQueue
	}
	return processing
}

// size is the memory that it holds.
func (s *submission) size() (bytes int) {
	for _, input := range s.inputs {
		bytes += len(input)
	}
	for _, file := range s.files {
		bytes += len(file.Path) + len(file.Content)
	}
	return bytes
}
