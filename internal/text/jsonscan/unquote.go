package jsonscan

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/sandpit/sandpit/internal/text"
)

// Unquote returns the text of a valid JSON value that is a string.
func Unquote(value []byte) (string, bool) {
	if len(value) < 2 || value[0] != '"' {
		return "", false
	}
	if inner := value[1 : len(value)-1]; bytes.IndexByte(inner, '\\') < 0 && utf8.Valid(inner) {
		return string(inner), true
	}
	var unquoted string
	err := json.Unmarshal(value, &unquoted)
	return unquoted, err == nil
}

// A shorter string is copied, so that a name which outlives its request does not hold all of that in memory.
const minInPlace = 4 << 10

// TakeString is Unquote that uses up a valid JSON string: a long one is decoded where it lies, and nothing may change it later.
func TakeString(quoted []byte) string {
	// Each invalid byte becomes three.
	if len(quoted) < minInPlace || !utf8.Valid(quoted) {
		unquoted, _ := Unquote(quoted)
		return unquoted
	}
	return text.ViewString(UnquoteInPlace(quoted))
}

// TakeText is TakeString for a value that is wanted as it is written.
func TakeText(value []byte) string {
	if len(value) < minInPlace {
		return string(value)
	}
	return text.ViewString(value)
}

// UnquoteInPlace overwrites a valid JSON string with its text, which is never longer. No library does that.
func UnquoteInPlace(quoted []byte) []byte {
	rest := quoted[1 : len(quoted)-1]
	if bytes.IndexByte(rest, '\\') < 0 {
		return rest
	}
	out := rest[:0]
	for {
		plain := bytes.IndexByte(rest, '\\')
		if plain < 0 {
			return append(out, rest...)
		}
		r, size := unescape(rest[plain:])
		out, rest = utf8.AppendRune(append(out, rest[:plain]...), r), rest[plain+size:]
	}
}

// StringEnd returns the offset after the valid JSON string that starts at offset at.
func StringEnd(data []byte, at int) int { return closingQuote(data, at+1) + 1 }

// EndOfString is what NextRune makes of the closing quote. It is less than any character.
const EndOfString rune = -1

// NextRune reads one character within a valid JSON string, as encoding/json decodes it.
func NextRune(data []byte) (r rune, size int) {
	switch data[0] {
	case '"':
		return EndOfString, 1
	case '\\':
		if r, size = unescape(data); utf16.IsSurrogate(r) {
			r = utf8.RuneError
		}
		return r, size
	}
	return utf8.DecodeRune(data)
}

// unescape reads the escape that starts data. Half a surrogate pair is returned as such, and UTF-8 writes it as U+FFFD.
func unescape(data []byte) (r rune, size int) {
	const width = len(`\u0000`)
	if data[1] != 'u' {
		return rune("\"\\/\b\f\n\r\t"[strings.IndexByte(`"\/bfnrt`, data[1])]), 2
	}
	if r = EscapedRune(data); utf16.IsSurrogate(r) {
		if pair := utf16.DecodeRune(r, EscapedRune(data[width:])); pair != utf8.RuneError {
			return pair, 2 * width
		}
	}
	return r, width
}

// EscapedRune returns what a \u escape at the start of valid string text stands for, or 0.
func EscapedRune(data []byte) rune {
	if !bytes.HasPrefix(data, []byte(`\u`)) {
		return 0
	}
	code, _ := strconv.ParseUint(string(data[2:6]), 16, 16)
	return rune(code)
}
