package judge0

import (
	"bytes"
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/sandpit/sandpit/internal/text"
)

// params are a request's named values as Rails has them: each is a string, whatever JSON made of it.
// Null, an array and an object count as absent.
type params map[string]string

// readParams merges the body with the query, which wins. batch is the JSON of the body's submissions.
func readParams(r *http.Request, body []byte) (p params, batch json.RawMessage, err error) {
	p = params{}
	switch kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); {
	case bytes.HasPrefix(bytes.TrimSpace(text.TrimBOM(body)), []byte("{")), kind == "application/json" && len(body) > 0:
		var fields map[string]json.RawMessage
		if err := json.Unmarshal(text.TrimBOM(body), &fields); err != nil {
			return nil, nil, fmt.Errorf("the body is not a JSON object: %w", err)
		}
		p, batch = paramsOf(fields), fields["submissions"]
	default:
		// The first lifts a limit that net/http has for forms. With this much memory, no part goes to a file.
		r.Body = http.MaxBytesReader(nil, r.Body, int64(len(body)))
		if err = r.ParseForm(); err == nil && kind == "multipart/form-data" {
			err = r.ParseMultipartForm(int64(len(body)))
		}
		if err != nil {
			return nil, nil, fmt.Errorf("the form cannot be read: %w", err)
		}
		p.add(r.PostForm)
	}
	p.add(r.URL.Query())
	return p, batch, nil
}

func queryParams(r *http.Request) params {
	p := params{}
	p.add(r.URL.Query())
	return p
}

func (p params) add(values map[string][]string) {
	for name, all := range values {
		p[name] = all[len(all)-1]
	}
}

func paramsOf(fields map[string]json.RawMessage) params {
	p := params{}
	for name, value := range fields {
		switch value[0] {
		case 'n', '[', '{':
		case '"':
			var s string
			_ = json.Unmarshal(value, &s) // It has been parsed once.
			p[name] = s
		default:
			p[name] = string(value)
		}
	}
	return p
}

func isBlank(value string) bool { return strings.TrimSpace(value) == "" }

// isOn reads a submission's switch.
func (p params) isOn(name string) bool {
	return !slices.Contains([]string{"", "0", "f", "F", "false", "FALSE", "off", "OFF"}, p[name])
}

// languageID is zero, which no language has, where it is not a number.
func (p params) languageID() int {
	id, _ := strconv.Atoi(strings.TrimSuffix(strings.TrimSpace(p["language_id"]), ".0"))
	return id
}

// list splits a value at its commas. As in Ruby, empty items at the end are dropped.
func list(value string) []string {
	if value = strings.TrimRight(strings.TrimSpace(value), ","); value == "" {
		return nil
	}
	return strings.Split(value, ",")
}
