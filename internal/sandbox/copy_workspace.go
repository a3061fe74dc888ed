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

// CopyWorkspace copies the working folder to a new sandbox's, with its folders, links, permissions
// and times. The files may take room bytes. Its notes name what could not be copied.
func (b *Box) CopyWorkspace(ctx context.Context, to *Box, room int64) (notes []string, err error) {
	answer, err := b.ask(ctx, wire.List, wire.Path{Name: ".", Whole: true}, nil)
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
		size, err := b.copyEntry(ctx, to, entry, room)
		if failure := errors.Join(ctx.Err(), b.Err(), to.Err()); failure != nil {
			return nil, failure
		} else if err != nil {
			lost.Add(entry.Path)
		} else if room -= size; entry.Attributes.Link == "" {
			copied = append(copied, entry)
		}
	}
	// A folder comes after what it holds, since it may be read-only.
	slices.SortFunc(copied, func(a, b wire.File) int { return strings.Compare(b.Path, a.Path) })
	for _, entry := range copied {
		head := wire.Chunk{Path: entry.Path, Attributes: true, Last: true}.Head()
		if err := to.sent(to.conn.Queue(wire.Put, 0, head, wire.Encode(*entry.Attributes))); err != nil {
			return nil, err
		}
	}
	notes = omitted(answer.Omitted).Notes()
	if lost.Count > 0 {
		notes = append(notes, fmt.Sprintf("%d of the files did not move, such as %.80q: they changed meanwhile, "+
			"or pass --disk with holes and hard links counted in full", lost.Count, lost.First))
	}
	if _, err = to.Sync(ctx); errors.As(err, new(*PutError)) {
		return append(notes, fmt.Sprintf("not all the files moved: %v", err)), nil
	}
	return notes, err
}

// copyEntry returns the size of the content that it copied. A folder has none, and is made later.
func (b *Box) copyEntry(ctx context.Context, to *Box, entry wire.File, room int64) (int64, error) {
	if entry.Attributes.Folder {
		return 0, nil
	}
	file := File{Path: entry.Path, Data: []byte(entry.Attributes.Link), Link: entry.Attributes.Link != ""}
	if !file.Link {
		var content bytes.Buffer
		if err := b.Fetch(ctx, b.Dirs.Workspace, entry.Path, room, &content); err != nil {
			return 0, err
		}
		file.Data = content.Bytes()
	}
	return int64(len(file.Data)), to.Put(to.Dirs.Workspace, []File{file})
}
