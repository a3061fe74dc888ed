package judge0

import (
	"encoding/gob"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"time"
)

// The fields that hold a submission's own bytes.
const (
	sourceCode      = "source_code"
	stdin           = "stdin"
	expectedOutput  = "expected_output"
	additionalFiles = "additional_files"
)

var (
	inputFields  = []string{sourceCode, stdin, expectedOutput, additionalFiles}
	outputFields = []string{"stdout", "stderr", "compile_output", "message"}
)

// A record has a submission's fields by name. Those that it lacks are null.
type record struct {
	// Values are sent as they are, and Texts as the client asks: in base64 or not.
	Values map[string]json.RawMessage
	Texts  map[string]string
}

// record describes the submission. Its result is nil until it has ended.
func (s *submission) record(r *result) *record {
	values, texts := maps.Clone(s.settings), maps.Clone(s.inputs)
	const layout = "2006-01-02T15:04:05.000Z"
	state := s.state()
	if values["created_at"] = s.created.UTC().Format(layout); r != nil {
		state, values["finished_at"] = r.status, time.Now().UTC().Format(layout)
		r.addTo(values, texts)
	}
	return newRecord(s.token, state, values, texts)
}

// unfinishedRecord says no more than that a submission is being processed.
func unfinishedRecord(token string) *record { return newRecord(token, processing, object{}, nil) }

func newRecord(token string, state status, values object, texts map[string]string) *record {
	values["token"], values["status_id"], values["status"] = token, state, state.describe()
	rec := &record{Values: map[string]json.RawMessage{}, Texts: texts}
	for name, value := range values {
		rec.Values[name], _ = json.Marshal(value) // Each is a plain value.
	}
	return rec
}

func (r *result) addTo(values object, texts map[string]string) {
	for i, text := range []string{r.stdout, r.stderr, r.compileOutput, r.message} {
		if text != "" {
			texts[outputFields[i]] = text
		}
	}
	if r.ran {
		values["time"], values["wall_time"] = decimal(r.cpu.Seconds()), decimal(r.wall.Seconds())
		values["memory"], values["exit_code"] = r.memory>>10, r.exitCode
	}
	if r.signal != 0 {
		values["exit_signal"] = r.signal
	}
}

// write stores the record in two parts. The inputs come last, since they can be large and few clients ask for them.
func (rec *record) write(w io.Writer) {
	inputs := &record{Texts: map[string]string{}}
	for _, name := range inputFields {
		if text, given := rec.Texts[name]; given {
			inputs.Texts[name] = text
			delete(rec.Texts, name)
		}
	}
	// The engine's buffer keeps its own fault.
	encoder := gob.NewEncoder(w)
	_, _ = encoder.Encode(rec), encoder.Encode(inputs)
}

// readRecord reads as much as it takes to have those fields.
func readRecord(r io.Reader, fields []string) (*record, error) {
	rec, decoder := new(record), gob.NewDecoder(r)
	err := decoder.Decode(rec)
	if err == nil && slices.ContainsFunc(fields, func(name string) bool { return slices.Contains(inputFields, name) }) {
		err = decoder.Decode(rec) // It adds to the maps.
	}
	return rec, err
}
