package harness

import (
	"iter"
	"strings"
)

// A source is the solution or its tests, as tokens that can be edited. No edit moves a line,
// and what is read is always the text as it was given. Tokens go by their index.
type source struct {
	text   string
	tokens []token
	// mentions counts each token's occurrences.
	mentions map[string]int

	replaced, before map[int]string
}

func scan(text string, language syntax) *source {
	s := &source{
		text: text, tokens: tokenize(text, language),
		mentions: map[string]int{}, replaced: map[int]string{}, before: map[int]string{},
	}
	for _, word := range s.words() {
		s.mentions[word]++
	}
	return s
}

// at returns "" beyond either end.
func (s *source) at(i int) string {
	if i < 0 || i >= len(s.tokens) {
		return ""
	}
	return s.text[s.tokens[i].start:s.tokens[i].end]
}

func (s *source) words() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for i := 0; i < len(s.tokens) && yield(i, s.at(i)); i++ {
		}
	}
}

// reads says whether the tokens from i on are those of phrase, which has a space between each two.
func (s *source) reads(i int, phrase string) bool {
	for word := range strings.SplitSeq(phrase, " ") {
		if s.at(i) != word {
			return false
		}
		i++
	}
	return true
}

func (s *source) contains(phrase string) bool {
	for i := range s.tokens {
		if s.reads(i, phrase) {
			return true
		}
	}
	return false
}

// next returns the token after i, or after the bracket that closes i.
func (s *source) next(i int) int {
	if i < len(s.tokens) {
		i = max(i, s.tokens[i].closer)
	}
	return i + 1
}

// outer yields the tokens from one index up to another that are within no bracket.
func (s *source) outer(from, to int) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for i := from; i < to && yield(i, s.at(i)); i = s.next(i) {
		}
	}
}

func (s *source) topLevel() iter.Seq2[int, string] { return s.outer(0, len(s.tokens)) }

// join returns the tokens from one index up to another on one line.
func (s *source) join(from, to int, gap string) string {
	var words []string
	for i := from; i < to; i++ {
		words = append(words, s.at(i))
	}
	return strings.Join(words, gap)
}

func (s *source) replace(i int, text string) { s.replaced[i] = text }

// insert puts text before token i, and after what was inserted there earlier.
func (s *source) insert(i int, text string) { s.before[min(i, len(s.tokens))] += text }

func (s *source) remove(from, to int) {
	for i := from; i < to; i++ {
		s.replace(i, strings.Repeat("\n", strings.Count(s.at(i), "\n")))
	}
}

// rename replaces each token that is a key of names.
func (s *source) rename(names map[string]string) {
	for i, word := range s.words() {
		if name, found := names[word]; found {
			s.replace(i, name)
		}
	}
}

// String returns the edited text.
func (s *source) String() string {
	var out strings.Builder
	done := 0
	for i, t := range s.tokens {
		word, isReplaced := s.replaced[i]
		if !isReplaced {
			word = s.at(i)
		}
		out.WriteString(s.text[done:t.start] + s.before[i] + word)
		done = t.end
	}
	return out.String() + s.before[len(s.tokens)] + s.text[done:]
}

// isTestName says whether a function's name makes it a test, if nothing calls it: test, test_add, testAdd, Test1.
func isTestName(name string) bool {
	return strings.HasPrefix(name, "test") || strings.HasPrefix(name, "Test")
}
