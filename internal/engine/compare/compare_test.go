package compare

import (
	"slices"
	"strings"
	"testing"
)

func TestFirstDifference(t *testing.T) {
	long := strings.Repeat("é", 5000)
	for _, c := range []struct{ got, want, difference string }{
		{"a \t\r\nb\n\n \n", "a\nb", ""},
		{"\n", "", ""},
		{"a" + strings.Repeat(" \u2003", 3000) + "\nb", "a\nb", ""},
		{"a" + strings.Repeat(" ", 3000) + "b", "a", `line 1: expected "a", got "a` + strings.Repeat(" ", 119) + `"…`},
		{long, "", `line 1: expected no more output, got "` + long[:120] + `"…`},
		{"x", "", `line 1: expected no more output, got "x"`},
		{" a", "a", `line 1: expected "a", got " a"`},
		{"a\n\nb\n", "a\nb\n", `line 2: expected "b", got ""`},
		{"a\n", "a\n\nc", `line 3: expected "c", but the output ended`},
		{long + "1", long + "2", `line 1: expected …"` + long[:40] + `2", got …"` + long[:40] + `1"`},
	} {
		for _, step := range []int{1, 7, 1000, 1 << 20} {
			lines := NewLines(c.want)
			for piece := range slices.Chunk([]byte(c.got), step) {
				_, _ = lines.Write(piece)
			}
			if got := lines.FirstDifference(); got != c.difference {
				t.Errorf("%.20q against %.20q in steps of %d: got %s, want %s", c.got, c.want, step, got, c.difference)
			}
		}
	}
}

func TestAnEndlessLineIsNotHeld(t *testing.T) {
	for _, filler := range []string{" ", "x", "\x80"} {
		lines, piece := NewLines("a"), []byte(strings.Repeat(filler, 1000))
		for range 1000 {
			_, _ = lines.Write(piece)
		}
		if len(lines.got) > 2000 {
			t.Errorf("held %d bytes of %q", len(lines.got), filler)
		}
	}
}
