package tool

import (
	"fmt"
	"slices"
	"unicode/utf8"
)

// MaxReply is how many encoded bytes a reply's content may take. Claude Desktop
// refuses a message over 1 MiB; the rest of that is for the envelope.
const MaxReply = 1<<20 - 16<<10

// Size returns at least the bytes that text takes inside a JSON string.
func Size(text string) (size int) {
	for _, r := range text {
		size += runeSize(r)
	}
	return size
}

func runeSize(r rune) int {
	switch r {
	case '"', '\\', '\n', '\r', '\t':
		return 2
	case '<', '>', '&', '\u2028', '\u2029', utf8.RuneError:
		return len(`\u0000`)
	}
	if r < ' ' {
		return len(`\u0000`)
	}
	return utf8.RuneLen(r)
}

// Head returns the longest start of text with a Size of at most limit.
func Head(text string, limit int) string {
	for i, r := range text {
		if limit -= runeSize(r); limit < 0 {
			return text[:i]
		}
	}
	return text
}

// Cut returns text, or its head, a mark and its tail, with a Size of at most limit.
func Cut(text string, limit int) string {
	if len(text) <= limit/6 || len(text) <= limit && Size(text) <= limit {
		return text
	}
	const mark = "\n[... middle cut to fit the reply ...]\n"
	half := (limit - Size(mark)) / 2
	if half < 0 {
		return ""
	}
	tail := len(text)
	for room := half; ; {
		r, width := utf8.DecodeLastRuneInString(text[:tail])
		if room -= runeSize(r); room < 0 {
			break
		}
		tail -= width
	}
	return fmt.Sprint(Head(text, half), mark, text[tail:])
}

// Share divides room between parts of these sizes, and returns the most that
// one may take: small parts stay whole, and the others get the same.
func Share(room int, sizes ...int) int {
	sizes = slices.Sorted(slices.Values(sizes))
	for i, size := range sizes {
		if share := room / (len(sizes) - i); size > share {
			return share
		}
		if i < len(sizes)-1 {
			room -= size
		}
	}
	return room
}
