package output

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// escape is U+FFFD, which already stands where a byte is not UTF-8, and is in hardly any real name.
const escape = string(utf8.RuneError)

// EscapePath gives a path in a form that JSON can carry: each byte that is not
// UTF-8 becomes U+FFFD and two hex digits. No two paths give the same.
func EscapePath(path string) string {
	if !strings.ContainsRune(path, utf8.RuneError) {
		return path
	}
	var escaped strings.Builder
	for path != "" {
		character, size := utf8.DecodeRuneInString(path)
		_, looksEscaped := escapedByte(path)
		if character == utf8.RuneError && size == 1 || looksEscaped {
			for i := range size {
				fmt.Fprintf(&escaped, "%s%02X", escape, path[i])
			}
		} else {
			escaped.WriteString(path[:size])
		}
		path = path[size:]
	}
	return escaped.String()
}

// UnescapePath undoes EscapePath.
func UnescapePath(escaped string) string {
	var path strings.Builder
	for escaped != "" {
		if b, ok := escapedByte(escaped); ok {
			path.WriteByte(b)
			escaped = escaped[len(escape)+2:]
		} else {
			path.WriteByte(escaped[0])
			escaped = escaped[1:]
		}
	}
	return path.String()
}

// escapedByte reads the escape that text starts with. None gives ASCII, so none hides a slash or a dot.
func escapedByte(text string) (byte, bool) {
	rest, ok := strings.CutPrefix(text, escape)
	if !ok || len(rest) < 2 || rest[:2] != strings.ToUpper(rest[:2]) {
		return 0, false
	}
	b, err := strconv.ParseUint(rest[:2], 16, 8)
	return byte(b), err == nil && b >= utf8.RuneSelf
}
