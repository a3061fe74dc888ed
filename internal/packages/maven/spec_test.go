package maven

import (
	"testing"

	"github.com/sandpit/sandpit/internal/packages"
)

func TestSpecsAreCoordinatesAndNothingElse(t *testing.T) {
	for text, want := range map[string]string{
		"a.b:c:1.0": "a.b:c@1.0", "maven:a.b:c:1.0-jre": "a.b:c@1.0-jre", "a.b:c@1.0": "a.b:c@1.0", "a.b:c_2.13": "a.b:c_2.13",
		"a:c:LATEST": "a:c", "a:c:[1.0, 2)": "a:c@[1.0,2)", "a:c:1:linux": "a:c[linux]@1", "a:c:jar:1": "a:c@1",
		"a:c:jar:linux:1": "a:c[linux]@1",

		"gson": "", "a:c:": "", "a:c:1-SNAPSHOT": "", "-a:c:1": "", "a..b:c:1": "", "a:..:1": "", "a:c:../1": "", "a/b:c:1": "",
		"a:c:${x}": "", "https://a.test/c.jar": "", "a:c:1:x:y": "", "a:c:1 -o": "",
	} {
		got := ""
		if s, err := packages.ParseSpec(Ecosystem{}, text); err == nil {
			got = s.String()
		}
		if got != want {
			t.Errorf("%s is read as %q, want %q", text, got, want)
		}
	}
}
