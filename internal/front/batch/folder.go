package batch

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/zeebo/blake3"

	"github.com/sandpit/sandpit"
)

// The hashes of large files are remembered, since many lines may share one. A small file costs less than a run.
const (
	largeFile     = 64 << 10
	maxRemembered = 4096
)

// A folder is where the input file lies. It gives the regular files beneath it, and follows no link out of it.
type folder struct {
	// root is opened by the first line that needs it, so that others work in a folder which cannot be listed.
	root func() (*os.Root, error)

	mu     sync.Mutex
	hashes map[version]func() (string, error)
}

// A version tells a file from what it was earlier in the same batch.
type version struct {
	name           string
	size, modified int64
}

func newFolder(dir string) *folder {
	return &folder{
		root:   sync.OnceValues(func() (*os.Root, error) { return os.OpenRoot(dir) }),
		hashes: map[version]func() (string, error){},
	}
}

func (f *folder) close() {
	if root, err := f.root(); err == nil {
		root.Close()
	}
}

func (f *folder) Stat(name string) (fs.FileInfo, error) {
	root, err := f.root()
	if err != nil {
		return nil, err
	}
	return fs.Stat(root.FS(), name)
}

var errNotRegular = errors.New("not a regular file")

func (f *folder) Open(name string) (fs.File, error) {
	// Opening a device can have effects, so the name is checked first.
	if info, err := f.Stat(name); err != nil || !info.Mode().IsRegular() {
		return nil, cmp.Or[error](err, &fs.PathError{Op: "open", Path: name, Err: errNotRegular})
	}
	root, _ := f.root() // Stat has opened it.
	// A FIFO swapped in since would block an ordinary open.
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, cmp.Or[error](err, &fs.PathError{Op: "open", Path: name, Err: errNotRegular})
	}
	return file, nil
}

// digest ties a result to the contents of the files that its request names, and is empty if it names none.
// unreadable is one that could not be read, as all are in a nil folder.
func (f *folder) digest(q *sandpit.TestRequest) (digest, unreadable string) {
	names := fileNames(q)
	if len(names) == 0 {
		return "", ""
	}
	var hashes []byte
	for _, name := range names {
		hash, err := f.hash(path.Clean(filepath.ToSlash(name)))
		if err != nil {
			unreadable = name
		}
		hashes = fmt.Appendln(hashes, hash)
	}
	sum := blake3.Sum256(hashes)
	return hex.EncodeToString(sum[:8]), unreadable
}

func fileNames(q *sandpit.TestRequest) []string {
	names := map[string]bool{q.StdinFile: true, q.ExpectedFile: true}
	for _, c := range q.Cases {
		names[c.StdinFile], names[c.ExpectedFile] = true, true
	}
	for _, program := range []*sandpit.Program{{Files: q.Files}, q.Checker, q.Interactor} {
		for _, file := range cmp.Or(program, &sandpit.Program{}).Files {
			names[file.Source] = true
		}
	}
	delete(names, "")
	return slices.Sorted(maps.Keys(names))
}

func (f *folder) hash(name string) (string, error) {
	if f == nil {
		return "", fs.ErrNotExist
	}
	info, err := f.Stat(name)
	if err != nil {
		return "", err
	}
	if info.Size() < largeFile {
		return f.readHash(name)
	}
	key := version{name, info.Size(), info.ModTime().UnixNano()}
	hash, err := f.remembered(key)()
	if err != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.hashes, key)
	}
	return hash, err
}

// remembered returns a function that reads a file once, however many lines call it.
func (f *folder) remembered(key version) func() (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.hashes[key] == nil {
		if len(f.hashes) == maxRemembered {
			clear(f.hashes)
		}
		f.hashes[key] = sync.OnceValues(func() (string, error) { return f.readHash(key.name) })
	}
	return f.hashes[key]
}

func (f *folder) readHash(name string) (string, error) {
	file, err := f.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := blake3.New()
	if _, err := io.Copy(hash, file); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}
