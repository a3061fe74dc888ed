package conda

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/packagetest"
)

func TestRelocateFindsAPathAcrossTwoReads(t *testing.T) {
	const old, final, padded = "/tmp/alias___", "/env/prefix", "/env///prefix"
	dir := t.TempDir()
	content := old + strings.Repeat("\x00", 1<<20-len(old)-5) + old + strings.Repeat("x", 1<<20) + old + old
	packagetest.Must(t, packages.Save(dir, prefixFolder+"/lib", []byte(content)))
	packagetest.Must(t, relocate(t.Context(), dir, final, old))
	got, err := os.ReadFile(filepath.Join(dir, prefixFolder, "lib"))
	packagetest.Must(t, err)
	if string(got) != strings.ReplaceAll(content, old, padded) {
		t.Errorf("%d of 4 paths were replaced, in %d of %d bytes", strings.Count(string(got), padded), len(got), len(content))
	}
}
