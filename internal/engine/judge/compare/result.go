package compare

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Result compares two JSON values, and describes where they first differ or returns "".
// Numbers are compared by value, and the order of an object's keys does not count. The Mode plays no part.
func (r Rule) Result(expected, got []byte) string {
	if bytes.Equal(expected, got) {
		return ""
	}
	var m valueMatcher
	var err error
	if m.want, err = newDocument(expected); err != nil {
		return "the expected result cannot be read: " + err.Error()
	}
	if m.got, err = newDocument(got); err != nil {
		return "the result cannot be read: " + err.Error()
	}
	if r.Tolerance != nil {
		m.tolerance = *r.Tolerance
	}
	if m.compare(0, 0); m.difference == nil {
		return ""
	}
	slices.Reverse(m.path)
	return "result" + shorten(strings.Join(m.path, "")) + ": " + m.difference()
}

type valueMatcher struct {
	tolerance             float64
	want, got             *document
	wantNumber, gotNumber number
	// difference is worded only at the end, since each array around it may replace it with one of length.
	difference func() string
	// path leads to the difference, the innermost step first.
	path []string
}

// compare takes the offsets of two values, and returns those after them.
func (m *valueMatcher) compare(want, got int) (wantEnd, gotEnd int) {
	kind := m.want.text[want]
	sameKind := kind == m.got.text[got]
	switch {
	case sameKind && kind == '[':
		return m.compareArrays(want, got)
	case sameKind && kind == '{':
		return m.compareObjects(want, got)
	}
	wantEnd, gotEnd = m.want.end(want), m.got.end(got)
	wantText, gotText := m.want.text[want:wantEnd], m.got.text[got:gotEnd]
	switch {
	case bytes.Equal(wantText, gotText):
	case sameKind && kind == '"':
		if common, order := commonRunes(wantText, gotText); order != 0 {
			from := max(0, common-shown)
			m.difference = func() string { return contrast(quote(m.want.part(want, from)), quote(m.got.part(got, from))) }
		}
	case m.want.isNumber(want) && m.got.isNumber(got):
		m.compareNumbers(wantText, gotText)
	default:
		m.difference = func() string { return fmt.Sprintf("expected %s, got %s", m.want.show(want), m.got.show(got)) }
	}
	return wantEnd, gotEnd
}

func (m *valueMatcher) compareNumbers(want, got []byte) {
	m.wantNumber.reset()
	m.gotNumber.reset()
	m.wantNumber.add(want)
	m.gotNumber.add(got)
	if !m.wantNumber.matches(&m.gotNumber, m.tolerance) {
		m.difference = func() string { return contrast(want, got) + m.wantNumber.remark(&m.gotNumber, m.tolerance) }
	}
}

// contrast shows long strings and numbers from shortly before they part.
func contrast(want, got []byte) string {
	if n := commonPrefix(want, got); n > shown/2 {
		start := runeStart(want, n-shown/4)
		return fmt.Sprintf("expected …%s, got …%s", shorten(want[start:]), shorten(got[start:]))
	}
	return fmt.Sprintf("expected %s, got %s", shorten(want), shorten(got))
}

// compareArrays puts a difference in length before one in an item. It counts
// as it compares, since counting first would read nested arrays once for each level.
func (m *valueMatcher) compareArrays(want, got int) (wantEnd, gotEnd int) {
	compared := 0
	wantAt, gotAt := m.want.next(want+1), m.got.next(got+1)
	for ; m.difference == nil && !m.want.closes(wantAt) && !m.got.closes(gotAt); compared++ {
		wantAt, gotAt = m.compare(wantAt, gotAt)
		wantAt, gotAt = m.want.next(wantAt), m.got.next(gotAt)
	}
	wantRest, wantEnd := m.want.count(wantAt)
	gotRest, gotEnd := m.got.count(gotAt)
	if wantRest != gotRest {
		wantLength, gotLength := compared+wantRest, compared+gotRest
		m.path, m.difference = nil, func() string {
			return fmt.Sprintf("expected %s (length %d), got %s (length %d)",
				m.want.show(want), wantLength, m.got.show(got), gotLength)
		}
	} else if m.difference != nil {
		m.path = append(m.path, fmt.Sprintf("[%d]", compared-1))
	}
	return wantEnd, gotEnd
}

// compareObjects puts a missing or different member before one that is not expected.
func (m *valueMatcher) compareObjects(want, got int) (wantEnd, gotEnd int) {
	wantKeys, wantEnd := m.want.keys(want)
	gotKeys, gotEnd := m.got.keys(got)
	var extra []int32
	for _, key := range wantKeys {
		order := 1
		for ; len(gotKeys) > 0; gotKeys = gotKeys[1:] {
			if order = compareStrings(m.got.text[gotKeys[0]:], m.want.text[key:]); order >= 0 {
				break
			} else if extra == nil {
				extra = gotKeys
			}
		}
		if value := m.want.valueOf(key); order == 0 {
			m.compare(value, m.got.valueOf(gotKeys[0]))
			gotKeys = gotKeys[1:]
		} else {
			m.difference = func() string { return fmt.Sprintf("expected %s, but the key is missing", m.want.show(value)) }
		}
		if m.difference != nil {
			m.path = append(m.path, keyStep(m.want, int(key)))
			return wantEnd, gotEnd
		}
	}
	if extra == nil {
		extra = gotKeys
	}
	if len(extra) > 0 {
		key := extra[0]
		m.path = append(m.path, keyStep(m.got, int(key)))
		m.difference = func() string { return "expected no such key, got " + m.got.show(m.got.valueOf(key)) }
	}
	return wantEnd, gotEnd
}

func keyStep(d *document, key int) string {
	name := d.part(key, 0)
	isWord := name != ""
	for r := range d.runes(key) {
		isWord = isWord && (r == '_' || unicode.IsLetter(r))
	}
	if isWord {
		return "." + name
	}
	return "[" + string(quote(name)) + "]"
}

// shown is how many bytes of a value or a path a message has.
const shown = 120

func shorten[T string | []byte](text T) string {
	if len(text) <= shown {
		return string(text)
	}
	return string(text[:runeStart([]byte(text[:shown+1]), shown)]) + "…"
}
