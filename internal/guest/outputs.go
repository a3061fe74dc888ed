package guest

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/safefs"
)

// A file in an output folder is named as if it lay in the workspace: /mnt/data/a.csv is a.csv. Where the workspace
// or an earlier output folder has something else by that name, it is named by its whole path: mnt/data/a.csv.

// maxCompared bounds the bytes that one listing reads to find copies, since a sparse file can be of any size.
const maxCompared = 256 << 20

// emptyFolderSize spares most calls three walks. Output folders are on tmpfs, which in Linux and
// in gVisor gives a folder 20 bytes for each entry, counting "." and "..".
const emptyFolderSize = 40

// An output is an open output folder.
type output struct {
	path string
	root *os.Root
}

type outputs []output

func (all outputs) close() {
	for _, o := range all {
		o.root.Close()
	}
}

// openOutputs opens those that hold anything. It does so each time, since a program may remove one and make it again.
func (f *files) openOutputs() (open outputs, unreadable []string) {
	for _, dir := range f.outputs {
		if info, err := os.Lstat(dir); err == nil && info.Size() == emptyFolderSize {
			continue
		}
		if root, err := f.openOutput(dir); err == nil {
			open = append(open, output{dir, root})
		} else if errors.Is(err, fs.ErrPermission) {
			unreadable = append(unreadable, dir)
		}
	}
	return open, unreadable
}

// openOutput starts from the mount that dir is, or lies directly in, and follows no link.
func (f *files) openOutput(dir string) (*os.Root, error) {
	for i, folder := range f.folders[:f.firstCopy] {
		if rest, ok := strings.CutPrefix(dir+"/", folder+"/"); ok {
			mount, err := f.root(i)
			if err != nil {
				return nil, err
			}
			return safefs.OpenFolder(mount, path.Clean(rest))
		}
	}
	return nil, fs.ErrNotExist
}

// holder returns the first of the workspace and among that has something at rel or in its way, or nil.
func (f *files) holder(among outputs, rel string) *os.Root {
	holds := func(root *os.Root) bool {
		_, err := root.Lstat(rel)
		return !errors.Is(err, fs.ErrNotExist)
	}
	if root, err := f.root(workspace); err == nil && holds(root) {
		return root
	}
	if i := slices.IndexFunc(among, func(o output) bool { return holds(o.root) }); i >= 0 {
		return among[i].root
	}
	return nil
}

// copyInput makes no copy where there is no room, or a folder is in the way. The program still has the workspace's file.
func (f *files) copyInput(name string, folder int, rel string) {
	from, err := f.root(workspace)
	if err != nil {
		return
	}
	source, info, err := safefs.Open(from, name)
	if err != nil {
		return
	}
	defer source.Close()
	root := f.roots[folder]
	target, err := safefs.Create(root, rel, info.Mode()&0o100 != 0)
	if err != nil {
		return
	}
	defer target.Close()
	if _, err := io.CopyN(target, source, info.Size()); err != nil || f.markSeen(root, rel, f.folders[folder]+"/"+rel) != nil {
		_ = root.Remove(rel)
	}
}

// listOutputs adds to l what was made or changed in the output folders, and stamps in present what is settled.
func (f *files) listOutputs(l *listing, present map[string]stamp) {
	open, unreadable := f.openOutputs()
	defer open.close()
	for _, dir := range unreadable {
		l.omitted.Unreadable.Add(dir)
	}
	budget := int64(maxCompared)
	for i, o := range open {
		l.root, l.folder = o.root, o.path
		isOwn := sameDevice(o.root)
		for rel, info := range l.walk() {
			key, now := o.path+"/"+rel, stampOf(info)
			if before, known := f.seen[key]; known && now == before || !isOwn(rel, info) {
				present[key] = now
				continue
			}
			name := rel
			if holder := f.holder(open[:i], rel); holder != nil && !sameContent(holder, o.root, rel, &budget) {
				name = key[1:]
			}
			if safefs.CheckPath(name) != nil {
				l.omitted.TooLong.Add(name)
			} else if l.addAs(name, rel, info) {
				present[key] = now
			}
		}
	}
}

// sameContent compares the regular files at rel, if it can within the budget.
func sameContent(a, b *os.Root, rel string, budget *int64) bool {
	first, info, err := safefs.Open(a, rel)
	if err != nil {
		return false
	}
	defer first.Close()
	second, other, err := safefs.Open(b, rel)
	if err != nil {
		return false
	}
	defer second.Close()
	left := info.Size()
	if left != other.Size() || left > *budget {
		return false
	}
	*budget -= left
	size := min(left, 64<<10)
	for x, y := make([]byte, size), make([]byte, size); left > 0; left -= size {
		size = min(size, left)
		_, firstErr := io.ReadFull(first, x[:size])
		_, secondErr := io.ReadFull(second, y[:size])
		if firstErr != nil || secondErr != nil || !bytes.Equal(x[:size], y[:size]) {
			return false
		}
	}
	return true
}

// openOutputFile opens a file that the workspace lacks, by the name that listOutputs gives it.
func (f *files) openOutputFile(name string) (*os.File, fs.FileInfo, error) {
	open, _ := f.openOutputs()
	defer open.close()
	for _, o := range open {
		if rel, ok := strings.CutPrefix("/"+name, o.path+"/"); ok {
			return safefs.Open(o.root, rel)
		}
	}
	if root := f.holder(open, name); root != nil {
		return safefs.Open(root, name)
	}
	return nil, nil, fs.ErrNotExist
}
