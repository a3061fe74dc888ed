package safefs

import (
	"errors"
	"io/fs"
	"os"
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
