package sandboxfusion

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/lang"
)

// A request is the body of /run_code.
type request struct {
	Code       *string            `json:"code"`
	Language   string             `json:"language"`
	Stdin      string             `json:"stdin"`
	Files      map[string]*string `json:"files"`
	FetchFiles []string           `json:"fetch_files"`
	// A json.Number may also be a string, as with pydantic.
	CompileTimeout json.Number `json:"compile_timeout"`
	RunTimeout     json.Number `json:"run_timeout"`
	MemoryLimitMB  json.Number `json:"memory_limit_MB"`

	language                   language
	compileTimeout, runTimeout time.Duration
	// memoryMB is zero where the request sets no limit.
	memoryMB int64
}

// A fieldError is how FastAPI reports a body that does not fit its model.
type fieldError struct {
	Type     string   `json:"type"`
	Location []string `json:"loc"`
	Message  string   `json:"msg"`
}

func decode(body []byte) (*request, *fieldError) {
	q := new(request)
	err := json.Unmarshal(body, q)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return nil, &fieldError{"value_error", []string{"body", wrong.Field}, fmt.Sprintf("Input cannot be a %.40s", wrong.Value)}
	} else if err != nil {
		return nil, &fieldError{"json_invalid", []string{"body"}, fmt.Sprintf("%.200v", err)}
	}
	var known bool
	switch q.language, known = languages[q.Language]; {
	case q.Code == nil:
		return nil, &fieldError{"missing", []string{"body", "code"}, "Field required"}
	case !known:
		names := strings.Join(slices.Sorted(maps.Keys(languages)), ", ")
		return nil, &fieldError{"literal_error", []string{"body", "language"}, "Input should be one of " + names}
	}
	q.compileTimeout, q.runTimeout = timeout(q.CompileTimeout), timeout(q.RunTimeout)
	q.memoryMB = int64(bounded(q.MemoryLimitMB))
	maps.DeleteFunc(q.Files, func(name string, content *string) bool {
		// SandboxFusion leaves both kinds out.
		return content == nil || strings.Contains(name, "IGNORE_THIS_FILE")
	})
	return q, nil
}

// timeout is never zero, which to Sandpit means the default.
func timeout(seconds json.Number) time.Duration {
	return time.Duration(max(math.Round(bounded(cmp.Or(seconds, "10"))*1000), 1)) * time.Millisecond
}

// bounded keeps a number from overflowing. One that is absent is zero, and one out of range is parsed as infinite.
func bounded(number json.Number) float64 {
	value, _ := number.Float64()
	return min(max(value, 0), math.MaxInt32)
}

func (q *request) program() (sandpit.Request, error) {
	program := sandpit.Request{
		// An empty program runs, where Sandpit would refuse it.
		Language: q.language.id, Code: cmp.Or(*q.Code, "\n"), Entry: lang.NoEntry, Flags: q.language.flags,
		Stdin: q.Stdin, TimeoutMS: q.runTimeout.Milliseconds(), MemoryMB: q.memoryMB,
	}
	if q.language.id == "" {
		return program, fmt.Errorf("the language %s is not one that Sandpit can run", q.Language)
	}
	for _, name := range slices.Sorted(maps.Keys(q.Files)) {
		program.Files = append(program.Files, sandpit.File{Path: name, Content: *q.Files[name], Encoding: "base64"})
	}
	if q.language.adapt != nil {
		q.language.adapt(&program)
	}
	return program, checkFetched(q.FetchFiles)
}
