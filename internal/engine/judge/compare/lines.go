package compare

import (
	"bytes"
	"fmt"
	"unicode"
)

// A lineMatcher is Lines and Exact. Where two lines part, they match only if the rest of both is white space.
type lineMatcher struct {
	want  *source
	exact bool
	// done counts the lines before the current one.
	done              int
	wantLine, gotLine excerpt
	// parted says that the current lines are not the same bytes. wantLine is then complete.
	parted bool
	// wantEnded says that the expected output has no current line.
	wantEnded bool
	// wrong says that the current lines do not match. Output is then read only to be quoted, until quoted is set.
	wrong, quoted bool
}

func (m *lineMatcher) differs() bool { return m.wrong }

func (m *lineMatcher) write(got []byte) {
	for len(got) > 0 && !m.quoted {
		if m.parted {
			n, ended := m.addRest(&m.gotLine, got)
			got = got[n:]
			if m.quoted = m.wrong && (ended || m.gotLine.cutEnd); ended && !m.wrong {
				m.nextLine()
			}
			continue
		}
		want := m.want.peek()
		n := commonPrefix(want, got)
		m.addMatched(got[:n])
		m.want.skip(n)
		if got = got[n:]; len(got) > 0 && (n < len(want) || n == 0) {
			m.part()
		}
	}
}

func (m *lineMatcher) addMatched(p []byte) {
	if lines := bytes.Count(p, newline); lines > 0 {
		m.done, p = m.done+lines, p[bytes.LastIndexByte(p, '\n')+1:]
		m.gotLine.reset()
	}
	m.gotLine.addMatched(p)
}

// part reads the rest of the expected line.
func (m *lineMatcher) part() {
	m.wantLine.reset()
	m.wantLine.addMatched(m.gotLine.text)
	m.wantLine.cutStart = m.gotLine.cutStart
	m.parted, m.wrong = true, m.exact
	m.wantEnded = len(m.want.peek()) == 0 && len(m.wantLine.text) == 0
	for ended := false; !ended && !m.wantLine.cutEnd && len(m.want.peek()) > 0; {
		var n int
		n, ended = m.addRest(&m.wantLine, m.want.peek())
		m.want.skip(n)
	}
}

// addRest gives line what p has of it, and returns how many bytes that is and whether the line ended.
func (m *lineMatcher) addRest(line *excerpt, p []byte) (n int, ended bool) {
	if end := bytes.IndexByte(p, '\n'); end >= 0 {
		p, ended = p[:end+1], true
	}
	dropped := line.addRest(p)
	if m.exact || !isBlank(p) {
		m.wrong = true
		line.cutEnd = line.cutEnd || len(dropped) > 0 && (m.exact || !isBlank(dropped))
	}
	return len(p), ended
}

func isBlank(p []byte) bool {
	p = p[spaceLength(p):]
	return len(p) == 0 || len(bytes.TrimLeftFunc(p, unicode.IsSpace)) == 0
}

func (m *lineMatcher) nextLine() {
	m.done, m.parted = m.done+1, false
	m.gotLine.reset()
}

func (m *lineMatcher) end() string {
	// What is left of the expected output is held against empty lines.
	for !m.wrong && (m.parted || len(m.want.peek()) > 0) {
		if m.parted {
			m.nextLine()
		} else {
			m.part()
		}
	}
	if !m.wrong {
		return ""
	}
	gotEnded := len(m.gotLine.text) == 0
	for _, line := range []*excerpt{&m.wantLine, &m.gotLine} {
		if !m.exact && !line.cutEnd {
			line.text = bytes.TrimRightFunc(line.text, unicode.IsSpace)
		}
	}
	return describe(fmt.Sprintf("line %d", m.done+1), &m.wantLine, &m.gotLine, m.wantEnded, gotEnded)
}

// describe words a difference.
func describe(place string, want, got *excerpt, wantEnded, gotEnded bool) string {
	switch {
	case wantEnded:
		return fmt.Sprintf("%s: expected no more output, got %s", place, got.quote(0))
	case gotEnded:
		return fmt.Sprintf("%s: expected %s, but the output ended", place, want.quote(0))
	}
	return fmt.Sprintf("%s: expected %s, got %s", place, want.quote(want.parted), got.quote(got.parted))
}
