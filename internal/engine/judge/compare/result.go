package compare

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// Result compares two JSON values, and describes where they first differ or returns "".
// Numbers are compared by value, and the order of an object's keys does not count. The Mode plays no part.
func (r Rule) Result(expected, got []byte) string {
	// Decoding takes about twenty times a value's size, and a right answer mostly differs only in its spaces.
	if bytes.Equal(expected, got) || isCompactForm(expected, got) {
		return ""
	}
	want, err := decode(expected)
	if err != nil {
		return "the expected result cannot be read: " + err.Error()
	}
	have, err := decode(got)
	if err != nil {
		return "the result cannot be read: " + err.Error()
	}
	var m valueMatcher
	if r.Tolerance != nil {
		m.tolerance = *r.Tolerance
	}
	difference := m.compare(want, have)
	if difference == "" {
		return ""
	}
	slices.Reverse(m.path)
	return "result" + shorten(strings.Join(m.path, "")) + ": " + difference
}

func isCompactForm(spaced, compact []byte) bool {
	var out bytes.Buffer
	return len(compact) < len(spaced) && json.Compact(&out, spaced) == nil && bytes.Equal(out.Bytes(), compact)
}

func decode(data []byte) (value any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}

type valueMatcher struct {
	tolerance float64
	want, got number
	// path leads to the difference, the innermost step first.
	path []string
}

func (m *valueMatcher) compare(want, got any) (difference string) {
	var remark string
	switch want := want.(type) {
	case []any:
		if got, ok := got.([]any); ok {
			return m.compareArrays(want, got)
		}
	case map[string]any:
		if got, ok := got.(map[string]any); ok {
			return m.compareObjects(want, got)
		}
	case json.Number:
		if got, ok := got.(json.Number); ok {
			m.want.reset()
			m.got.reset()
			m.want.add([]byte(want))
			m.got.add([]byte(got))
			if want == got || m.want.matches(&m.got, m.tolerance) {
				return ""
			}
			remark = m.want.remark(&m.got, m.tolerance)
		}
	default:
		if want == got {
			return ""
		}
	}
	wantText, gotText := encode(want), encode(got)
	// Long strings and numbers are shown from shortly before they part.
	if n := commonPrefix(wantText, gotText); n > shown/2 {
		start := runeStart(wantText, n-shown/4)
		return fmt.Sprintf("expected …%s, got …%s%s", shorten(wantText[start:]), shorten(gotText[start:]), remark)
	}
	return fmt.Sprintf("expected %s, got %s%s", shorten(wantText), shorten(gotText), remark)
}

func (m *valueMatcher) compareArrays(want, got []any) string {
	if len(want) != len(got) {
		return fmt.Sprintf("expected %s (length %d), got %s (length %d)",
			shorten(encode(want)), len(want), shorten(encode(got)), len(got))
	}
	for i := range want {
		if difference := m.compare(want[i], got[i]); difference != "" {
			m.path = append(m.path, fmt.Sprintf("[%d]", i))
			return difference
		}
	}
	return ""
}

func (m *valueMatcher) compareObjects(want, got map[string]any) string {
	for _, key := range slices.Sorted(maps.Keys(want)) {
		value, ok := got[key]
		if !ok {
			m.path = append(m.path, keyStep(key))
			return fmt.Sprintf("expected %s, but the key is missing", shorten(encode(want[key])))
		}
		if difference := m.compare(want[key], value); difference != "" {
			m.path = append(m.path, keyStep(key))
			return difference
		}
		delete(got, key)
	}
	if len(got) > 0 {
		key := slices.Min(slices.Collect(maps.Keys(got)))
		m.path = append(m.path, keyStep(key))
		return "expected no such key, got " + shorten(encode(got[key]))
	}
	return ""
}

func keyStep(key string) string {
	if key != "" && !strings.ContainsFunc(key, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) }) {
		return "." + key
	}
	return "[" + string(encode(key)) + "]"
}

func encode(value any) []byte {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It came from JSON.
	return bytes.TrimSuffix(encoded.Bytes(), newline)
}

// shown is how many bytes of a value or a path a message has.
const shown = 120

func shorten[T string | []byte](text T) string {
	if len(text) <= shown {
		return string(text)
	}
	return string(text[:runeStart([]byte(text[:shown+1]), shown)]) + "…"
}
