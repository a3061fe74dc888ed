package mcpserver

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/mcpserver/tool"
)

// portability says how a valid JSON value fares in clients' parsers.
type portability int

const (
	exact portability = iota
	// rounded has an integer that JavaScript and Go read as the nearest float.
	rounded
	// unreadable makes some parser reject the whole reply: Rust's and Go's a number past
	// the floats, Rust's and pydantic's half a surrogate pair, and Rust's a depth of 128.
	unreadable
)

const maxDepth = 100

func portabilityOf(value string) portability {
	worst, depth, inString := exact, 0, false
	for i := 0; i < len(value); i++ {
		switch b := value[i]; {
		case b == '\\':
			if first := escapeAt(value, i); utf16.IsSurrogate(first) {
				if i += len(`\uD800`); utf16.DecodeRune(first, escapeAt(value, i)) == unicode.ReplacementChar {
					return unreadable
				}
			}
			i++
		case b == '"':
			inString = !inString
		case inString:
		case b == '[' || b == '{':
			if depth++; depth > maxDepth {
				return unreadable
			}
		case b == ']' || b == '}':
			depth--
		case '0' <= b && b <= '9':
			end := len(value) - len(strings.TrimLeft(value[i:], "0123456789.eE+-"))
			number, err := strconv.ParseFloat(value[i:end], 64)
			if err != nil {
				return unreadable
			}
			if number >= 1<<53 && !strings.ContainsAny(value[i:end], ".eE") {
				worst = rounded
			}
			i = end - 1
		}
	}
	return worst
}

// escapeAt returns what a \u escape at i stands for, or 0.
func escapeAt(value string, i int) rune {
	if !strings.HasPrefix(value[i:], `\u`) {
		return 0
	}
	code, _ := strconv.ParseUint(value[i+2:i+6], 16, 16)
	return rune(code)
}

// withAllDigits is the structured half of a reply. A client that rounds its integers
// shows the model no sign of that, so a note repeats the result as text.
func withAllDigits(result sandpit.Result) sandpit.Result {
	if value := string(result.Result); portabilityOf(value) == rounded {
		result.Notes = append(slices.Clip(result.Notes), tool.Cut("some clients round large integers; exactly, the result is "+value, maxLine))
	}
	return result
}
