package guest

import (
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/wire"
)

// A copyMount knows which of its files programs may have changed.
type copyMount struct {
	// upper is an overlay's upper layer, which holds them and no others.
	upper *os.Root
	// untouched is for a copy that the host filled. It has a hash of each file's path and stamp at that time.
	untouched map[uint64]bool
}

var stampSeed = maphash.MakeSeed()

// hashStamp covers the inode, since a program can give a file the size and the time of another.
func hashStamp(rel string, info fs.FileInfo) uint64 {
	type whole struct {
		stamp
		rel     string
		mode    fs.FileMode
		inode   uint64
		changed int64
	}
	inode, changed := inodeStamp(info)
	return maphash.Comparable(stampSeed, whole{stampOf(info), rel, info.Mode(), inode, changed})
}

// stampCopies notes what the copy mounts hold before any program has run. A file that it misses counts as written.
func (f *files) stampCopies(upperLayer func(dir string) *os.Root) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.copies = map[int]copyMount{}
	for folder := f.firstCopy; folder < len(f.folders); folder++ {
		c := copyMount{upper: upperLayer(f.folders[folder]), untouched: map[uint64]bool{}}
		f.copies[folder] = c
		if root, err := f.root(folder); err == nil && c.upper == nil {
			for rel, info := range safefs.Walk(root, ".", sameDevice(root)) {
				c.untouched[hashStamp(rel, info)] = !info.IsDir()
			}
		}
	}
}

// listCopy lists one folder of a copy mount, or of its upper layer. It fails rather than leave out an entry,
// which the host would take for deleted. It writes each full batch to batches, and returns the rest.
func (f *files) listCopy(target wire.Path, batches io.Writer) (batch []wire.File, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	c := f.copies[target.Folder]
	root := c.upper
	if root == nil {
		if root, err = f.root(target.Folder); err != nil {
			return nil, err
		}
	}
	dir, err := root.OpenRoot(target.Name + "/.")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	count, bytes := 0, 0
	walker := safefs.Walker{
		Enter:   func(string, fs.FileInfo) bool { return false },
		Skipped: func(_ string, cause error) { err = cause },
	}
	for name, info := range walker.Walk(dir, ".") {
		file := wire.File{Path: name, Size: info.Size(), Attributes: c.describe(dir, path.Join(target.Name, name), info)}
		if count, bytes = count+1, bytes+file.Bytes(); count > wire.MaxListed || bytes > wire.MaxListedBytes {
			return nil, fmt.Errorf("it has more than %d entries", count-1)
		}
		if batch = append(batch, file); len(batch) == batchSize {
			_, _ = batches.Write(wire.Encode(batch)) // A broken stream ends serve.
			batch = batch[:0]
		}
	}
	return batch, err
}

func (c copyMount) describe(dir *os.Root, rel string, info fs.FileInfo) *wire.Attributes {
	a := &wire.Attributes{Folder: info.IsDir(), Permissions: int64(info.Mode().Perm()), Modified: info.ModTime().UnixNano()}
	if info.Mode()&fs.ModeSymlink != 0 {
		a.Link, _ = dir.Readlink(info.Name()) // One that has just gone counts as removed.
	}
	switch {
	case a.Folder && c.upper != nil && isOpaque(dir, info.Name()):
		a.State = wire.Opaque
	case !a.Folder && a.Link == "" && !info.Mode().IsRegular():
		a.State = wire.Removed // An overlay marks a removal with a device.
	case c.untouched[hashStamp(rel, info)]:
		a.State = wire.Untouched
	}
	return a
}
