package audit

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/sandpit/sandpit/internal/sandbox"
)

// stallTimeout bounds the wait for another process's lock, or for the reader of a pipe.
const stallTimeout = time.Second

// A file is the place of a Log.
type file struct {
	path string
	// mounted says that it lies in a folder that sandboxes have.
	mounted bool
	// writable, if set, is a folder that programs can fill, in which it lies at rel.
	writable, rel string
}

// Beware tells the log of a host folder that programs are shown, or can write.
func (l *Log) Beware(dir string, writable bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// Only a list of writable folders can make these fail.
	dir, _ = sandbox.RealPath(dir, nil)
	path, _ := sandbox.RealPath(l.file.path, nil)
	if rel, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(rel) {
		if l.file.mounted = true; writable && len(rel) > len(l.file.rel) {
			l.file.writable, l.file.rel = dir, rel
		}
	}
}

// standard is the process's own stream that the path names, or nil. Opened again, a file would
// have an offset of its own, and a socket, as under systemd, cannot be opened at all.
func (f *file) standard() *os.File {
	return map[string]*os.File{"/dev/stdout": os.Stdout, "/dev/stderr": os.Stderr}[f.path]
}

func (f *file) open() (*os.File, fs.FileInfo, error) {
	// Without O_NONBLOCK, opening a pipe would wait for its reader.
	flags := os.O_RDWR | os.O_APPEND | os.O_CREATE | syscall.O_NONBLOCK
	switch info, err := os.Stat(f.path); {
	case err != nil:
	case info.IsDir() && f.mounted:
		// A sandbox that starts while a hidden path is missing makes an empty folder there, to cover.
		_ = syscall.Rmdir(f.path) // The open then fails.
	case !info.Mode().IsRegular():
		flags = os.O_WRONLY | syscall.O_NONBLOCK
	}
	open, name := os.OpenFile, f.path
	if f.writable != "" {
		// After a rotation a program could plant a link there.
		root, err := os.OpenRoot(f.writable)
		if err != nil {
			return nil, nil, err
		}
		defer root.Close()
		open, name = root.OpenFile, f.rel
	}
	opened, err := open(name, flags, 0o600)
	if err != nil {
		return nil, nil, err
	}
	info, err := opened.Stat()
	if err != nil {
		return nil, nil, errors.Join(err, opened.Close())
	}
	if info.Mode().IsRegular() {
		keepPrivate(opened, info)
	}
	return opened, info, nil
}

// append writes a whole line or none of it. With an empty one it finds out whether there is room for more.
func (f *file) append(line []byte) (err error) {
	if stream := f.standard(); stream != nil {
		_, err = stream.Write(line)
		return err
	}
	opened, info, err := f.open()
	if err != nil {
		return err
	}
	defer func() {
		// NFS reports a full disk only now.
		if closeErr := opened.Close(); err == nil {
			err = closeErr
		}
	}()
	switch {
	case !info.Mode().IsRegular():
		_ = opened.SetWriteDeadline(time.Now().Add(stallTimeout)) // A device has none.
		// /dev/full refuses even nothing.
		_, err = opened.Write(line)
		return err
	case len(line) == 0:
		return reserve(opened, info.Size())
	}
	if err := lock(opened); err != nil {
		return err
	}
	defer unlock(opened)
	if endsMidLine(opened) {
		line = append([]byte{'\n'}, line...)
	}
	written, err := opened.Write(line)
	if err != nil && written > 0 {
		// The size is read again, since the file may have been truncated for rotation meanwhile.
		if info, err := opened.Stat(); err == nil {
			_ = opened.Truncate(max(0, info.Size()-int64(written))) // endsMidLine finds what this leaves.
		}
	}
	return err
}

// endsMidLine finds what a crash, or another writer, left.
func endsMidLine(f *os.File) bool {
	last := []byte{'\n'}
	if info, err := f.Stat(); err == nil && info.Size() > 0 {
		_, _ = f.ReadAt(last, info.Size()-1) // A file that has just been truncated leaves last as it is.
	}
	return last[0] != '\n'
}
