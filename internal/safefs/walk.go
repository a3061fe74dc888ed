package safefs

import (
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"strings"
)

// ErrTooLong is a path that a walk passes over because CheckPath would refuse it.
var ErrTooLong = errors.New("the path is too long")

// Walk yields what lies beneath start, shallowest first, so that a caller who
// stops early has seen the top. It enters a folder only if enter agrees, and
// passes over what it cannot read or name.
func Walk(root *os.Root, start string, enter func(rel string, info fs.FileInfo) bool) iter.Seq2[string, fs.FileInfo] {
	return Walker{Enter: enter}.Walk(root, start)
}

// A Walker is Walk for a caller that has to know what was passed over.
type Walker struct {
	Enter func(rel string, info fs.FileInfo) bool
	// Skipped, if set, hears of each path that cannot be read or is ErrTooLong.
	Skipped func(rel string, err error)

	anyLength bool
}

// Walk yields what lies beneath start, shallowest first.
func (w Walker) Walk(root *os.Root, start string) iter.Seq2[string, fs.FileInfo] {
	return func(yield func(string, fs.FileInfo) bool) {
		for queue := []string{start}; len(queue) > 0; queue = queue[1:] {
			for entry := range w.entries(root, queue[0]) {
				rel := path.Join(queue[0], entry.Name())
				info, err := entry.Info()
				if !w.anyLength && CheckPath(rel) != nil {
					err = ErrTooLong
				}
				if err != nil {
					w.skip(rel, err)
					continue
				}
				if !yield(rel, info) {
					return
				}
				if info.IsDir() && w.Enter(rel, info) {
					queue = append(queue, rel)
				}
			}
		}
	}
}

func (w Walker) skip(rel string, err error) {
	// What a running program has just removed is not missing from the walk.
	if w.Skipped != nil && !errors.Is(err, fs.ErrNotExist) {
		w.Skipped(rel, err)
	}
}

func (w Walker) entries(root *os.Root, rel string) iter.Seq[fs.DirEntry] {
	return func(yield func(fs.DirEntry) bool) {
		// The final dot makes the open fail on anything but a folder.
		dir, err := root.Open(rel + "/.")
		if err != nil {
			w.skip(rel, err)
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
		if !errors.Is(err, io.EOF) {
			w.skip(rel, err)
		}
	}
}

// maxNesting is the deepest folder that Measure enters. Each step costs as much as the depth.
const maxNesting = 256

// Measure adds up what dir holds, whatever its names, and stops once that is past limit. Each entry
// costs its size, and a block at the least. Folders that are nested too deep to follow count as past the limit.
func Measure(dir string, limit int64, size func(fs.FileInfo) int64) (counted int64) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return 0
	}
	defer root.Close()
	// Without its permissions a folder would hide what it holds.
	enter := func(rel string, info fs.FileInfo) bool {
		return info.Mode()&0o500 == 0o500 || root.Chmod(rel, info.Mode().Perm()|0o500) == nil
	}
	for rel, info := range (Walker{Enter: enter, anyLength: true}).Walk(root, ".") {
		if counted += max(4096, size(info)); counted > limit || strings.Count(rel, "/") > maxNesting {
			return max(counted, limit+1)
		}
	}
	return counted
}

// RemoveAll removes dir even where a program took the permissions off its folders.
func RemoveAll(dir string) error {
	err := os.RemoveAll(dir)
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	// A program may have put a link in dir's place, in a folder that forbids removing it.
	named, statErr := os.Lstat(dir)
	if statErr != nil || !named.IsDir() {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := isSame(root, named); err != nil {
		return err
	}
	unlock := func(rel string, _ fs.FileInfo) bool { return root.Chmod(rel, 0o700) == nil }
	for range (Walker{Enter: unlock, anyLength: true}).Walk(root, ".") {
	}
	return os.RemoveAll(dir)
}
