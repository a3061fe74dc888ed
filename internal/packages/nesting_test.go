package packages

import (
	"strings"
	"testing"
)

func TestTOMLIsRefusedForItsDepthAndNotItsLength(t *testing.T) {
	deep := strings.Repeat("[", 200)
	entry := "[[package]]\nversion = '1.2.3' # " + deep + "\nwheels = [\n{ url = \"a.b\\\"" + deep + "\", size = 1.5 },\n]\n"
	if err := DecodeTOML(strings.Repeat(entry, 3000)+"text = '''\n"+deep+"''''", new(any)); err != nil {
		t.Error(err)
	}
	for _, content := range []string{
		"a = " + deep,
		`a = ["""x"""", ` + deep,
		`a = ['\', "#", ` + deep,
		strings.Repeat("a.", 10_000) + "a = 1",
		"[" + strings.Repeat("a", 100_000) + "]\n" + strings.Repeat("b = 1\n", 10_000),
	} {
		if checkNesting(content) == nil {
			t.Errorf("%.30q was accepted", content)
		}
	}
}
