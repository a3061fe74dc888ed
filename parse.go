package sandpit

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sandpit/sandpit/internal/jsonkey"
	"github.com/sandpit/sandpit/internal/jsonsize"
	"github.com/sandpit/sandpit/internal/text"
)

// maxJSONDepth bounds a request, params and a result. It is within what the
// parsers of the languages and of clients take without overflowing.
const maxJSONDepth = 500

// ParseRequest reads a Request from JSON. An unknown or repeated field is refused, and a
// top-level field that is null, "" or 0 counts as absent.
func ParseRequest(data []byte) (Request, error) {
	var request Request
	err := parseFields(data, request.fields())
	return request, err
}

// ParseTestRequest is ParseRequest for a TestRequest.
func ParseTestRequest(data []byte) (TestRequest, error) {
	var request TestRequest
	fields := request.fields()
	fields["cases"], fields["stop_on_failure"] = &request.Cases, &request.StopOnFailure
	err := parseFields(data, fields)
	return request, err
}

func (q *Request) fields() map[string]any {
	return map[string]any{
		"language": &q.Language, "code": &q.Code, "stdin": &q.Stdin, "args": &q.Args,
		"params": &q.Params, "dependencies": &q.Dependencies, "files": &q.Files, "session": &q.Session,
		"timeout_ms": &q.TimeoutMS, "memory_mb": &q.MemoryMB, "max_output": &q.MaxOutput,
	}
}

func parseFields(data []byte, fields map[string]any) error {
	if len(data) > MaxRequestBytes {
		return errRequestTooLarge()
	}
	// Decoding copies the request, and one that begins like this has no byte order mark.
	if !bytes.HasPrefix(data, []byte("{")) {
		decoded, err := text.Decode(data)
		if err != nil {
			return refuse(ErrInvalid, "the request is not JSON text: %v", err)
		}
		data = []byte(decoded)
	}
	// The JSON decoder would silently put U+FFFD in the program.
	if !utf8.Valid(data) {
		return refuse(ErrInvalid, "the request is not UTF-8 text; save it as UTF-8")
	}
	if tooDeep(data) {
		return refuse(ErrTooLarge, "the request's JSON is nested more than %d deep", maxJSONDepth)
	}
	if err := jsonsize.Check(data, jsonsize.InRequest); err != nil {
		return refuse(ErrTooLarge, "%v", err)
	}
	if !json.Valid(data) {
		return refuse(ErrInvalid, "the request is not valid JSON: %v", json.Unmarshal(data, new(struct{})))
	}
	if data = bytes.TrimSpace(data); data[0] != '{' {
		return refuse(ErrInvalid, "the request must be a JSON object with language and code")
	}
	values, err := jsonkey.Members(data)
	if err == nil {
		err = checkFields(values, slices.Sorted(maps.Keys(fields)))
	}
	if err != nil {
		return refuse(ErrInvalid, "%v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if err := parseField(name, values[name], fields[name]); err != nil {
			return err
		}
	}
	return nil
}

// checkFields refuses an unknown field, and says where one that is about tests belongs.
func checkFields(values map[string]json.RawMessage, known []string) error {
	err := jsonkey.Check(values, known)
	unknown, ok := errors.AsType[*jsonkey.UnknownError](err)
	if !ok || jsonkey.Meant(unknown.Key, known) != "" {
		return err
	}
	switch jsonkey.Meant(unknown.Key, []string{"cases", "expected_stdout"}) {
	case "cases":
		unknown.Advice = `only a test request has "cases": one for /v1/test, or a batch line with that field`
	case "expected_stdout":
		unknown.Advice = `give each of a test request's "cases" its "expected_stdout"`
	}
	return err
}

func parseField(name string, value json.RawMessage, target any) error {
	if name != "params" {
		value = wholeNumber(value)
	}
	if string(value) == "null" || string(value) == `""` || string(value) == "0" {
		return nil
	}
	if err := checkItems(name, value); err != nil {
		return err
	}
	err := json.Unmarshal(value, target)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return refuse(ErrInvalid, "%s cannot be a JSON %.40s; it must be %s",
			strings.TrimSuffix(name+"."+mismatch.Field, "."), mismatch.Value, jsonType(mismatch))
	} else if err != nil {
		return refuse(ErrInvalid, "%s: %.100s", name, strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

// itemRules bound the lists of objects, since decoding turns each three-byte "{}," into a whole struct.
var itemRules = map[string]struct {
	most   int
	fields []string
}{
	"files": {MaxFiles, []string{"path", "content", "encoding", "executable"}},
	"cases": {MaxCases, []string{"stdin", "args", "expected_stdout"}},
}

// checkItems refuses what the decoder would let pass in a list: it takes null for an empty item, drops
// unknown keys, and lets the last of two keys win, in any letter case. Wrong types it finds by itself.
func checkItems(name string, list json.RawMessage) error {
	if name == "params" || list[0] != '[' {
		return nil
	}
	items, err := jsonkey.Items(list)
	if err != nil {
		return refuse(ErrInvalid, "%s: %.100v", name, err)
	}
	rule, ofObjects := itemRules[name]
	if ofObjects && len(items) > rule.most {
		return errTooMany(name, rule.most)
	}
	for i, item := range items {
		if string(item) == "null" {
			return refuse(ErrInvalid, "%s[%d] cannot be null", name, i)
		}
		if !ofObjects || item[0] != '{' {
			continue
		}
		members, err := jsonkey.Members(item)
		if err == nil {
			err = jsonkey.Check(members, rule.fields)
		}
		if err == nil && members["args"] != nil {
			err = checkItems("args", members["args"])
		}
		if err != nil {
			return refuse(ErrInvalid, "%s[%d]: %v", name, i, err)
		}
	}
	return nil
}

// wholeNumber respells 1000.0 and 1e3, which pandas and other writers of floats give, as 1000.
func wholeNumber(value json.RawMessage) json.RawMessage {
	if len(value) > 32 {
		return value
	}
	if number, err := strconv.ParseFloat(string(value), 64); err == nil && number == math.Trunc(number) && math.Abs(number) <= 1<<53 {
		return strconv.AppendInt(nil, int64(number), 10)
	}
	return value
}

func jsonType(mismatch *json.UnmarshalTypeError) string {
	return map[string]string{
		"string": "a string", "int": "an integer", "int64": "an integer",
		"bool": "true or false", "slice": "an array", "struct": "an object",
	}[mismatch.Type.Kind().String()]
}

// tooDeep reports whether JSON text is nested more than maxJSONDepth deep.
func tooDeep[T ~string | ~[]byte](data T) bool {
	depth, quoted := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '[' || c == '{':
			if depth++; depth > maxJSONDepth {
				return true
			}
		case c == ']' || c == '}':
			depth--
		}
	}
	return false
}
