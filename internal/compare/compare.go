// Package compare checks a program's output against what a test case expects.
package compare

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

// FirstDifference describes the first line that differs, or returns "" when
// none does. White space at the end of a line or of the text does not count.
func FirstDifference(got, want io.Reader) string {
	gotLines, wantLines := bufio.NewReader(got), bufio.NewReader(want)
	for number := 1; ; number++ {
		gotLine, hasGot := nextLine(gotLines)
		wantLine, hasWant := nextLine(wantLines)
		switch {
		case !hasGot && !hasWant:
			return ""
		case gotLine == wantLine:
		case !hasGot:
			return fmt.Sprintf("line %d: expected %s, but the output ended", number, quote(wantLine, 0))
		case !hasWant:
			return fmt.Sprintf("line %d: expected no more output, got %s", number, quote(gotLine, 0))
		default:
			at := 0
			for at < min(len(gotLine), len(wantLine)) && gotLine[at] == wantLine[at] {
				at++
			}
			return fmt.Sprintf("line %d: expected %s, got %s", number, quote(wantLine, at), quote(gotLine, at))
		}
	}
}

// nextLine gives empty lines once the text has ended.
func nextLine(r *bufio.Reader) (line string, ok bool) {
	line, _ = r.ReadString('\n')
	return strings.TrimRightFunc(line, unicode.IsSpace), line != ""
}

// quote shows the part of line around the byte offset at.
func quote(line string, at int) string {
	const before, width = 40, 120
	start := max(0, at-before)
	if at < width-before {
		start = 0
	}
	end := min(len(line), start+width)
	for start > 0 && !utf8.RuneStart(line[start]) {
		start--
	}
	for end < len(line) && !utf8.RuneStart(line[end]) {
		end++
	}
	quoted := fmt.Sprintf("%.200q", line[start:end])
	if start > 0 {
		quoted = "…" + quoted
	}
	if end < len(line) {
		quoted += "…"
	}
	return quoted
}
