package compare

import (
	"errors"
	"io"
	"math/big"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"unicode"

	"pgregory.net/rapid"
)

func within(tolerance float64) Rule { return Rule{Tolerance: &tolerance} }

// firstDifference also checks that the answer does not depend on how either side is cut into pieces.
func firstDifference(t rapid.TB, rule Rule, want, got string) string {
	t.Helper()
	var answers []string
	for _, step := range []int{1 << 20, 1, 7} {
		for _, expected := range []io.Reader{strings.NewReader(want), iotest.OneByteReader(strings.NewReader(want))} {
			c := rule.Output(expected)
			for piece := range slices.Chunk([]byte(got), step) {
				_, _ = c.Write(piece)
			}
			early := c.Differs()
			difference, err := c.FirstDifference()
			if err != nil || early && difference == "" || c.Differs() != (difference != "") {
				t.Fatalf("%.40q against %.40q: %q, %v, and Differs was %v", got, want, difference, err, early)
			}
			answers = append(answers, difference)
		}
	}
	if len(slices.Compact(answers)) > 1 {
		t.Fatalf("%.40q against %.40q depends on the pieces: %q", got, want, answers)
	}
	return answers[0]
}

func TestADifferenceIsPlacedAndQuoted(t *testing.T) {
	long := strings.Repeat("é", 5000)
	lines, exact, tokens, anyCase := Rule{}, Rule{Mode: Exact}, Rule{Mode: Tokens}, Rule{Mode: TokensIgnoreCase}
	for _, c := range []struct {
		rule                  Rule
		got, want, difference string
	}{
		{lines, "a \t\r\nb\n\n \n", "a\nb", ""},
		{lines, "\n", "", ""},
		{lines, "a" + strings.Repeat(" \u2003", 3000) + "\nb", "a\u2002\nb", ""},
		{lines, "a" + strings.Repeat(" ", 3000) + "b", "a", `line 1: expected "a", got "a` + strings.Repeat(" ", 119) + `"…`},
		{lines, long, "", `line 1: expected no more output, got "` + long[:120] + `"…`},
		{lines, " a", "a", `line 1: expected "a", got " a"`},
		{lines, "a\n\nb\n", "a\nb\n", `line 2: expected "b", got ""`},
		{lines, "a\n", "a\n\nc", `line 3: expected "c", but the output ended`},
		{lines, long + "1", long + "2", `line 1: expected …"` + long[:40] + `2", got …"` + long[:40] + `1"`},
		{exact, "a\nb\n", "a\nb", `line 2: expected "b", got "b\n"`},
		{exact, "a\n", "a\r\n", `line 1: expected "a\r\n", got "a\n"`},
		{exact, "a\n", "a\n\n", `line 2: expected "\n", but the output ended`},
		{exact, "\xff\n\n", "\xff\n", `line 2: expected no more output, got "\n"`},
		{tokens, " 1\t2\r\n\n3", "1 2 3\n", ""},
		{tokens, "1 2\n30  40 51 6", "1 2 30 40 50 6", `line 2, token 3: expected "50", got "51"`},
		{tokens, "1 2", "12", `line 1, token 1: expected "12", got "1"`},
		{tokens, "1 2", "1 2\n3", `line 1, token 3: expected "3", but the output ended`},
		{tokens, "1\n2 3", "1", `line 2, token 1: expected no more output, got "2"`},
		{tokens, "1.0", "1", `line 1, token 1: expected "1", got "1.0"`},
		{tokens, strings.Repeat("ab \t\x0e\x08\x89\xa0 ", 500) + "x", strings.Repeat("ab \t\x0e\x08\x89\xa0 ", 500) + "y", `line 1, token 1001: expected "y", got "x"`},
		{tokens, long + "1", long + "2", `line 1, token 1: expected …"` + long[:40] + `2", got …"` + long[:40] + `1"`},
		{anyCase, "Yes ŻÓŁW \u212a", "YES żółw k", ""},
		{anyCase, "yes\nnope", "YES NO", `line 2, token 1: expected "NO", got "nope"`},
		{anyCase, "\xfe", "\xff", `line 1, token 1: expected "\xff", got "\xfe"`},
		{within(0.1), "x 1.05 2.5", "x 1 2", `line 1, token 3: expected "2", got "2.5"`},
		{within(0.1), "101", "100", `line 1, token 1: expected "100", got "101" (the tolerance does not apply to two integers)`},
	} {
		if got := firstDifference(t, c.rule, c.want, c.got); got != c.difference {
			t.Errorf("%.20q against %.20q: got %s, want %s", c.got, c.want, got, c.difference)
		}
	}
}

