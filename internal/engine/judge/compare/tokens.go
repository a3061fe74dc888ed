package compare

import (
	"bytes"
	"fmt"
	"unicode/utf8"
)

// A tokenMatcher is Tokens and TokensIgnoreCase. Where two tokens part, they match only as numbers under a tolerance.
type tokenMatcher struct {
	want       *source
	ignoreCase bool
	tolerance  *float64
	// lines counts the output's lines before the current one, and tokens those that have begun on it.
	lines, tokens int
	// Both tokens are empty in white space.
	wantToken, gotToken token
	// parted says that the current tokens are not the same text. wantToken is then complete.
	parted bool
	// wrong says that the current tokens do not match. Output is then read only to be quoted, until quoted is set.
	wrong, quoted bool
}

// A token is as much as is held of one.
type token struct {
	excerpt
	// number is read only under a tolerance.
	number number
}

func (m *tokenMatcher) differs() bool { return m.wrong }

func (m *tokenMatcher) inToken() bool { return len(m.gotToken.text) > 0 }

func (m *tokenMatcher) write(got []byte) {
	for len(got) > 0 && !m.quoted {
		if m.parted {
			if got = m.finishToken(got); !m.parted {
				got = m.skipTokens(m.want.peek(), got)
			}
			continue
		}
		want := m.want.peek()
		wantSize, gotSize := m.matchingPrefix(want, got)
		switch {
		case gotSize > 0:
			m.addMatched(want[:wantSize], got[:gotSize])
			m.want.skip(wantSize)
			got = got[gotSize:]
		case m.betweenTokens(want, got):
			m.nextToken()
			got = m.skipTokens(want, got)
		default:
			m.part()
		}
	}
}

// skipTokens passes over white space and matching tokens, for as long as both sides have a whole token at hand.
// Output that is spaced or rounded differently is so throughout, and this way holds nothing for a message.
func (m *tokenMatcher) skipTokens(want, got []byte) (rest []byte) {
	size := len(want)
	for {
		want = want[spaceLength(want):]
		for ; len(got) > 0 && isSpace(got[0]); got = got[1:] {
			if got[0] == '\n' {
				m.lines, m.tokens = m.lines+1, 0
			}
		}
		wantSize, gotSize := tokenLength(want), tokenLength(got)
		if wantSize == len(want) || gotSize == len(got) || !m.tokensMatch(want[:wantSize], got[:gotSize]) {
			m.want.skip(size - len(want))
			return got
		}
		want, got, m.tokens = want[wantSize:], got[gotSize:], m.tokens+1
	}
}

// tokensMatch may miss a match that ignores case.
func (m *tokenMatcher) tokensMatch(want, got []byte) bool {
	if bytes.Equal(want, got) {
		return true
	}
	if m.tolerance == nil {
		return false
	}
	if isWellWithin(want, got, *m.tolerance) {
		return true
	}
	a, b := &m.wantToken.number, &m.gotToken.number
	a.add(want)
	b.add(got)
	match := a.matches(b, *m.tolerance)
	a.reset()
	b.reset()
	return match
}

// matchingPrefix returns how many bytes of each side are the same text.
func (m *tokenMatcher) matchingPrefix(want, got []byte) (wantSize, gotSize int) {
	n := commonPrefix(want, got)
	if n > 0 || !m.ignoreCase {
		return n, n
	}
	for n < min(len(want), len(got)) && want[n] < utf8.RuneSelf && lower(want[n]) == lower(got[n]) {
		n++
	}
	if n > 0 {
		return n, n
	}
	wantRune, wantSize := utf8.DecodeRune(want)
	gotRune, gotSize := utf8.DecodeRune(got)
	if wantRune == utf8.RuneError || gotRune == utf8.RuneError || !bytes.EqualFold(want[:wantSize], got[:gotSize]) {
		return 0, 0
	}
	return wantSize, gotSize
}

func lower(b byte) byte {
	if b-'A' <= 'Z'-'A' {
		return b + 'a' - 'A'
	}
	return b
}

