package esbuild

import (
	"regexp"
	"strings"
	"sync"
)

// esbuild has no public syntax tree, but its output is regular enough to stand
// for one. A top-level statement starts in the first column and nothing nested
// does; with template literals lowered, no string spans lines; and an inner
// variable never has the name of an outer one.

// A statement is one top-level statement of esbuild's output.
type statement struct {
	text string
	// line counts from zero.
	line int
}

func split(code string) (statements []statement) {
	start, end, number, first := 0, 0, 0, 0
	for line := range strings.Lines(code) {
		if end > 0 && !strings.ContainsAny(line[:1], " \n})]") {
			statements = append(statements, statement{code[start:end], first})
			start, first = end, number
		}
		end += len(line)
		number++
	}
	if end > 0 {
		statements = append(statements, statement{code[start:], first})
	}
	return statements
}

// keyword returns the statement's first word.
func (s statement) keyword() string {
	if end := strings.IndexAny(s.text, " \n;(*"); end >= 0 {
		return s.text[:end]
	}
	return s.text
}

func (s statement) isModular() bool {
	return strings.HasPrefix(s.text, "import ") || strings.HasPrefix(s.text, "export ")
}

func (s statement) isReturn() bool { return s.keyword() == "return" }

// pattern compiles on first use, since every sandbox starts this binary.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

const (
	identifier = `[\pL_$][\pL\pN_$]*`
	comment    = `/\*(?s:.*?)\*/|(?m:^ *//.*)`
	// A slash after an operator starts a regular expression. esbuild puts a space after one that divides.
	literal = `"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|` + comment +
		`|/(?:\[(?:[^\]\\\n]|\\.)*\]|\\.|[^ /\\\n\[])(?:\[(?:[^\]\\\n]|\\.)*\]|\\.|[^/\\\n\[])*/`
)

var literals = pattern(literal)

// code returns the statement without its strings, regular expressions and comments.
func (s statement) code() string { return literals().ReplaceAllString(s.text, `""`) }
