package compare

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
)

func BenchmarkOutput(b *testing.B) {
	numbers := func(format string) (text []byte) {
		for i := range 400_000 {
			text = fmt.Appendf(text, format, float64(i)*1.2345678912)
		}
		return text
	}
	column, row := numbers("%.9f\n"), numbers("%.9f ")
	for _, c := range []struct {
		name      string
		rule      Rule
		want, got []byte
	}{
		{"lines/equal", Rule{}, column, column},
		{"lines/CRLF", Rule{}, numbers("%.9f\r\n"), column},
		{"tokens/equal", Rule{Mode: Tokens}, column, column},
		{"tokens/equal_on_one_line", Rule{Mode: Tokens}, row, row},
		{"tokens/other_white_space", Rule{Mode: Tokens}, column, row},
		{"tokens/other_case", Rule{Mode: TokensIgnoreCase}, numbers("Case %.0f: YES\n"), numbers("case %.0f: yes\n")},
		{"tolerance/other_white_space", within(1e-6), column, row},
		{"tolerance/other_digits", within(1e-6), numbers("%.7f\n"), column},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.SetBytes(int64(len(c.got)))
			for b.Loop() {
				comparison := c.rule.Output(bytes.NewReader(c.want))
				for piece := range slices.Chunk(c.got, 64<<10) {
					_, _ = comparison.Write(piece)
				}
				if difference, _ := comparison.FirstDifference(); difference != "" {
					b.Fatal(difference)
				}
			}
		})
	}
}
