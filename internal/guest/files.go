package guest

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"sync"
	"syscall"
	"time"

	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/wire"
)

const workspace = 0

// files serves the writable folders, and knows which files of the workspace the host has seen.
type files struct {
	folders, outputs []string
	// firstCopy is the index of the first folder that is a copy mount.
	firstCopy int

	mu    sync.Mutex
	roots map[int]*os.Root
	seen  map[string]stamp
	// copies is nil until the host has filled them.
	copies map[int]copyMount
	// A file that is being put is in writing, or else has failed until its last chunk.
	writing *os.File
	failed  bool
	input   input
	// exposed says that a process has been started, so that a path may now hold its links.
	exposed bool
}

type stamp struct{ size, modified int64 }

func stampOf(info fs.FileInfo) stamp { return stamp{info.Size(), info.ModTime().UnixNano()} }

func newFiles(plan *confine.Plan) *files {
	return &files{
		folders: plan.Folders, outputs: plan.Outputs, firstCopy: len(plan.Folders) - plan.Copies,
		roots: map[int]*os.Root{}, seen: map[string]stamp{},
	}
}

func (f *files) root(folder int) (*os.Root, error) {
	if f.roots[folder] == nil {
		root, err := os.OpenRoot(f.folders[folder])
		if err != nil {
			return nil, err
		}
		f.roots[folder] = root
	}
	return f.roots[folder], nil
}

func (f *files) close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, root := range f.roots {
		root.Close()
	}
	f.writing.Close() // A nil file only gives an error.
	f.input.file.Close()
}

// put reports each file's first failure.
func (f *files) put(folder int, chunk wire.Chunk) (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.failed {
		err = f.write(folder, chunk)
	}
	if f.writing != nil && (err != nil || chunk.Last) {
		f.writing.Close()
		f.writing = nil
	}
	f.failed = (f.failed || err != nil) && !chunk.Last
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// expose comes before each process's start.
func (f *files) expose() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.exposed = true
}

// writeDirectly makes a new file or link of one chunk by its whole path, which takes
// a fraction of the calls that safefs needs. Every sandbox begins with a dozen of them.
func writeDirectly(name string, chunk wire.Chunk) error {
	create := func() error {
		if chunk.Link {
			return os.Symlink(string(chunk.Data), name)
		}
		// An os.File would take five more calls, to find that it cannot be polled.
		const flags = syscall.O_WRONLY | syscall.O_CREAT | syscall.O_EXCL | syscall.O_CLOEXEC
		fd, err := syscall.Open(name, flags, uint32(safefs.Mode(chunk.Executable)))
		if err != nil {
			return err
		}
		n, err := syscall.Write(fd, chunk.Data)
		if err == nil && n < len(chunk.Data) {
			err = io.ErrShortWrite
		}
		return errors.Join(err, syscall.Close(fd))
	}
	err := create()
	if errors.Is(err, fs.ErrNotExist) && os.MkdirAll(path.Dir(name), 0o755) == nil {
		return create()
	}
	return err
}

func (f *files) write(folder int, chunk wire.Chunk) error {
	// The workspace has callers' names, and the other folders only Sandpit's own, or the operator's until a copy is filled.
	isOwn := !f.exposed && folder != workspace && (folder < f.firstCopy || f.copies == nil)
	isWhole := f.writing == nil && chunk.Last && !chunk.Attributes && !chunk.Remove && !chunk.Copy
	if isOwn && isWhole && writeDirectly(f.folders[folder]+"/"+chunk.Path, chunk) == nil {
		return nil
	}
	root, err := f.root(folder)
	if err != nil {
		return err
	}
	switch {
	case chunk.Copy:
		f.copyInput(string(chunk.Data), folder, chunk.Path)
		return nil
	case chunk.Remove && chunk.Optional:
		_ = root.Remove(chunk.Path + "/")
		return nil
	case chunk.Remove:
		return root.RemoveAll(chunk.Path)
	}
	if chunk.Link && chunk.Optional {
		safefs.TrySymlink(root, chunk.Path, string(chunk.Data))
		return nil
	} else if chunk.Link {
		return safefs.Symlink(root, chunk.Path, string(chunk.Data))
	}
	if chunk.Optional && isWhole {
		safefs.TryWrite(root, chunk.Path, chunk.Data, chunk.Executable)
		return nil
	}
	if chunk.Attributes {
		return f.setAttributes(root, chunk)
	}
	if f.writing == nil {
		if f.writing, err = safefs.Create(root, chunk.Path, chunk.Executable); err != nil {
			return err
		}
	}
	if _, err := f.writing.Write(chunk.Data); err != nil {
		_ = root.Remove(chunk.Path)
		return err
	}
	if !chunk.Last || folder != workspace {
		return nil
	}
	return f.markSeen(root, chunk.Path, chunk.Path)
}

// markSeen keeps a file that has just been written out of the next listing, unless it changes.
func (f *files) markSeen(root *os.Root, rel, key string) error {
	// The file clock is coarse: unless the file is dated earlier, a rewrite of the same size may not show.
	earlier := time.Now().Add(-time.Second)
	if err := root.Chtimes(rel, earlier, earlier); err != nil {
		return err
	}
	info, err := root.Lstat(rel)
	if err == nil {
		f.seen[key] = stampOf(info)
	}
	return err
}

// setAttributes is for a folder that no program has used yet, so no link can be swapped in.
func (f *files) setAttributes(root *os.Root, chunk wire.Chunk) error {
	var attributes wire.Attributes
	if err := wire.Decode(chunk.Data, &attributes); err != nil {
		return err
	}
	if attributes.Folder {
		if err := root.MkdirAll(chunk.Path, 0o700); err != nil {
			return err
		}
	}
	modified := time.Unix(0, attributes.Modified)
	mode := fs.FileMode(attributes.Permissions).Perm()
	err := errors.Join(root.Chtimes(chunk.Path, modified, modified), root.Chmod(chunk.Path, mode))
	if seen, ok := f.seen[chunk.Path]; ok && root == f.roots[workspace] {
		f.seen[chunk.Path] = stamp{seen.size, attributes.Modified}
	}
	return err
}

func (f *files) open(target wire.Path) (*os.File, fs.FileInfo, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	root, err := f.root(target.Folder)
	if err != nil {
		return nil, nil, err
	}
	if target.Folder == workspace && f.outputs != nil && f.holder(nil, target.Name) == nil {
		return f.openOutputFile(target.Name)
	}
	return safefs.Open(root, target.Name)
}

func (f *files) fetch(target wire.Path, w io.Writer) (wire.Answer, error) {
	file, info, err := f.open(target)
	if err != nil {
		return wire.Answer{Missing: errors.Is(err, fs.ErrNotExist)}, err
	}
	defer file.Close()
	if info.Size() > target.Limit {
		return wire.Answer{TooLarge: true}, nil
	}
	_, err = io.Copy(w, io.LimitReader(file, info.Size()))
	return wire.Answer{}, err
}
