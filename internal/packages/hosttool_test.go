package packages

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func TestAUVThatAProgramCouldHavePlantedIsNotUsed(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in has no .exe")
	}
	dir := t.TempDir()
	uv := filepath.Join(dir, "uv")
	if err := errors.Join(os.WriteFile(uv, nil, 0o755), os.Truncate(uv, 20<<20)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	if found, _ := findHostTool("uv", []string{t.TempDir()}); found == "" {
		t.Error("the user's own uv was not found")
	}
	if found, _ := findHostTool("uv", []string{dir}); found != "" {
		t.Errorf("%s lies in a writable mount", found)
	}
}
