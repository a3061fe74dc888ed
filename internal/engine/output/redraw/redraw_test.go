package redraw

import (
	"io"
	"strings"
	"testing"
)

func TestOnlyTheLastStateOfALineStays(t *testing.T) {
	long, many := strings.Repeat("x", 3*maxBytes), strings.Repeat("line\r\n", 3*maxLines)
	for name, c := range map[string][2]string{
		"return first":    {"\r1%\r20%\nwarning\n\r30%\r100%", "20%\nwarning\n100%"},
		"return last":     {"downloading\rdone\r", "done"},
		"line ends":       {"a\r\nb\r\r\n\r\n1\r2\r\n", "a\r\nb\r\r\n\r\n2\r\n"},
		"nothing over":    {"\rone\n\rtwo\r", "\rone\n\rtwo\r"},
		"wiped":           {"a\n\r50%\r   \r", "a\n"},
		"colours":         {"\x1b[31ma\x1b[0m\n\x1b[1mb\n1\r2\r\x1b[?25h\n", "\x1b[31ma\x1b[0m\n\x1b[1mb\n2\x1b[?25h\r\n"},
		"nested tqdm":     {"\rout 0\n\rin 0\x1b[A\n\rin 1\x1b[A\n\r    \x1b[A\rout 1\n\rin 0\x1b[A\n\r    \x1b[A\rout 2\n", "out 2\n"},
		"rich":            {"log\na 0\nb 0\r\x1b[2K\x1b[1A\x1b[2Ka 1\nb 1\n", "log\na 1\nb 1\n"},
		"above the top":   {"a\r\x1b[99999999999999999999Ab", "b"},
		"broken escapes":  {"1\r2\x1b\n\x1b[\n\x1b[1", "2\x1b\n\x1b[\n\x1b[1"},
		"many lines":      {many + "1\r2\n" + many, many + "2\n" + many},
		"long line":       {"a\n" + long + "\r1\r2\n", "a\n" + long + "\r2\n"},
		"long line above": {"a\nb\n\x1b[2A\r" + long + "\nc", long + "\nc\n"},
	} {
		if got := String(c[0]); got != c[1] {
			t.Errorf("%s: got %d bytes, %.80q", name, len(got), got)
		}
	}
}

func TestLineEndsAreNoRedraws(t *testing.T) {
	found := func(text string) bool {
		return Found(io.NewSectionReader(strings.NewReader(text), 0, int64(len(text))))
	}
	for size := 32<<10 - 3; size < 32<<10+2; size++ {
		if start := strings.Repeat("x", size); found(start+"\r\nx") || !found(start+"\rx") {
			t.Errorf("after %d bytes", size)
		}
	}
}
