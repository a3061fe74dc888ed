package compare

import (
	"bytes"
	"cmp"
	"encoding/json"
	"iter"
	"slices"
	"unicode/utf8"

	"github.com/sandpit/sandpit/internal/text/jsonscan"
)

// A document is valid JSON that is read where it lies, since decoding takes about twenty times its size.
// A value is known by the offset of its first byte.
type document struct {
	text []byte
	// ends has the objects that are slow to skip, which would otherwise be read again for each object around them.
	ends map[int32]int32
}

// slowSkip is how many bytes' reading earns an entry in ends.
const slowSkip = 256

// newDocument takes the first value in data, which is then at offset 0.
func newDocument(data []byte) (*document, error) {
	if !json.Valid(data) {
		var first json.RawMessage
		if err := json.NewDecoder(bytes.NewReader(data)).Decode(&first); err != nil {
			return nil, err
		}
		data = first
	}
	return &document{text: bytes.TrimSpace(data), ends: map[int32]int32{}}, nil
}

// next returns the offset of the first value, key or closing bracket from at on.
func (d *document) next(at int) int {
	for d.text[at] <= ' ' || d.text[at] == ',' || d.text[at] == ':' {
		at++
	}
	return at
}

func (d *document) closes(at int) bool { return d.text[at] == ']' || d.text[at] == '}' }

func (d *document) isNumber(at int) bool { return d.text[at] == '-' || d.text[at]-'0' <= 9 }

// end returns the offset after the value.
func (d *document) end(at int) int {
	end, _ := d.skip(at)
	return end
}

// skip is end that also says how many of the value's bytes need not be read next time.
func (d *document) skip(at int) (end, spared int) {
	first := d.text[at]
	switch first {
	case '"':
		return jsonscan.StringEnd(d.text, at), 0
	case '{':
		if end, known := d.ends[int32(at)]; known {
			return int(end), int(end) - at
		}
	case '[':
	default:
		for end = at; end < len(d.text) && d.text[end] > ' ' && d.text[end] != ',' && !d.closes(end); {
			end++
		}
		return end, 0
	}
	for end = d.next(at + 1); !d.closes(end); {
		inner, innerSpared := d.skip(end)
		end, spared = d.next(inner), spared+innerSpared
	}
	if end++; first == '{' && end-at-spared >= slowSkip {
		d.ends[int32(at)], spared = int32(end), end-at
	}
	return end, spared
}

// count returns how many keys and values lie from at to the closing bracket, and the offset after that.
func (d *document) count(at int) (n, end int) {
	for at = d.next(at); !d.closes(at); at = d.next(d.end(at)) {
		n++
	}
	return n, at + 1
}

// keys returns the offsets of an object's keys, in the order of their texts. Of a repeated key, the last counts.
func (d *document) keys(object int) (keys []int32, end int) {
	n, end := d.count(object + 1)
	keys = make([]int32, 0, n/2)
	for at := d.next(object + 1); !d.closes(at); at = d.next(d.end(d.valueOf(int32(at)))) {
		keys = append(keys, int32(at))
	}
	slices.SortFunc(keys, func(a, b int32) int { return cmp.Or(compareStrings(d.text[a:], d.text[b:]), cmp.Compare(b, a)) })
	return slices.CompactFunc(keys, func(a, b int32) bool { return compareStrings(d.text[a:], d.text[b:]) == 0 }), end
}

func (d *document) valueOf(key int32) int { return d.next(d.end(int(key))) }

// compareStrings orders the strings that a and b start with by their texts.
func compareStrings(a, b []byte) int {
	_, order := commonRunes(a, b)
	return order
}

// commonRunes is compareStrings that also says how many characters the strings share at their start.
func commonRunes(a, b []byte) (n, order int) {
	for a, b = a[1:], b[1:]; ; n++ {
		if c := a[0]; c == b[0] && c < utf8.RuneSelf && c != '"' && c != '\\' {
			a, b = a[1:], b[1:]
			continue
		}
		ra, sizeA := jsonscan.NextRune(a)
		rb, sizeB := jsonscan.NextRune(b)
		if ra != rb || ra == jsonscan.EndOfString {
			return n, cmp.Compare(ra, rb)
		}
		a, b = a[sizeA:], b[sizeB:]
	}
}

// enough is more characters of a string or a number than a message can show, on both sides of a difference.
const enough = 3 * shown

// runes yields the characters of a string.
func (d *document) runes(at int) iter.Seq[rune] {
	return func(yield func(rune) bool) {
		for rest := d.text[at+1:]; ; {
			r, size := jsonscan.NextRune(rest)
			if r == jsonscan.EndOfString || !yield(r) {
				return
			}
			rest = rest[size:]
		}
	}
}

// part returns enough of a string's text, without its first from characters.
func (d *document) part(at, from int) string {
	var part []rune
	for r := range d.runes(at) {
		if from--; from >= 0 {
			continue
		}
		if part = append(part, r); len(part) == enough {
			break
		}
	}
	return string(part)
}

// show returns the start of a value as encoding/json would write it.
func (d *document) show(at int) string { return shorten(d.appendStart(nil, at)) }

// appendStart stops soon after out is longer than what is shown. What follows that place is of no use.
func (d *document) appendStart(out []byte, at int) []byte {
	switch d.text[at] {
	case '"':
		return append(out, quote(d.part(at, 0))...)
	case '[':
		out = append(out, '[')
		first := d.next(at + 1)
		for at = first; !d.closes(at); at = d.next(d.end(at)) {
			if at > first {
				out = append(out, ',')
			}
			if len(out) <= shown {
				out = d.appendStart(out, at)
			}
			if len(out) > shown {
				break
			}
		}
		return append(out, ']')
	case '{':
		out = append(out, '{')
		keys, _ := d.keys(at)
		for i := 0; i < len(keys) && len(out) <= shown; i++ {
			if i > 0 {
				out = append(out, ',')
			}
			out = d.appendStart(append(d.appendStart(out, int(keys[i])), ':'), d.valueOf(keys[i]))
		}
		return append(out, '}')
	}
	return append(out, d.text[at:min(d.end(at), at+enough)]...)
}

func quote(text string) []byte {
	var quoted bytes.Buffer
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // Any string can be written.
	return bytes.TrimSuffix(quoted.Bytes(), newline)
}
