// Package compare checks a program's output or result against what a test case expects.
//
// Output is compared as it is written, in constant memory. Every mode skips equal bytes in blocks, and looks
// closely only where the two sides part.
package compare

import (
	"io"

	"github.com/sandpit/sandpit/internal/text"
)

// A Mode says which differences between two outputs count.
type Mode string

const (
	// Lines ignores white space at the end of a line or of the text.
	Lines Mode = "lines"
	// Exact compares byte for byte.
	Exact Mode = "exact"
	// Tokens compares what ASCII white space separates.
	Tokens Mode = "tokens"
	// TokensIgnoreCase is Tokens under Unicode's simple case folding.
	TokensIgnoreCase Mode = "tokens_ignore_case"
)

// Modes lists every Mode, the default first.
var Modes = []Mode{Lines, Exact, Tokens, TokensIgnoreCase}

// A Rule says what matches. Its zero value compares by Lines.
type Rule struct {
	// Mode may be empty, for Tokens where there is a Tolerance and otherwise Lines.
	Mode Mode
	// Tolerance is how far a token or a JSON number may be from the expected one, absolutely or relatively.
	// Two integers must still be equal. Without it, tokens are compared as text.
	Tolerance *float64
}

// A Comparison takes a program's output. Its Write never fails. It is not safe for concurrent use.
type Comparison interface {
	io.Writer
	// Differs reports whether the output so far rules out a match.
	Differs() bool
	// FirstDifference ends the output, and describes where it first differs or returns "".
	// The error is a failure to read what was expected.
	FirstDifference() (string, error)
}

// Output returns a Comparison with expected, which it reads no further ahead than it must.
func (r Rule) Output(expected io.Reader) Comparison {
	c := &comparison{want: &source{reader: expected}}
	if r.Mode == Tokens || r.Mode == TokensIgnoreCase || r.Mode == "" && r.Tolerance != nil {
		c.matcher = &tokenMatcher{want: c.want, ignoreCase: r.Mode == TokensIgnoreCase, tolerance: r.Tolerance}
	} else {
		c.matcher = &lineMatcher{want: c.want, exact: r.Mode == Exact}
	}
	return c
}

// A matcher is one mode's state.
type matcher interface {
	// write takes output that does not end within a character.
	write(got []byte)
	differs() bool
	// end is called once.
	end() (difference string)
}

type comparison struct {
	matcher matcher
	want    *source
	// partial is the start of a character that the last write cut in two.
	partial    []byte
	ended      bool
	difference string
}

func (c *comparison) Write(p []byte) (int, error) {
	if c.ended {
		return len(p), nil
	}
	rest := p
	for ; len(c.partial) > 0 && len(rest) > 0; rest = rest[1:] {
		c.writeWhole(append(c.partial, rest[0]))
	}
	if len(rest) > 0 {
		c.writeWhole(rest)
	}
	return len(p), nil
}

func (c *comparison) writeWhole(p []byte) {
	whole := text.WholeRunes(p)
	c.matcher.write(whole)
	c.partial = append(c.partial[:0], p[len(whole):]...)
}

func (c *comparison) Differs() bool { return c.difference != "" || c.matcher.differs() }

func (c *comparison) FirstDifference() (string, error) {
	if !c.ended {
		c.matcher.write(c.partial)
		c.ended, c.difference = true, c.matcher.end()
	}
	if err := c.want.failure(); err != nil {
		return "", err
	}
	return c.difference, nil
}