func TestNumbersUnderATolerance(t *testing.T) {
	huge := strings.Repeat("1234567890", 100)
	for _, c := range []struct {
		want, got string
		tolerance float64
		match     bool
	}{
		{"0.3", "0.30000000000000004", 1e-9, true},
		{"0.3", "0.30000000000000004", 0, false},
		{"1.0", "1.1", 0.1, true},
		{"1.0", "1.1000000000000000000001", 0.1, false},
		{"1000000.0", "1000001", 1e-6, true},
		{"100.0", "50", 0.5, true},
		{"1.0", "1.10000000000000001", 0.1, false},
		{"0.0", "1844674407370955161.6", 0.1, false},
		{"-1.0", "1.0", 0.1, false},
		{"1.0", "1.0.0", 0.1, false},
		{"50.0", "100", 0.5, false},
		{"0", "-0.000", 0, true},
		{"7", "+007", 0, true},
		{"1500", "1.5E3", 0, true},
		{".5", "5.e-1", 0, true},
		{"1", "nan", 1e300, false},
		{"NaN", "1", 1e300, false},
		{"nan", "nan", 0.1, true},
		{"inf", "inf", 0.1, true},
		{"inf", "-inf", 0.1, false},
		{"inf", "1e999", 0.1, false},
		{"16", "0x10", 0.1, false},
		{"1000", "1_000", 0.1, false},
		{"0", ".", 0.1, false},
		{"0", "-", 0.1, false},
		{"1", "1e", 0.1, false},
		{"1e999", "2e999", 1e-6, false},
		{"1e999", "1.0000001e999", 1e-6, true},
		{"1", "1e9999999999999999", 1e308, false},
		{"0", "1e-9999999999999999", 5e-324, true},
		{"0", "1e-9999999999999999", 0, false},
		{"1e99999999999999999999", "1e99999999999999999998", 0.1, false},
		{"9007199254740993", "9007199254740992", 1e-6, false},
		{huge + "1", huge + "2", 0.1, false},
		{huge + "01", "+0" + huge + "01", 0, true},
		{huge + "01", huge + "10", 0, false},
		{huge, huge + ".000", 0, true},
		{"0." + huge + "1", "0." + huge + "2", 1e-300, true},
		{"1", "0." + strings.Repeat("0", 2000) + "1e2001", 0, true},
	} {
		// A token that follows a difference in spacing takes another way.
		for _, around := range []string{"", " "} {
			difference := firstDifference(t, within(c.tolerance), c.want+around, around+c.got+around)
			if (difference == "") != c.match {
				t.Errorf("%.30s against %.30s within %g: %q", c.got, c.want, c.tolerance, difference)
			}
		}
	}
}

