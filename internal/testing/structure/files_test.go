package structure

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const repository = "../../.."

// sourceFiles lists the files under root that have one of the extensions, with forward slashes.
func sourceFiles(t *testing.T, root string, extensions ...string) []string {
	t.Helper()
	var files []string
	err := fs.WalkDir(os.DirFS(root), ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name := entry.Name()
		isHidden := file != "." && strings.HasPrefix(name, ".")
		if entry.IsDir() && (isHidden || name == "node_modules" || name == "site-packages") {
			return fs.SkipDir
		}
		if !entry.IsDir() && slices.Contains(extensions, path.Ext(name)) {
			files = append(files, file)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	if len(files) == 0 {
		t.Fatalf("%s has no %s files", root, extensions)
	}
	return files
}

// writeFiles makes a folder of files, given by their paths with forward slashes.
func writeFiles(t *testing.T, files map[string]string) (root string) {
	t.Helper()
	root = t.TempDir()
	for name, content := range files {
		file := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestInternalHasFewFolders(t *testing.T) {
	const most = 14
	entries, err := os.ReadDir(filepath.Join(repository, "internal"))
	if err != nil {
		t.Fatal(err)
	}
	var folders []string
	for _, entry := range entries {
		if entry.IsDir() {
			folders = append(folders, entry.Name())
		}
	}
	if len(folders) > most {
		t.Errorf("internal/ has more than %d folders; put the new one beneath the layer that it serves: %s", most, folders)
	}
}
