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

	"github.com/sandpit/sandpit/internal/jsonsize"
	"github.com/sandpit/sandpit/internal/text"
)

// maxJSONDepth bounds a request, params and a result. It is within what the
// parsers of the languages and of clients take without overflowing.
const maxJSONDepth = 500

// ParseRequest reads a Request from JSON. An unknown field is refused, and a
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
	var values map[string]view
	var mismatch *json.UnmarshalTypeError
	if err := json.Unmarshal(data, &values); errors.As(err, &mismatch) || err == nil && values == nil {
		return refuse(ErrInvalid, "the request must be a JSON object with language and code")
	} else if err != nil {
		return refuse(ErrInvalid, "the request is not valid JSON: %v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		value := values[name]
		target, known := fields[name]
		if !known {
			return refuse(ErrInvalid, "unknown field %.60q; the fields are %s", name, strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
		}
		if name != "params" {
			value = wholeNumber(value)
		}
		if string(value) == "null" || string(value) == `""` || string(value) == "0" {
			continue
		}
		// Checked first, since decoding turns each three-byte "{}," into a whole struct.
		if most := map[string]int{"files": MaxFiles, "cases": MaxCases}[name]; most > 0 && longerThan(value, most) {
			return errTooMany(name, most)
		}
		if err := decodeStrictly(value, target); errors.As(err, &mismatch) {
			return refuse(ErrInvalid, "%s cannot be a JSON %.40s; it must be %s",
				strings.TrimSuffix(name+"."+mismatch.Field, "."), mismatch.Value, jsonType(mismatch))
		} else if err != nil {
			return refuse(ErrInvalid, "%s: %.100s", name, strings.TrimPrefix(err.Error(), "json: "))
		}
	}
	return nil
}

// A view is a json.RawMessage that is not copied out of the request.
type view []byte

func (v *view) UnmarshalJSON(data []byte) error {
	*v = data
	return nil
}

// wholeNumber respells 1000.0 and 1e3, which pandas and other writers of floats give, as 1000.
func wholeNumber(value view) view {
	if len(value) > 32 {
		return value
	}
	if number, err := strconv.ParseFloat(string(value), 64); err == nil && number == math.Trunc(number) && math.Abs(number) <= 1<<53 {
		return strconv.AppendInt(nil, int64(number), 10)
	}
	return value
}

// decodeStrictly refuses unknown fields. Only a Decoder can, and it copies its input, so what has no fields goes without.
func decodeStrictly(value view, target any) error {
	if _, raw := target.(*json.RawMessage); raw || value[0] == '"' {
		return json.Unmarshal(value, target)
	}
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.DisallowUnknownFields()
	return decoder.Decode(target)
}

func jsonType(mismatch *json.UnmarshalTypeError) string {
	return map[string]string{
		"string": "a string", "int": "an integer", "int64": "an integer",
		"bool": "true or false", "slice": "an array", "struct": "an object",
	}[mismatch.Type.Kind().String()]
}

// longerThan reports whether value is an array of more than most items.
func longerThan(value view, most int) bool {
	var items []struct{}
	// Any other fault in value is reported when it is decoded in earnest.
	_ = json.Unmarshal(value, &items)
	return len(items) > most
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
