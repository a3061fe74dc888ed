package sandbox

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/wire"
)

// gitConfig is the user's own in a sandbox with a copy, so a repository's config overrides it.
//
//go:embed copy.gitconfig
var gitConfig []byte

// A stamp tells whether a host file has changed since it was put. A folder has only its mode.
type stamp struct {
	size, modified int64
	mode           fs.FileMode
}

func stampOf(info fs.FileInfo) stamp {
	if info.IsDir() {
		return stamp{mode: fs.ModeDir}
	}
	return stamp{info.Size(), info.ModTime().UnixNano(), info.Mode()}
}

// MakeRoom raises the disk limit by what the host will put in the copies, so that only changes count
// against it. That may be as much again as the limit.
func (copies Copies) MakeRoom(ctx context.Context, limits *Limits) error {
	const block = 4096
	var size int64
	for _, c := range copies {
		if c.Overlay {
			continue
		}
		_, err := c.walkOriginal(ctx, func(_ *original, _ string, info fs.FileInfo) error {
			if size += max(1, (info.Size()+block-1)/block) * block; size > limits.Disk {
				return Refuse("--mount %s:copy has to be copied here, and holds more than the disk limit of %d MiB; "+
					"raise --disk, or leave out a large folder with --hide", c.Source, limits.Disk>>20)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	limits.Disk += size
	return nil
}

// fillCopies comes before any program.
func (b *Box) fillCopies(ctx context.Context) error {
	for _, c := range b.Copies {
		if !c.Overlay {
			if err := b.fill(ctx, c); err != nil {
				return err
			}
		}
	}
	const name = ".gitconfig"
	isMounted := func(link confine.Link) bool { return link.Path == filepath.ToSlash(b.Dirs.Home)+"/"+name }
	if !slices.ContainsFunc(b.guest.Plan.Links, isMounted) {
		if err := b.Put(b.Dirs.Home, []File{{Path: name, Data: gitConfig}}); err != nil {
			return err
		}
	}
	if _, err := b.ask(ctx, wire.Copied, nil, nil); err != nil {
		return err
	}
	if fault := b.takeFault(); fault != nil {
		return fmt.Errorf("copying a mount: %s", fault.Error()) // A *PutError would blame the request's files.
	}
	return nil
}

func (b *Box) fill(ctx context.Context, c *Copy) error {
	c.put = map[string]stamp{}
	buffer := make([]byte, wire.ChunkSize)
	var unread Tally
	skipped, err := c.walkOriginal(ctx, func(dir *original, rel string, info fs.FileInfo) error {
		entry, err := dir.entry(info)
		if err == nil {
			err = b.putEntry(c, rel, entry, func(w io.Writer) error {
				file, err := dir.open(info.Name())
				if err != nil {
					return err
				}
				defer file.Close()
				_, err = io.CopyBuffer(w, io.LimitReader(file, info.Size()), buffer)
				return err
			})
		}
		if err != nil {
			unread.Add(rel)
		} else {
			c.put[rel] = stampOf(info)
		}
		return b.Err()
	})
	c.Skipped = Tally{Count: skipped.Count + unread.Count, First: cmp.Or(skipped.First, unread.First)}
	return err
}

// putEntry makes a folder, a link or a file in a copy. A file keeps its time, which build tools go by.
func (b *Box) putEntry(c *Copy, rel string, entry *Entry, content func(io.Writer) error) error {
	send := func(chunk wire.Chunk, data []byte) error {
		defer b.startReplyTimer().Stop()
		chunk.Path = rel
		return b.sent(b.conn.Queue(wire.Put, uint32(c.folder), chunk.Head(), data))
	}
	remove := wire.Chunk{Remove: true, Last: true}
	if entry == nil {
		return send(remove, nil)
	}
	attributes := wire.Attributes{Permissions: int64(entry.Mode.Perm() | 0o400), Modified: entry.Modified.UnixNano()}
	switch {
	case entry.Link != "":
		return send(wire.Chunk{Link: true, Last: true}, []byte(entry.Link))
	case entry.IsDir():
		attributes.Folder, attributes.Permissions = true, attributes.Permissions|0o700
	default:
		w := &chunkWriter{send: send, left: entry.Size}
		err := content(w)
		if w.left > 0 || entry.Size == 0 {
			err = errors.Join(err, send(wire.Chunk{Last: true}, nil))
		}
		if err != nil {
			return errors.Join(err, send(remove, nil))
		}
	}
	return send(wire.Chunk{Attributes: true, Last: true}, wire.Encode(attributes))
}

// A chunkWriter sends a file of a known size. Each write must fit in a frame.
type chunkWriter struct {
	send func(wire.Chunk, []byte) error
	left int64
}

func (w *chunkWriter) Write(p []byte) (int, error) {
	w.left -= int64(len(p))
	return len(p), w.send(wire.Chunk{Last: w.left <= 0}, p)
}

// IsStale says that the host's folder has changed since its files were put. An overlay never is.
func (c *Copy) IsStale(ctx context.Context) bool {
	if c.Overlay {
		return false
	}
	same, fresh := 0, 0
	skipped, err := c.walkOriginal(ctx, func(_ *original, rel string, info fs.FileInfo) error {
		if then, wasPut := c.put[rel]; !wasPut {
			fresh++
		} else if then == stampOf(info) {
			same++
		}
		return nil
	})
	return err == nil && (same < len(c.put) || fresh+skipped.Count > c.Skipped.Count)
}
