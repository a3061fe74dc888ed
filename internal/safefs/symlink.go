package safefs

import (
	"errors"
	"io/fs"
	"os"
	"path"
)

// Symlink makes a link and its folders, in place of any file or link of that name.
func Symlink(root *os.Root, rel, target string) error {
	if err := parents(root, rel, true); err != nil {
		return err
	}
	err := root.Symlink(target, rel)
	if errors.Is(err, fs.ErrExist) && root.Remove(rel) == nil {
		return root.Symlink(target, rel)
	}
	return err
}

// TrySymlink is Symlink that replaces nothing, and gives up where anything is in the way.
func TrySymlink(root *os.Root, rel, target string) {
	if root.Symlink(target, rel) != nil && root.MkdirAll(path.Dir(rel), 0o755) == nil {
		_ = root.Symlink(target, rel)
	}
}
