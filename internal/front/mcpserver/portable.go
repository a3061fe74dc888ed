package mcpserver

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf16"

	fastjson "github.com/segmentio/encoding/json"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/mcpserver/tool"
	"github.com/sandpit/sandpit/internal/text/jsonscan"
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

func portabilityOf(value []byte) portability {
	if jsonscan.TooDeep(value, maxDepth) {
		return unreadable
	}
	worst := exact
	for tokens := fastjson.NewTokenizer(value); tokens.Next(); {
		switch token := tokens.Value; {
		case token.String() && hasHalfSurrogate(token):
			return unreadable
		case token.Number():
			number, err := strconv.ParseFloat(string(token), 64)
			if err != nil {
				return unreadable
			}
			if math.Abs(number) >= 1<<53 && !bytes.ContainsAny(token, ".eE") {
				worst = rounded
			}
		}
	}
	return worst
}

func hasHalfSurrogate(quoted []byte) bool {
	for i := 0; i < len(quoted); i++ {
		if quoted[i] != '\\' {
			continue
		}
		if first := jsonscan.EscapedRune(quoted[i:]); utf16.IsSurrogate(first) {
			if i += len(`\uD800`); utf16.DecodeRune(first, jsonscan.EscapedRune(quoted[i:])) == unicode.ReplacementChar {
				return true
			}
		}
		i++
	}
	return false
}

// withAllDigits is the structured half of a reply. A client that rounds its integers
// shows the model no sign of that, so a note repeats the result as text.
func withAllDigits(result sandpit.Result) sandpit.Result {
	if portabilityOf(result.Result) == rounded {
		note := "some clients round large integers; exactly, the result is " + string(result.Result)
		result.Notes = append(slices.Clip(result.Notes), tool.Cut(note, maxLine))
	}
	return result
}
