package compare

import (
	"strings"
	"testing"
)

func TestFirstDifference(t *testing.T) {
	long := strings.Repeat("é", 5000)
	for _, c := range []struct{ got, want, difference string }{
		{"a \t\r\nb\n\n \n", "a\nb", ""},
		{"\n", "", ""},
		{"x", "", `line 1: expected no more output, got "x"`},
		{" a", "a", `line 1: expected "a", got " a"`},
		{"a\n\nb\n", "a\nb\n", `line 2: expected "b", got ""`},
		{"a\n", "a\n\nc", `line 3: expected "c", but the output ended`},
		{long + "1", long + "2", `line 1: expected …"` + long[:40] + `2", got …"` + long[:40] + `1"`},
	} {
		if got := FirstDifference(strings.NewReader(c.got), strings.NewReader(c.want)); got != c.difference {
			t.Errorf("%.20q against %.20q: got %s, want %s", c.got, c.want, got, c.difference)
		}
	}
}
