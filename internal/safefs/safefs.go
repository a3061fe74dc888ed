// Package safefs does all file work on paths that a sandboxed program controls.
// It stays beneath an os.Root, touches regular files only, follows no link and
// caps sizes.
package safefs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// The longest path, and name within one, that common file systems take.
const maxPath, maxName = 1024, 255

var (
	// ErrTooLarge is a file past the caller's limit.
	ErrTooLarge = errors.New("the file is too large")
	// ErrNotRegular is a link, a folder or a special file where a regular file was expected.
	ErrNotRegular = errors.New("not a regular file")
	// ErrNotFolder is a file or a link where a folder was expected.
	ErrNotFolder = errors.New("not a folder")
)

// CheckPath says why rel is not a clean, slash-separated path beneath a folder.
// A name is any bytes but NUL, as it is to the kernel: it need not be UTF-8.
func CheckPath(rel string) error {
	switch {
	case len(rel) > maxPath:
		return fmt.Errorf("the path %.40q... is longer than %d bytes", rel, maxPath)
	case rel == "." || !fs.ValidPath(strings.ToValidUTF8(rel, "?")) || strings.ContainsRune(rel, 0):
		return fmt.Errorf("the path %q must be a relative one that stays in the working folder, such as data/a.csv", rel)
	}
	for name := range strings.SplitSeq(rel, "/") {
		if len(name) > maxName {
			return fmt.Errorf("the name %.40q... is longer than %d bytes", name, maxName)
		}
	}
	return nil
}

// Open opens a regular file for reading.
func Open(root *os.Root, rel string) (*os.File, fs.FileInfo, error) {
	if err := parents(root, rel, false); err != nil {
		return nil, nil, err
	}
	named, err := root.Lstat(rel)
	if err != nil {
		return nil, nil, err
	}
	if !named.Mode().IsRegular() {
		return nil, nil, fmt.Errorf("%s: %w", rel, ErrNotRegular)
	}
	// A FIFO swapped in since would block an ordinary open.
	file, err := root.OpenFile(rel, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	opened, err := file.Stat()
	if err != nil || !opened.Mode().IsRegular() || !os.SameFile(named, opened) {
		file.Close()
		return nil, nil, fmt.Errorf("%s: %w", rel, ErrNotRegular)
	}
	return file, opened, nil
}

// Mode is that of a new file.
func Mode(executable bool) fs.FileMode {
	if executable {
		return 0o755
	}
	return 0o644
}

// Create makes a new regular file and its folders, in place of any file or link of that name.
func Create(root *os.Root, rel string, executable bool) (*os.File, error) {
	if err := parents(root, rel, true); err != nil {
		return nil, err
	}
	mode := Mode(executable)
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL | syscall.O_NONBLOCK
	file, err := root.OpenFile(rel, flags, mode)
	if errors.Is(err, fs.ErrExist) && root.Remove(rel) == nil {
		return root.OpenFile(rel, flags, mode)
	}
	return file, err
}

// TryWrite makes a file that replaces nothing, and gives up where anything is in the way.
func TryWrite(root *os.Root, rel string, data []byte, executable bool) {
	if _, err := root.Lstat(rel); !errors.Is(err, fs.ErrNotExist) {
		return
	}
	if file, err := Create(root, rel, executable); err == nil {
		_, _ = file.Write(data) // A full disk shows in what the program writes next.
		file.Close()
	}
}

// parents checks that the folders above rel are real ones, and may make them.
func parents(root *os.Root, rel string, create bool) error {
	if err := CheckPath(rel); err != nil {
		return err
	}
	for i := range len(rel) {
		if rel[i] != '/' {
			continue
		}
		info, err := root.Lstat(rel[:i])
		if create && errors.Is(err, fs.ErrNotExist) {
			err = root.MkdirAll(rel[:i], 0o755)
		} else if err == nil && !info.IsDir() {
			err = fmt.Errorf("%s is %w", rel[:i], ErrNotFolder)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ReadFile reads a regular file of at most limit bytes beneath dir.
func ReadFile(dir, rel string, limit int64) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	file, _, err := Open(root, rel)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s: %w", rel, ErrTooLarge)
	}
	return data, err
}

// Save writes at most limit bytes to rel beneath dir, which it makes, and
// returns the file's path. An existing file is replaced only by a whole new one.
func Save(dir, rel string, r io.Reader, limit int64, executable bool) (string, error) {
	if err := CheckPath(rel); err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	root, err := descend(dir, path.Dir(rel))
	if err != nil {
		return "", err
	}
	defer root.Close()
	partial := temporaryName()
	file, err := Create(root, partial, executable)
	if err != nil {
		return "", err
	}
	n, err := io.Copy(file, io.LimitReader(r, limit+1))
	if n > limit {
		err = fmt.Errorf("%s: %w", rel, ErrTooLarge)
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = root.Rename(partial, path.Base(rel))
	}
	if err != nil {
		_ = root.Remove(partial)
		return "", err
	}
	return strings.ReplaceAll(path.Join(dir, rel), "/", string(os.PathSeparator)), nil
}

var temporaryNames atomic.Int64

// temporaryName is for a file that is being written. It is not random, since the guest would then import crypto/rand.
func temporaryName() string {
	return fmt.Sprintf(".sandpit-%x-%x-%x", os.Getpid(), time.Now().UnixNano(), temporaryNames.Add(1))
}

// descend opens the folder rel beneath dir, making it if need be. It goes one name at a time,
// since an os.Root follows a link that stays within it, and a running program can swap one in.
func descend(dir, rel string) (*os.Root, error) {
	root, err := os.OpenRoot(dir)
	for name := range strings.SplitSeq(rel, "/") {
		if err != nil || name == "." {
			break
		}
		parent := root
		root, err = makeFolder(parent, name)
		parent.Close()
	}
	return root, err
}

func makeFolder(parent *os.Root, name string) (*os.Root, error) {
	if err := parent.Mkdir(name, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return OpenFolder(parent, name)
}

// OpenFolder opens a folder that lies directly in parent.
func OpenFolder(parent *os.Root, name string) (*os.Root, error) {
	named, err := parent.Lstat(name)
	if err != nil {
		return nil, err
	}
	if !named.IsDir() {
		return nil, fmt.Errorf("%s is %w", name, ErrNotFolder)
	}
	// The final dot makes the open fail on anything but a folder, where a FIFO would block it.
	folder, err := parent.OpenRoot(name + "/.")
	if err != nil {
		return nil, err
	}
	if err := isSame(folder, named); err != nil {
		folder.Close()
		return nil, err
	}
	return folder, nil
}

func isSame(folder *os.Root, named fs.FileInfo) error {
	if opened, err := folder.Stat("."); err != nil || !os.SameFile(named, opened) {
		return fmt.Errorf("%s was replaced while it was being opened", named.Name())
	}
	return nil
}
