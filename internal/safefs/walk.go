package safefs

import (
	"errors"
	"io/fs"
	"iter"
	"os"
	"path"
)

// Walk yields what lies beneath start, shallowest first, so that a caller who
// stops early has seen the top. It enters a folder only if enter agrees, and
// passes over what it cannot read or name.
func Walk(root *os.Root, start string, enter func(rel string, info fs.FileInfo) bool) iter.Seq2[string, fs.FileInfo] {
	return func(yield func(string, fs.FileInfo) bool) {
		for queue := []string{start}; len(queue) > 0; queue = queue[1:] {
			for entry := range entries(root, queue[0]) {
				rel := path.Join(queue[0], entry.Name())
				info, err := entry.Info()
				if err != nil || CheckPath(rel) != nil {
					continue
				}
				if !yield(rel, info) {
					return
				}
				if info.IsDir() && enter(rel, info) {
					queue = append(queue, rel)
				}
			}
		}
	}
}

func entries(root *os.Root, rel string) iter.Seq[fs.DirEntry] {
	return func(yield func(fs.DirEntry) bool) {
		// The final dot makes the open fail on anything but a folder.
		dir, err := root.Open(rel + "/.")
		if err != nil {
			return
		}
		defer dir.Close()
		for err == nil {
			var batch []fs.DirEntry
			batch, err = dir.ReadDir(256)
			for _, entry := range batch {
				if !yield(entry) {
					return
				}
			}
		}
	}
}

// RemoveAll removes dir even where a program took the permissions off its folders.
func RemoveAll(dir string) error {
	if err := os.RemoveAll(dir); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for range Walk(root, ".", func(rel string, _ fs.FileInfo) bool { return root.Chmod(rel, 0o700) == nil }) {
	}
	return os.RemoveAll(dir)
}
