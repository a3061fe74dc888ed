package packages

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/sandpit/sandpit/internal/packages/filecache"
)

func TestAnEntryThatWasMadeAnewIsReadAgain(t *testing.T) {
	var files filecache.Cache[string]
	decode := func(data []byte, into *string) error { return json.Unmarshal(data, into) }
	dir := t.TempDir()
	for _, want := range []string{"first", "second"} {
		if err := os.WriteFile(filepath.Join(dir, "a.json"), Encode(want), 0o600); err != nil {
			t.Fatal(err)
		}
		for range 2 {
			if got, err := readParsed(&files, filepath.Join(dir, "a.json"), decode); err != nil || got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
}