// betweenTokens reports whether two sides that start differently do so only by white space.
func (m *tokenMatcher) betweenTokens(want, got []byte) bool {
	if m.inToken() {
		return isSpace(got[0]) && (len(want) == 0 || isSpace(want[0]))
	}
	return isSpace(got[0]) || len(want) > 0 && isSpace(want[0])
}

// countLines takes in output, and returns what it has of the current line.
func (m *tokenMatcher) countLines(got []byte) []byte {
	if lines := bytes.Count(got, newline); lines > 0 {
		m.lines, m.tokens = m.lines+lines, 0
		m.nextToken()
		return got[bytes.LastIndexByte(got, '\n')+1:]
	}
	return got
}

// addMatched takes in text that is the same on both sides. Their lengths differ only if each is one character.
func (m *tokenMatcher) addMatched(want, got []byte) {
	line := m.countLines(got)
	begun := countTokens(line, m.inToken())
	m.tokens += begun
	start := len(got) - len(line)
	if begun > 0 || len(line) > 0 && isSpace(got[len(got)-1]) {
		m.nextToken()
		for start = len(got); start > 0 && !isSpace(got[start-1]); {
			start--
		}
	}
	m.wantToken.addMatched(want[start:])
	m.gotToken.addMatched(got[start:])
	if m.tolerance != nil {
		m.wantToken.number.add(want[start:])
		m.gotToken.number.add(got[start:])
	}
}

func (m *tokenMatcher) nextToken() {
	if m.inToken() {
		m.parted = false
		m.wantToken.reset()
		m.gotToken.reset()
		m.wantToken.number.reset()
		m.gotToken.number.reset()
	}
}

// part reads the rest of the expected token.
func (m *tokenMatcher) part() {
	if !m.inToken() {
		m.tokens++
	}
	m.parted, m.wrong = true, m.tolerance == nil
	for ended := false; !ended && (!m.wrong || !m.wantToken.cutEnd); {
		want := m.want.peek()
		n := m.addRest(&m.wantToken, want)
		m.want.skip(n)
		ended = n < len(want) || n == 0
	}
	m.wrong = m.wrong || !m.wantToken.number.valid()
}

// finishToken takes in the output's token after it has parted from the expected one, and returns what follows it.
func (m *tokenMatcher) finishToken(got []byte) []byte {
	n := m.addRest(&m.gotToken, got)
	if n < len(got) {
		m.judgeToken()
	}
	m.quoted = m.wrong && (n < len(got) || m.gotToken.cutEnd)
	return got[n:]
}

// addRest gives t what p has of it, and returns how many bytes that is.
func (m *tokenMatcher) addRest(t *token, p []byte) int {
	p = p[:tokenLength(p)]
	t.cutEnd = len(t.addRest(p)) > 0 || t.cutEnd
	if !m.wrong {
		t.number.add(p)
		m.wrong = t.number.state == notNumber
	}
	return len(p)
}

func (m *tokenMatcher) judgeToken() {
	if m.wrong = m.wrong || !m.wantToken.number.matches(&m.gotToken.number, *m.tolerance); !m.wrong {
		m.nextToken()
	}
}

func (m *tokenMatcher) end() string {
	if m.inToken() && !m.parted {
		if want := m.want.peek(); len(want) > 0 && !isSpace(want[0]) {
			m.part()
		}
	}
	if m.parted {
		m.judgeToken()
	}
	if !m.wrong {
		m.nextToken()
		for n := spaceLength(m.want.peek()); n > 0; n = spaceLength(m.want.peek()) {
			m.want.skip(n)
		}
		if len(m.want.peek()) == 0 {
			return ""
		}
		m.part()
	}
	place := fmt.Sprintf("line %d, token %d", m.lines+1, m.tokens)
	difference := describe(place, &m.wantToken.excerpt, &m.gotToken.excerpt, len(m.wantToken.text) == 0, !m.inToken())
	if m.tolerance != nil {
		difference += m.wantToken.number.remark(&m.gotToken.number, *m.tolerance)
	}
	return difference
}
