package guest

import (
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/wire"
)

const (
	// maxVisited bounds a listing's time.
	maxVisited = 4 * wire.MaxListed
	// batchSize is how many files go in a frame. They fit even with the longest paths and links.
	batchSize = 512
)

// changes lists what was made or changed in the workspace and the output folders since it was put or last listed.
// It writes each full batch of files to batches, and returns the rest.
func (f *files) changes(batches io.Writer) ([]wire.File, wire.Omitted) {
	f.mu.Lock()
	defer f.mu.Unlock()
	l := f.newListing(wire.Path{Folder: workspace, Name: "."}, batches)
	present := make(map[string]stamp, len(f.seen))
	for rel, info := range l.walk() {
		before, known := f.seen[rel]
		now := stampOf(info)
		if unchanged := known && now == before; unchanged || l.add(rel, info) {
			present[rel] = now
		}
	}
	f.listOutputs(l, present)
	f.seen = present
	return l.batch, l.omitted
}

// list is changes for all that lies beneath target.
func (f *files) list(target wire.Path, batches io.Writer) ([]wire.File, wire.Omitted) {
	f.mu.Lock()
	defer f.mu.Unlock()
	l := f.newListing(target, batches)
	isOutput := slices.Contains(f.outputs, path.Join(l.folder, l.start))
	for rel, info := range l.walk() {
		// What the operator mounts in an output folder is not the program's.
		if !isOutput || sameDevice(l.root)(rel, info) {
			l.add(rel, info)
		}
	}
	return l.batch, l.omitted
}

// A listing either sends or counts each file that it is given.
type listing struct {
	// root is nil for a folder that cannot be opened.
	root    *os.Root
	start   string
	whole   bool
	batches io.Writer
	// folder is the path of root, and copies are those of the copy mounts, which may lie within it.
	folder string
	copies []string

	batch        []wire.File
	count, bytes int
	omitted      wire.Omitted
}

func (f *files) newListing(target wire.Path, batches io.Writer) *listing {
	root, err := f.root(target.Folder)
	l := &listing{root: root, start: target.Name, whole: target.Whole, batches: batches}
	l.folder, l.copies = f.folders[target.Folder], f.folders[f.firstCopy:]
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		l.skip(target.Name, err)
	}
	return l
}

// walk yields folders only for a whole listing, and leaves out what is mounted among them.
func (l *listing) walk() iter.Seq2[string, fs.FileInfo] {
	return func(yield func(string, fs.FileInfo) bool) {
		if l.root == nil {
			return
		}
		visited, isOwn := 0, sameDevice(l.root)
		enter := func(rel string, info fs.FileInfo) bool {
			return isOwn(rel, info) && !slices.Contains(l.copies, l.folder+"/"+rel)
		}
		for rel, info := range (safefs.Walker{Enter: enter, Skipped: l.skip}).Walk(l.root, l.start) {
			if visited++; visited > maxVisited {
				l.omitted.TooMany.Add(rel)
				return
			}
			if (l.whole || !info.IsDir()) && !yield(rel, info) {
				return
			}
		}
	}
}

func (l *listing) skip(rel string, err error) {
	if errors.Is(err, safefs.ErrTooLong) {
		l.omitted.TooLong.Add(rel)
	} else {
		l.omitted.Unreadable.Add(rel)
	}
}

// add is false for a file that a later listing may yet hold.
func (l *listing) add(rel string, info fs.FileInfo) (settled bool) {
	if l.start == "." {
		return l.addAs(rel, rel, info)
	}
	return l.addAs(strings.TrimPrefix(rel, l.start+"/"), rel, info)
}

func (l *listing) addAs(name, rel string, info fs.FileInfo) (settled bool) {
	file := wire.File{Path: name, Size: info.Size(), Executable: info.Mode()&0o100 != 0}
	isLink := info.Mode()&fs.ModeSymlink != 0
	if l.whole && (isLink || info.IsDir() || info.Mode().IsRegular()) {
		target, _ := l.root.Readlink(rel) // Only a link has one.
		file.Attributes = &wire.Attributes{
			Folder: info.IsDir(), Link: target, Permissions: int64(info.Mode().Perm()), Modified: info.ModTime().UnixNano(),
		}
	}
	switch {
	case isLink && !l.whole && strings.HasPrefix(rel+"/", "node_modules/"):
		return true // Node's driver makes these, to show the program its packages.
	case !info.Mode().IsRegular() && file.Attributes == nil:
		l.omitted.Special.Add(name)
		return true
	case info.Mode().IsRegular() && info.Mode()&0o400 == 0 && !l.canRead(rel):
		l.omitted.Unreadable.Add(name)
		return false
	case l.count == wire.MaxListed || l.bytes+file.Bytes() > wire.MaxListedBytes:
		l.omitted.TooMany.Add(name)
		return false
	}
	l.count, l.bytes = l.count+1, l.bytes+file.Bytes()
	l.batch = append(l.batch, file)
	if len(l.batch) == batchSize {
		_, _ = l.batches.Write(wire.Encode(l.batch)) // A broken stream ends serve.
		l.batch = l.batch[:0]
	}
	return true
}

// canRead tries, since on some tiers the guest may pass over a file's permissions.
func (l *listing) canRead(rel string) bool {
	file, _, err := safefs.Open(l.root, rel)
	if err == nil {
		file.Close()
	}
	return err == nil
}
