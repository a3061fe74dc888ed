package jsonscan

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"
)

// An IDFinder picks the top-level "id" out of a message that cannot be decoded:
// too long, too deep or broken. A client waits for ever on an error that lacks
// its id, and some clients write the id last, after megabytes of params.
type IDFinder struct {
	// ID is nil until one is found.
	ID json.RawMessage

	depth    int
	inString bool
	// escaped is 1 when the last piece ended in a backslash that escapes the first byte of the next.
	escaped int
	// member is the start of the top-level member being read.
	member []byte
}

// maxMember is far more than an id needs.
const maxMember = 256

// FindID is an IDFinder for a message that is in one piece.
func FindID(data []byte) json.RawMessage {
	var f IDFinder
	f.Scan(data)
	return f.ID
}

// Scan takes the next piece of the message.
func (f *IDFinder) Scan(data []byte) {
	for i := 0; i < len(data); i++ {
		switch b := data[i]; {
		case f.inString:
			end := closingQuote(data, i+f.escaped)
			f.keep(data[i:min(end+1, len(data))])
			f.inString, f.escaped, i = end >= len(data), max(0, end-len(data)), end
			continue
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
		f.keep(data[i : i+1])
	}
}

func (f *IDFinder) keep(text []byte) {
	if room := maxMember - len(f.member); f.depth > 0 {
		f.member = append(f.member, text[:min(len(text), room)]...)
	}
}

func (f *IDFinder) endMember() {
	value, isID := bytes.CutPrefix(f.member, []byte(`"id":`))
	if whole := len(f.member) < maxMember; isID && whole && isStringOrNumber(value) {
		f.ID = bytes.Clone(value)
	}
	f.member = f.member[:0]
}

func isStringOrNumber(value []byte) bool {
	return json.Valid(value) && utf8.Valid(value) && bytes.ContainsAny(value[:1], `"-0123456789`)
}
