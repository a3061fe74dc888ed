package judge0

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sandpit/sandpit/internal/text"
)

var (
	usualFields = []string{"stdout", "time", "memory", "stderr", "token", "compile_output", "message", "status"}
	// allFields are those of release 1.13. The Python SDK fails on any other, such as a later one's started_at.
	allFields = slices.Concat(usualFields, inputFields, perProcessLimits, []string{
		cpuTimeLimit, cpuExtraTime, wallTimeLimit, memoryLimit, stackLimit, maxProcesses, maxFileSize, numberOfRuns,
		"language_id", "language", "compiler_options", "command_line_arguments", "redirect_stderr_to_stdout", "callback_url",
		"enable_network", "status_id", "exit_code", "exit_signal", "wall_time", "created_at", "finished_at",
	})
)

// Clients look for these words.
const useBase64 = "cannot be converted to UTF-8, use base64_encoded=true query parameter"

var errNotText = errors.New("some attributes for this submission " + useBase64)

// A view is how a client wants a submission shown.
type view struct {
	fields   []string
	isBase64 bool
}

func viewOf(p params) (view, error) {
	v := view{fields: list(p["fields"]), isBase64: p["base64_encoded"] == "true"}
	isKnown := func(name string) bool { return name == "*" || slices.Contains(allFields, name) }
	switch unknown := slices.DeleteFunc(slices.Clone(v.fields), isKnown); {
	case len(unknown) > 0:
		return v, fmt.Errorf("invalid fields: [%.1000s]", strings.Join(unknown, ", "))
	case len(v.fields) == 0:
		v.fields = usualFields
	case slices.Contains(v.fields, "*"):
		v.fields = allFields
	default:
		v.fields = slices.Compact(slices.Sorted(slices.Values(v.fields)))
	}
	return v, nil
}

func (v view) show(rec *record) (object, error) {
	shown := object{}
	for _, name := range v.fields {
		switch content, isText := rec.Texts[name]; {
		case !isText:
			shown[name] = rec.Values[name]
		case v.isBase64 || name == additionalFiles:
			shown[name] = encode64(text.ViewBytes(content))
		case utf8.ValidString(content):
			shown[name] = content
		default:
			return nil, errNotText
		}
	}
	return shown, nil
}
