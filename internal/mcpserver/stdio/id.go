package stdio

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"
)

// idFinder picks the top-level "id" out of a message that cannot be decoded:
// too long, too deep or broken. A client waits for ever on an error that lacks
// its id, and some clients write the id last, after megabytes of params.
type idFinder struct {
	depth             int
	inString, escaped bool
	// member is the start of the top-level member being read.
	member []byte
	id     json.RawMessage
}

// maxMember is far more than an id needs.
const maxMember = 256

func findID(data []byte) json.RawMessage {
	var f idFinder
	f.scan(data)
	return f.value()
}

func (f *idFinder) scan(data []byte) {
	for _, b := range data {
		switch {
		case f.escaped:
			f.escaped = false
		case f.inString:
			f.escaped, f.inString = b == '\\', b != '"'
		case b == '"':
			f.inString = true
		case b == ' ' || b == '\t' || b == '\r' || b == '\n':
			continue
		case f.depth == 1 && (b == ',' || b == '}'):
			f.endMember()
			if b == '}' {
				f.depth--
			}
			continue
		case b == '{' || b == '[':
			if f.depth++; f.depth == 1 {
				continue
			}
		case b == '}' || b == ']':
			f.depth--
		}
		if f.depth > 0 && len(f.member) < maxMember {
			f.member = append(f.member, b)
		}
	}
}

func (f *idFinder) endMember() {
	value, isID := bytes.CutPrefix(f.member, []byte(`"id":`))
	if isID && len(f.member) < maxMember && json.Valid(value) && utf8.Valid(value) && bytes.ContainsAny(value[:1], `"-0123456789`) {
		f.id = bytes.Clone(value)
	}
	f.member = f.member[:0]
}

// value returns the id, or nil.
func (f *idFinder) value() json.RawMessage { return f.id }