var plainDecimal, plainInteger = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`), regexp.MustCompile(`^[+-]?\d+$`)

// matchesPlainly is what each rule means, with both sides in memory.
func matchesPlainly(rule Rule, want, got string) bool {
	switch rule.Mode {
	case Exact:
		return want == got
	case Lines:
		trim := func(s string) string { return strings.TrimRightFunc(s, unicode.IsSpace) }
		return slices.EqualFunc(strings.Split(trim(want), "\n"), strings.Split(trim(got), "\n"), func(a, b string) bool { return trim(a) == trim(b) })
	}
	split := func(r rune) bool { return strings.ContainsRune(" \t\n\v\f\r", r) }
	return slices.EqualFunc(strings.FieldsFunc(want, split), strings.FieldsFunc(got, split), func(a, b string) bool {
		if rule.Tolerance == nil || !plainDecimal.MatchString(a) || !plainDecimal.MatchString(b) {
			return a == b || rule.Mode == TokensIgnoreCase && strings.EqualFold(a, b)
		}
		rational := func(s string) *big.Rat { r, _ := new(big.Rat).SetString(s); return r }
		allowed, size := rational(strconv.FormatFloat(*rule.Tolerance, 'g', -1, 64)), new(big.Rat).Abs(rational(a))
		if plainInteger.MatchString(a) && plainInteger.MatchString(b) {
			allowed = new(big.Rat)
		} else if size.Cmp(big.NewRat(1, 1)) > 0 {
			allowed.Mul(allowed, size)
		}
		return size.Sub(rational(a), rational(b)).Abs(size).Cmp(allowed) <= 0
	})
}

func TestStreamingAgreesWithComparingInMemory(t *testing.T) {
	rules := []Rule{{Mode: Lines}, {Mode: Exact}, {Mode: Tokens}, {Mode: TokensIgnoreCase}, within(0), within(0.1), {TokensIgnoreCase, new(0.01)}}
	pieces := []string{"", " ", " ", "\n", "\r\n", "\u2003", "\u2002", "a", "A", "é", "É", "0", "1", "9", ".", ".1", "-", "e1 ", "E-1 ", strings.Repeat(" ", 200), strings.Repeat("0", 200)}
	rapid.Check(t, func(t *rapid.T) {
		rule := rapid.SampledFrom(rules).Draw(t, "rule")
		piece := rapid.SampledFrom(pieces)
		if rule.Mode != TokensIgnoreCase { // EqualFold takes all invalid bytes for one character.
			piece = rapid.SampledFrom(append([]string{"\xe2", "\x80"}, pieces...))
		}
		want := rapid.SliceOfN(piece, 1, 12).Draw(t, "want")
		got := slices.Clone(want)
		for range rapid.IntRange(0, 2).Draw(t, "changes") {
			got[rapid.IntRange(0, len(got)-1).Draw(t, "at")] = piece.Draw(t, "piece")
		}
		a, b := strings.Join(want, ""), strings.Join(got, "")
		if difference := firstDifference(t, rule, a, b); (difference == "") != matchesPlainly(rule, a, b) {
			t.Fatalf("%q against %q: %q", b, a, difference)
		}
	})
}

type repeated byte

func (r repeated) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(r)
	}
	return len(p), nil
}

func TestLongLinesTokensAndWhiteSpaceAreNotHeld(t *testing.T) {
	const size = 2 << 20
	for _, rule := range []Rule{{}, {Mode: Exact}, {Mode: TokensIgnoreCase}, within(0.1)} {
		for _, sides := range []string{"77", "78", "xX", " \t", "\x80\x80"} {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			c := rule.Output(io.LimitReader(repeated(sides[0]), size))
			_, _ = io.CopyN(c, repeated(sides[1]), size)
			_, _ = c.FirstDifference()
			if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > size/8 {
				t.Errorf("%v allocated %d bytes for %q", rule, after.TotalAlloc-before.TotalAlloc, sides)
			}
		}
	}
}

func TestADifferenceIsKnownBeforeItsLineEnds(t *testing.T) {
	for _, rule := range []Rule{{}, {Mode: Exact}, {Mode: Tokens}, within(0.1)} {
		c := rule.Output(strings.NewReader("12\n"))
		if _, _ = io.WriteString(c, "1"); c.Differs() {
			t.Errorf("%v: a right start differs", rule)
		}
		if _, _ = io.WriteString(c, "x"); !c.Differs() {
			t.Errorf("%v: a wrong start does not differ", rule)
		}
	}
}

func TestAFailureToReadIsNoVerdict(t *testing.T) {
	broken := errors.New("broken disk")
	for _, mode := range Modes {
		for _, got := range []string{"1", "1 2"} {
			c := Rule{Mode: mode}.Output(io.MultiReader(strings.NewReader("1"), iotest.ErrReader(broken)))
			_, _ = io.WriteString(c, got)
			if difference, err := c.FirstDifference(); difference != "" || !errors.Is(err, broken) {
				t.Errorf("%s of %q: %q, %v", mode, got, difference, err)
			}
		}
	}
}

func TestResults(t *testing.T) {
	long := strings.Repeat("x", 500)
	for _, c := range []struct {
		rule                  Rule
		want, got, difference string
	}{
		{Rule{}, `[1, 1, 100, 0]`, `[1.0,1e0,1E+2,-0.0]`, ""},
		{Rule{}, `{"a": "é", "b": null}`, `{"b":null,"a":"\u00e9"}`, ""},
		{Rule{}, `1`, `true`, `result: expected 1, got true`},
		{Rule{}, `"1"`, `1`, `result: expected "1", got 1`},
		{Rule{}, `null`, `[]`, `result: expected null, got []`},
		{Rule{}, `[]`, `{}`, `result: expected [], got {}`},
		{Rule{}, `0.3`, `0.30000000000000004`, `result: expected 0.3, got 0.30000000000000004`},
		{Rule{}, `[9007199254740993]`, `[9007199254740992]`, `result[0]: expected 9007199254740993, got 9007199254740992`},
		{Rule{}, `[[1, 2]]`, `[[1]]`, `result[0]: expected [1,2] (length 2), got [1] (length 1)`},
		{Rule{}, `{"a": {"b c": null}}`, `{"a": {}}`, `result.a["b c"]: expected null, but the key is missing`},
		{Rule{}, `{"a": 1}`, `{"a": 1, "b": "<"}`, `result.b: expected no such key, got "<"`},
		{Rule{}, `"` + long + `a"`, `"` + long + `b"`, `result: expected …` + long[:30] + `a", got …` + long[:30] + `b"`},
		{Rule{}, `1`, `"` + long + `"`, `result: expected 1, got "` + long[:119] + `…`},
		{Rule{}, `{"a": 1, "\u0061": 2, "\ud800": 3}`, "{\"\xff\":3,\"a\":2}", ""},
		{Rule{}, `{"c": 1, "b": 1}`, `{"a": 1, "c": 2, "b": 2}`, `result.b: expected 1, got 2`},
		{Rule{}, `[[1], {"b": "\/", "a": 1.0}]`, `[[2]]`, `result: expected [[1],{"a":1.0,"b":"/"}] (length 2), got [[2]] (length 1)`},
		{Rule{}, `[1]`, `[1`, `the result cannot be read: unexpected EOF`},
		{Rule{}, `1e999999999999`, `10e999999999998`, ""},
		{within(1e-9), `{"a": [[0.3]]}`, `{"a": [[0.30000000000000004]]}`, ""},
		{within(1e-9), `1e999999999999`, `2e999999999999`, `result: expected 1e999999999999, got 2e999999999999`},
		{within(0.1), `"1.0"`, `"1.00"`, `result: expected "1.0", got "1.00"`},
	} {
		if got := c.rule.Result([]byte(c.want), []byte(c.got)); got != c.difference {
			t.Errorf("%.30s against %.30s: got %s, want %s", c.got, c.want, got, c.difference)
		}
	}
}

