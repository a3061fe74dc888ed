package text

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestTextFromWindows(t *testing.T) {
	const unchanged, binary = "unchanged", "binary"
	long := strings.Repeat("é", 2047) + "x"
	for saved, want := range map[string]string{
		"a\r\n\r\r\nb\r":               "a\n\r\nb\r",
		"\ufeffa\n":                    "a\n",
		"\xff\xfe\xe9\x00\r\x00\n\x00": "é\n",
		"\xfe\xff\x00\xe9":             "é",
		strings.Repeat(long+"\r\n", 3): strings.Repeat(long+"\n", 3),
		"":                             unchanged, long + long: unchanged, "a\nb\r\n": unchanged,
		"P5\r\n\x00": binary, "\x89PNG\r\n": binary, "\xff\xfe\x00\xd8a\x00": binary, "\xff\xfea": binary, "a\r\n\xc3": binary,
	} {
		if looks, err := LooksFromWindows(strings.NewReader(saved)); err != nil || looks == (want == unchanged) {
			t.Errorf("%.40q: LooksFromWindows is %v, %v", saved, looks, err)
		}
		for _, r := range []io.Reader{strings.NewReader(saved), iotest.OneByteReader(strings.NewReader(saved))} {
			got, err := io.ReadAll(NewUnixReader(r))
			if want != unchanged && (errors.Is(err, ErrNotText) != (want == binary) || err == nil && string(got) != want) {
				t.Errorf("%.40q: got %.40q, %v", saved, got, err)
			}
		}
	}
}
