package native

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestOnlySettingsWithALoginAreHidden(t *testing.T) {
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	for name, content := range map[string]string{
		"address": "<url>https://me:word@index.test/</url>",
		"example": "<!--\n<password>proxypass</password>\n--><url>https://index.test/</url>",
		"server":  "<!-- a --><password>word</password><!-- b -->",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if got, want := withLogins([]string{dir + "/*"}), []string{dir + "/address", dir + "/server"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
