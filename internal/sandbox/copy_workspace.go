package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/wire"
)

// CopyWorkspace copies the working folder and the output folders to a new sandbox's, with their folders, links,
// permissions and times. The files may take room bytes. Its notes name what could not be copied.
func (b *Box) CopyWorkspace(ctx context.Context, to *Box, room int64) (notes []string, err error) {
	for _, dir := range append([]string{b.Dirs.Workspace}, b.Dirs.Outputs...) {
		more, err := b.copyFolder(ctx, to, dir, &room)
		if err != nil {
			return nil, err
		}
		notes = append(notes, more...)
	}
	if _, err = to.Sync(ctx); errors.As(err, new(*PutError)) {
		return append(notes, fmt.Sprintf("not all the files moved: %v", err)), nil
	}
	return notes, err
}

// copyFolder takes what it copies off room.
func (b *Box) copyFolder(ctx context.Context, to *Box, dir string, room *int64) (notes []string, err error) {
	destination := dir
	if dir == b.Dirs.Workspace {
		destination = to.Dirs.Workspace
	} else if !slices.Contains(to.Dirs.Outputs, dir) {
		return []string{"the files in " + dir + " did not move, since a mount now lies there"}, nil
	}
	source, err := b.Dirs.locate(dir, ".")
	if err != nil {
		return nil, err
	}
	source.Whole = true
	answer, err := b.ask(ctx, wire.List, source, nil)
	if err != nil {
		return nil, err
	}
	entries := slices.DeleteFunc(answer.Files, func(f wire.File) bool {
		return f.Attributes == nil || safefs.CheckPath(f.Path) != nil
	})
	// In this order one huge file does not take the room of the rest.
	slices.SortStableFunc(entries, func(a, b wire.File) int { return cmp.Compare(a.Size, b.Size) })
	var copied []wire.File
	var lost Tally
	for _, entry := range entries {
		size, err := b.copyEntry(ctx, to, dir, destination, entry, *room)
		if failure := errors.Join(ctx.Err(), b.Err(), to.Err()); failure != nil {
			return nil, failure
		} else if err != nil {
			lost.Add(entry.Path)
		} else if *room -= size; entry.Attributes.Link == "" {
			copied = append(copied, entry)
		}
	}
	// A folder comes after what it holds, since it may be read-only.
	slices.SortFunc(copied, func(a, b wire.File) int { return strings.Compare(b.Path, a.Path) })
	for _, entry := range copied {
		target, err := to.Dirs.locate(destination, entry.Path)
		if err != nil {
			return nil, err
		}
		head := wire.Chunk{Path: target.Name, Attributes: true, Last: true}.Head()
		if err := to.sent(to.conn.Queue(wire.Put, uint32(target.Folder), head, wire.Encode(*entry.Attributes))); err != nil {
			return nil, err
		}
	}
	notes = omitted(answer.Omitted).Notes()
	if lost.Count > 0 {
		notes = append(notes, fmt.Sprintf("%d of the files did not move, such as %.80q: they changed meanwhile, "+
			"or pass --disk with holes and hard links counted in full", lost.Count, lost.First))
	}
	return notes, nil
}

// copyEntry returns the size of the content that it copied. A folder has none, and is made later.
func (b *Box) copyEntry(ctx context.Context, to *Box, dir, destination string, entry wire.File, room int64) (int64, error) {
	if entry.Attributes.Folder {
		return 0, nil
	}
	file := File{Path: entry.Path, Data: []byte(entry.Attributes.Link), Link: entry.Attributes.Link != ""}
	if !file.Link {
		var content bytes.Buffer
		if err := b.Fetch(ctx, dir, entry.Path, room, &content); err != nil {
			return 0, err
		}
		file.Data = content.Bytes()
	}
	return int64(len(file.Data)), to.Put(destination, []File{file})
}
