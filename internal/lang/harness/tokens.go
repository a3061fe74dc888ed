package harness

import (
	"strings"
	"unicode/utf8"
)

// A syntax says how a language's comments and literals differ from C's.
type syntax int

const (
	cSyntax syntax = iota
	goSyntax
	javaSyntax
	rustSyntax
)

// A token is a word, a literal or a single mark.
type token struct {
	start, end int
	// closer is the index of the bracket that closes this one, or else 0.
	closer int
	// directive says that it is on a line of the C preprocessor.
	directive bool
}

// tokenize takes linear time and no stack, whatever the text.
func tokenize(text string, language syntax) (tokens []token) {
	var open []int
	lineStart, directive := true, false
	for at := 0; at < len(text); {
		rest := text[at:]
		if n := language.blank(rest); n > 0 {
			if rest[0] == '\n' {
				lineStart, directive = true, false
			}
			at += n
			continue
		}
		directive = directive || language == cSyntax && lineStart && rest[0] == '#'
		switch {
		case directive:
			// A macro's brackets need not match.
		case strings.IndexByte("([{", rest[0]) >= 0:
			open = append(open, len(tokens))
		case strings.IndexByte(")]}", rest[0]) >= 0 && len(open) > 0:
			tokens[open[len(open)-1]].closer, open = len(tokens), open[:len(open)-1]
		}
		n := language.tokenLength(rest)
		tokens = append(tokens, token{start: at, end: at + n, directive: directive})
		at, lineStart = at+n, false
	}
	return tokens
}

// blank returns the length of the space or comment that text starts with.
func (language syntax) blank(text string) int {
	switch {
	case text[0] <= ' ':
		return 1
	case strings.HasPrefix(text, "\\\n"):
		return 2
	case strings.HasPrefix(text, "//"):
		line, _, _ := strings.Cut(text, "\n")
		return len(line)
	case !strings.HasPrefix(text, "/*"):
		return 0
	}
	for i, depth := 2, 1; i+1 < len(text); i++ {
		switch pair := text[i : i+2]; {
		case pair == "*/" && depth == 1:
			return i + 2
		case pair == "*/":
			depth, i = depth-1, i+1
		case pair == "/*" && language == rustSyntax:
			depth, i = depth+1, i+1
		}
	}
	return len(text)
}

func (language syntax) tokenLength(text string) int {
	switch first := text[0]; {
	case first == '`' && language == goSyntax:
		return through(text, 1, "`")
	case strings.HasPrefix(text, `"""`) && language == javaSyntax:
		return quoted(text, `"""`, true)
	case first == '\'' && language == rustSyntax && isLifetime(text):
		return 1
	case first == '"' || first == '\'':
		return quoted(text, text[:1], first == '"' && language == rustSyntax)
	}
	// C++ has 1'000.
	isNumber := language == cSyntax && '0' <= text[0] && text[0] <= '9'
	n := 0
	for n < len(text) && (isWordByte(text[n]) || isNumber && text[n] == '\'') {
		n++
	}
	return max(1, n+language.rawString(text[:n], text[n:]))
}

// rawString returns the length of the raw string that text starts with, where prefix opens one.
func (language syntax) rawString(prefix, text string) int {
	switch {
	case language == rustSyntax && among(prefix, "r br cr"):
		if rest := strings.TrimLeft(text, "#"); strings.HasPrefix(rest, `"`) {
			hashes := len(text) - len(rest)
			return through(text, hashes+1, `"`+text[:hashes])
		}
	case language == cSyntax && among(prefix, "R LR uR UR u8R") && strings.HasPrefix(text, `"`):
		const longestDelimiter = 16
		if delimiter, _, found := strings.Cut(text[1:min(len(text), longestDelimiter+2)], "("); found {
			return through(text, len(delimiter)+2, ")"+delimiter+`"`)
		}
	}
	return 0
}

func isLifetime(text string) bool {
	first, size := utf8.DecodeRuneInString(text[1:])
	return first != '\\' && !strings.HasPrefix(text[1+size:], "'")
}

// through returns the length of text up to and with the first end after from.
func through(text string, from int, end string) int {
	if i := strings.Index(text[from:], end); i >= 0 {
		return from + i + len(end)
	}
	return len(text)
}

// quoted returns the length of the literal that text starts with.
func quoted(text, quote string, spansLines bool) int {
	for i := len(quote); i < len(text); i++ {
		switch {
		case text[i] == '\\':
			i++
		case strings.HasPrefix(text[i:], quote):
			return i + len(quote)
		case text[i] == '\n' && !spansLines:
			return i
		}
	}
	return len(text)
}

func isWordByte(b byte) bool {
	return b >= utf8.RuneSelf || b == '_' || b == '$' || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}

// isName says whether a token is an identifier or a keyword.
func isName(word string) bool {
	return word != "" && isWordByte(word[0]) && (word[0] < '0' || word[0] > '9') && !strings.Contains(word, `"`)
}

// among says whether word is one of a list that has a space between each two.
func among(word, list string) bool {
	for listed := range strings.SplitSeq(list, " ") {
		if word == listed {
			return true
		}
	}
	return false
}