func TestLargeResultsAreComparedWhereTheyLie(t *testing.T) {
	const n = 50_000
	var members strings.Builder
	for i := range n {
		members.WriteString(`"` + strconv.Itoa(i) + `":12345,`)
	}
	for name, shape := range map[string]string{
		"array":  "[" + strings.Repeat("12345,[],", n) + "@]",
		"object": "{" + members.String() + `"z":@}`,
		"string": `"` + strings.Repeat(`é\n`, 2*n) + `@"`,
		"nested": strings.Repeat(`{"a":[`, 500) + strings.Repeat("12345,", 2*n) + "@" + strings.Repeat("]}", 500),
	} {
		want, got := []byte(strings.Replace(shape, "@", "1", 1)), []byte(strings.Replace(shape, "@", "2", 1))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		difference := Rule{}.Result(want, got)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; difference == "" || allocated > uint64(len(want)) {
			t.Errorf("%s: %d bytes were allocated for twice %d, and the difference is %q", name, allocated, len(want), difference)
		}
	}
}

func TestANestedObjectIsNotReadAgainForEachLevel(t *testing.T) {
	const level, depth = `{"a":`, 1000
	d, _ := newDocument([]byte(strings.Repeat(level, depth) + "0" + strings.Repeat("}", depth)))
	d.end(0)
	for at := 0; d.text[at] == '{'; at += len(level) {
		if end, spared := d.skip(at); end-at-spared >= slowSkip {
			t.Fatalf("the object at %d takes %d bytes to skip", at, end-at-spared)
		}
	}
	if len(d.ends) > len(d.text)/slowSkip {
		t.Errorf("%d ends are kept for %d bytes", len(d.ends), len(d.text))
	}
}
