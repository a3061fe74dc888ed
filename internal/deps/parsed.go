package deps

import (
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// maxParsed bounds the files that one parsedFiles remembers.
const maxParsed = 128

// parsedFiles spares a cached call the reading of an entry's JSON. Callers share a value and must not change it.
type parsedFiles[T any] struct {
	mu    sync.Mutex
	files map[string]parsedFile[T]
}

type parsedFile[T any] struct {
	info  fs.FileInfo
	value T
}

// read checks the file each time, since an entry may be removed and made anew under its key.
func (p *parsedFiles[T]) read(dir, name string) (value T, ok bool) {
	path := filepath.Join(dir, name)
	info, err := os.Stat(path)
	if err != nil {
		return value, false
	}
	p.mu.Lock()
	known, ok := p.files[path]
	p.mu.Unlock()
	if ok && os.SameFile(info, known.info) && info.ModTime().Equal(known.info.ModTime()) && info.Size() == known.info.Size() {
		return known.value, true
	}
	if readJSON(dir, name, &value) != nil {
		return value, false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.files == nil || len(p.files) >= maxParsed {
		p.files = map[string]parsedFile[T]{}
	}
	p.files[path] = parsedFile[T]{info, value}
	return value, true
}
