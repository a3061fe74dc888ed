package safefs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
)

// A Tree adds files to a folder that holds other people's, and loses none of
// theirs, even to another process that does the same. It is for one goroutine.
type Tree struct {
	dir string
	// folder is the last one used, which lies at rel.
	folder *os.Root
	rel    string
	// backups has, for each folder that needed one, the highest backup number of each name.
	backups map[string]map[string]int
}

// Content is what a new file holds.
type Content struct {
	Executable bool
	Write      func(io.Writer) error
}

// NewTree returns the tree at dir, which is made with its first file. It must be closed.
func NewTree(dir string) *Tree { return &Tree{dir: dir, backups: map[string]map[string]int{}} }

// Close releases the tree's descriptor.
func (t *Tree) Close() {
	if t.folder != nil {
		t.folder.Close()
		t.folder = nil
	}
}

// Add makes a whole file at rel, or none. Its error is fs.ErrExist where the
// name is taken, and ErrNotFolder where one above it is.
func (t *Tree) Add(rel string, content Content) error {
	return t.stage(rel, content, t.publish)
}

// Replace is Add that first moves a file or link of that name to a numbered
// backup, NAME.~1~, and returns that name. A file with the same content stays.
func (t *Tree) Replace(rel string, content Content) (backup string, err error) {
	err = t.stage(rel, content, func(staged, name string) error {
		// Each further round means that another process has saved its own file here.
		for range 1000 {
			if err := t.publish(staged, name); !errors.Is(err, fs.ErrExist) {
				return err
			}
			if t.keepIfSame(staged, name) {
				return nil
			}
			moved, err := t.backUp(name)
			if err == nil && backup == "" {
				backup = moved
			} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		return fs.ErrExist
	})
	return backup, err
}

// stage writes the content beside rel under a temporary name, so that a failed write disturbs nothing.
func (t *Tree) stage(rel string, content Content, place func(staged, name string) error) error {
	if err := t.enter(path.Dir(rel)); err != nil {
		return err
	}
	staged := temporaryName()
	if err := t.create(staged, content); err != nil {
		return err
	}
	defer func() { _ = t.folder.Remove(staged) }()
	return place(staged, path.Base(rel))
}

func (t *Tree) enter(rel string) error {
	if t.folder != nil && t.rel == rel {
		return nil
	}
	t.Close()
	if err := os.MkdirAll(t.dir, 0o755); err != nil {
		return err
	}
	folder, err := descend(t.dir, rel)
	if err == nil {
		t.folder, t.rel = folder, rel
	}
	return err
}

// create makes a file under a name that nothing has.
func (t *Tree) create(name string, content Content) error {
	file, err := t.folder.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, Mode(content.Executable))
	if err != nil {
		return err
	}
	err = content.Write(file)
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	if err != nil {
		_ = t.folder.Remove(name)
	}
	return err
}

// publish gives the staged file its name. It links, since a rename would replace what has that name.
func (t *Tree) publish(staged, name string) error {
	err := t.folder.Link(staged, name)
	if err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	// FAT and many network shares have no hard links.
	file, info, err := Open(t.folder, staged)
	if err != nil {
		return err
	}
	defer file.Close()
	return t.create(name, Content{Executable: info.Mode()&0o100 != 0, Write: func(w io.Writer) error {
		_, err := io.Copy(w, file)
		return err
	}})
}

// keepIfSame reports whether the file at name can stand for the staged one.
func (t *Tree) keepIfSame(staged, name string) bool {
	old, oldInfo, err := Open(t.folder, name)
	if err != nil {
		return false
	}
	defer old.Close()
	fresh, freshInfo, err := Open(t.folder, staged)
	if err != nil {
		return false
	}
	defer fresh.Close()
	if oldInfo.Size() != freshInfo.Size() || !sameBytes(old, fresh, oldInfo.Size()) {
		return false
	}
	if freshInfo.Mode()&0o100 != 0 && oldInfo.Mode()&0o100 == 0 {
		return old.Chmod(oldInfo.Mode()|0o100) == nil
	}
	return true
}

func sameBytes(a, b io.Reader, size int64) bool {
	const step = 64 << 10
	fromA, fromB := make([]byte, min(size, step)), make([]byte, min(size, step))
	for ; size > 0; size -= step {
		n := min(size, step)
		_, errA := io.ReadFull(a, fromA[:n])
		_, errB := io.ReadFull(b, fromB[:n])
		if errA != nil || errB != nil || !bytes.Equal(fromA[:n], fromB[:n]) {
			return false
		}
	}
	return true
}

// backUp moves name to the number after its highest backup, as GNU cp does. It leaves a folder where it is.
func (t *Tree) backUp(name string) (string, error) {
	if info, err := t.folder.Lstat(name); err != nil {
		return "", err
	} else if !info.Mode().IsRegular() && info.Mode()&fs.ModeSymlink == 0 {
		return "", fs.ErrExist
	}
	empty := Content{Write: func(io.Writer) error { return nil }}
	for number := t.highestBackups()[name] + 1; ; number++ {
		// An empty file claims the number, so that the rename replaces nothing else.
		backup := fmt.Sprintf("%s.~%d~", name, number)
		if err := t.create(backup, empty); errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return "", err
		}
		err := t.folder.Rename(name, backup)
		if err != nil {
			_ = t.folder.Remove(backup)
		}
		return backup, err
	}
}

// highestBackups reads the current folder only once, however many files are replaced in it.
func (t *Tree) highestBackups() map[string]int {
	if highest := t.backups[t.rel]; highest != nil {
		return highest
	}
	highest := map[string]int{}
	t.backups[t.rel] = highest
	// In a folder that cannot be listed, backups take the first free number.
	entries, _ := fs.ReadDir(t.folder.FS(), ".")
	for _, entry := range entries {
		rest, isBackup := strings.CutSuffix(entry.Name(), "~")
		if at := strings.LastIndex(rest, ".~"); isBackup && at > 0 {
			if number, err := strconv.ParseUint(rest[at+2:], 10, 30); err == nil {
				highest[rest[:at]] = max(highest[rest[:at]], int(number))
			}
		}
	}
	return highest
}
