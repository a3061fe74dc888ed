package guest

import (
	"errors"
	"os"

	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/wire"
)

// An input is the file that processes read as their standard input. The guest keeps
// it open, so that it can be filled after a driver has started with it.
type input struct {
	path wire.Path
	// file is nil after a failure, which has been reported.
	file *os.File
	size int64
}

// newInput makes an empty one. Whatever still reads the one before keeps that.
func (f *files) newInput(path wire.Path) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.input.file.Close() // A nil file only gives an error.
	f.input = input{path: path}
	root, err := f.root(path.Folder)
	if err != nil {
		return err
	}
	const flags, readOnly = os.O_WRONLY | os.O_CREATE | os.O_EXCL, 0o444
	f.input.file, err = root.OpenFile(path.Name, flags, readOnly)
	if errors.Is(err, os.ErrExist) && root.RemoveAll(path.Name) == nil {
		f.input.file, err = root.OpenFile(path.Name, flags, readOnly)
	}
	return err
}

// addInput reports only the first failure.
func (f *files) addInput(data []byte) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.input.file == nil {
		return nil
	}
	n, err := f.input.file.Write(data)
	if f.input.size += int64(n); err != nil {
		f.input.file.Close()
		f.input.file = nil
	}
	return err
}

func (f *files) inputSize() int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.input.size
}

// openInput returns a process's own descriptor of it.
func (f *files) openInput() (*os.File, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	root, err := f.root(f.input.path.Folder)
	if err != nil {
		return nil, err
	}
	file, _, err := safefs.Open(root, f.input.path.Name)
	return file, err
}
