package layout

import (
	"iter"
	"strings"
	"unicode/utf8"
)

// tokens yields the words and single marks of source in the C family, without
// its comments, strings and character literals.
func tokens(code string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for code != "" {
			n, visible := nextToken(code)
			if visible && !yield(code[:n]) {
				return
			}
			code = code[n:]
		}
	}
}

func nextToken(code string) (length int, visible bool) {
	switch {
	case code[0] <= ' ':
		return 1, false
	case strings.HasPrefix(code, "//"):
		return through(code, 2, "\n"), false
	case strings.HasPrefix(code, "/*"):
		return through(code, 2, "*/"), false
	case strings.HasPrefix(code, `"""`):
		return quoted(code, `"""`), false
	case code[0] == '"' || code[0] == '\'':
		return quoted(code, code[:1]), false
	}
	for length < len(code) && isWordByte(code[length]) {
		length++
	}
	return max(length, 1), true
}

// through returns the length of code up to and with the first end after from.
func through(code string, from int, end string) int {
	if i := strings.Index(code[from:], end); i >= 0 {
		return from + i + len(end)
	}
	return len(code)
}

// quoted returns the length of the literal that code starts with. An unclosed one ends with its line.
func quoted(code, quote string) int {
	for i := len(quote); i < len(code); i++ {
		switch {
		case code[i] == '\\':
			i++
		case strings.HasPrefix(code[i:], quote):
			return i + len(quote)
		case code[i] == '\n' && len(quote) == 1:
			return i
		}
	}
	return len(code)
}

func isWordByte(b byte) bool {
	return b >= 0x80 || b == '_' || b == '$' || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}

// isIdentifier says whether a token can name a class, and so a file.
func isIdentifier(token string) bool {
	const longestFileName = 200
	return token != "" && len(token) <= longestFileName && utf8.ValidString(token) &&
		!strings.ContainsFunc(token, func(r rune) bool { return r < utf8.RuneSelf && !isWordByte(byte(r)) })
}
