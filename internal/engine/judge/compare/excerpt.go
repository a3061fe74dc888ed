package compare

import (
	"fmt"
	"unicode/utf8"
)

// reach is how much of a line or token is held on each side of a difference, to be quoted.
const reach = 128

// An excerpt is the part of a line or token around the place where the two sides part.
type excerpt struct {
	text []byte
	// parted is the length of text before that place.
	parted           int
	cutStart, cutEnd bool
}

func (e *excerpt) reset() { e.text, e.parted, e.cutStart, e.cutEnd = e.text[:0], 0, false, false }

// addMatched adds text that the other side has too.
func (e *excerpt) addMatched(p []byte) {
	if len(p) > reach {
		e.text, p, e.cutStart = e.text[:0], p[runeStart(p, len(p)-reach):], true
	} else if len(e.text) > reach {
		e.text, e.cutStart = append(e.text[:0], e.text[runeStart(e.text, len(e.text)-reach):]...), true
	}
	e.text = append(e.text, p...)
	e.parted = len(e.text)
}

// addRest adds text after the sides have parted, and returns what there was no room for.
func (e *excerpt) addRest(p []byte) (dropped []byte) {
	room := max(0, e.parted+reach-len(e.text))
	if len(p) > room {
		// A character that straddles the limit is kept whole, so that there is no room after it.
		for limit := room + utf8.UTFMax - 1; room > 0 && room < min(len(p), limit) && !utf8.RuneStart(p[room]); {
			room++
		}
		p, dropped = p[:room], p[room:]
	}
	e.text = append(e.text, p...)
	return dropped
}

// quote shows the part of the excerpt around the byte offset at.
func (e *excerpt) quote(at int) string {
	const before, width = 40, 120
	start := 0
	if at >= width-before {
		start = min(at, len(e.text)) - before
	}
	start = max(0, start)
	end := min(len(e.text), start+width)
	start = runeStart(e.text, start)
	for end < len(e.text) && !utf8.RuneStart(e.text[end]) {
		end++
	}
	quoted := fmt.Sprintf("%q", e.text[start:end])
	if start > 0 || e.cutStart {
		quoted = "…" + quoted
	}
	if end < len(e.text) || e.cutEnd {
		quoted += "…"
	}
	return quoted
}

// runeStart moves at back to the start of its character.
func runeStart(p []byte, at int) int {
	for limit := max(0, at-utf8.UTFMax+1); at > limit && !utf8.RuneStart(p[at]); {
		at--
	}
	return at
}
