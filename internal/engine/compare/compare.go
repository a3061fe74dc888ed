// Package compare checks a program's output against what a test case expects.
package compare

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// slack is how much of a line is held beyond the expected one's length, to be quoted.
const slack = 256

// Lines compares output as it is written, so a verdict does not depend on the
// output being kept. White space at the end of a line or of the text does not count.
type Lines struct {
	// want is the line that is due, without its end, and rest is the text after it.
	want, rest string
	hasWant    bool
	number     int
	// got is the line that is being written.
	got        []byte
	difference string
}

// NewLines returns a writer for output that should be want.
func NewLines(want string) *Lines {
	l := &Lines{rest: want}
	l.advance()
	return l
}

// advance gives empty lines once the expected text has ended.
func (l *Lines) advance() {
	l.hasWant = l.rest != ""
	l.want, l.rest, _ = strings.Cut(l.rest, "\n")
	l.want, l.got = strings.TrimRightFunc(l.want, unicode.IsSpace), l.got[:0]
	l.number++
}

// Write never fails.
func (l *Lines) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0 && l.difference == ""; {
		piece, after, ended := bytes.Cut(rest, []byte{'\n'})
		l.got, rest = append(l.got, piece...), after
		if ended {
			l.endLine()
		} else if len(l.got) > len(l.want)+2*slack {
			l.shorten()
		}
	}
	return len(p), nil
}

// shorten bounds a line that has outgrown the expected one. It can match only if the excess is white space.
func (l *Lines) shorten() {
	whole := len(l.got)
	if last := runeStart(l.got, whole-1); !utf8.FullRune(l.got[last:]) {
		whole = last
	}
	if len(bytes.TrimRightFunc(l.got[:whole], unicode.IsSpace)) > len(l.want) {
		l.endLine()
		return
	}
	l.got = append(l.got[:runeStart(l.got, len(l.want)+slack)], l.got[whole:]...)
}

func runeStart(text []byte, at int) int {
	for at > 0 && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}

func (l *Lines) endLine() {
	got := bytes.TrimRightFunc(l.got, unicode.IsSpace)
	switch {
	case string(got) == l.want:
		l.advance()
	case !l.hasWant:
		l.difference = fmt.Sprintf("line %d: expected no more output, got %s", l.number, quote(string(got), 0))
	default:
		at := 0
		for at < min(len(got), len(l.want)) && got[at] == l.want[at] {
			at++
		}
		l.difference = fmt.Sprintf("line %d: expected %s, got %s", l.number, quote(l.want, at), quote(string(got), at))
	}
}

// FirstDifference ends the output, and describes the first line that differs or returns "".
func (l *Lines) FirstDifference() string {
	if l.difference == "" && len(l.got) > 0 {
		l.endLine()
	}
	for ; l.difference == "" && l.hasWant; l.advance() {
		if l.want != "" {
			l.difference = fmt.Sprintf("line %d: expected %s, but the output ended", l.number, quote(l.want, 0))
		}
	}
	return l.difference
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
