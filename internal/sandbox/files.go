package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"strings"

	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/wire"
)

// PutError is a file that could not be put in the sandbox, as when its disk is full.
type PutError struct{ Message string }

func (e *PutError) Error() string { return e.Message }

// folders lists the writable folders in the order that frames number them.
func (d Dirs) folders() []string {
	folders := append([]string{d.Workspace, d.Private, d.Home, d.Tmp}, d.OutputMounts...)
	if d.ForkServer != "" {
		return append(folders, d.ForkServer)
	}
	return folders
}

// locate names rel within dir, which is one of the writable folders or lies inside one.
func (d Dirs) locate(dir, rel string) (wire.Path, error) {
	for i, folder := range d.folders() {
		if rest, ok := strings.CutPrefix(filepath.ToSlash(dir)+"/", filepath.ToSlash(folder)+"/"); ok {
			return wire.Path{Folder: i, Name: path.Join(".", rest, rel)}, nil
		}
	}
	return wire.Path{}, fmt.Errorf("%s is not a writable folder of the sandbox", dir)
}

// Put writes files beneath dir without waiting to hear of it. They are there
// before anything asked later happens, and a failure is the next Wait's or Sync's *PutError.
func (b *Box) Put(dir string, files []File) error {
	b.putting.Lock()
	defer b.putting.Unlock()
	defer b.startReplyTimer().Stop()
	for _, file := range files {
		if err := safefs.CheckPath(file.Path); err != nil {
			return &PutError{err.Error()}
		}
		target, err := b.Dirs.locate(dir, file.Path)
		if err != nil {
			return err
		}
		for rest, last := file.Data, false; !last; {
			data := rest[:min(len(rest), wire.ChunkSize)]
			rest = rest[len(data):]
			last = len(rest) == 0
			head := wire.Chunk{
				Path: target.Name, Executable: file.Executable, Link: file.Link, Optional: file.Optional, Last: last,
			}.Head()
			if err := b.sent(b.conn.Queue(wire.Put, uint32(target.Folder), head, data)); err != nil {
				return err
			}
		}
	}
	return b.Err()
}

// List lists the regular files beneath dir. It fails rather than leave one out,
// and with safefs.ErrTooLarge where there are too many.
func (b *Box) List(ctx context.Context, dir string) ([]FileInfo, error) {
	target, err := b.Dirs.locate(dir, ".")
	if err != nil {
		return nil, err
	}
	answer, err := b.ask(ctx, wire.List, target, nil)
	if err != nil {
		return nil, err
	}
	left := omitted(answer.Omitted)
	if left.TooMany.Count > 0 {
		return nil, fmt.Errorf("more than %d files: %w", len(answer.Files), safefs.ErrTooLarge)
	}
	left.Special = Tally{}
	if notes := left.Notes(); notes != nil {
		return nil, errors.New(strings.Join(notes, "; "))
	}
	return listed(answer.Files), nil
}

// Fetch copies a regular file to w. Its error may wrap fs.ErrNotExist or safefs.ErrTooLarge.
func (b *Box) Fetch(ctx context.Context, dir, rel string, limit int64, w io.Writer) error {
	if err := safefs.CheckPath(rel); err != nil {
		return err
	}
	target, err := b.Dirs.locate(dir, rel)
	if err != nil {
		return err
	}
	target.Limit = limit
	if err := b.fetch(ctx, target, w); err != nil {
		return fmt.Errorf("reading %s: %w", rel, err)
	}
	return nil
}

func (b *Box) fetch(ctx context.Context, target wire.Path, w io.Writer) error {
	capped := &cappedWriter{w: w, room: target.Limit}
	if _, err := b.ask(ctx, wire.Fetch, target, capped); err != nil {
		return err
	}
	return capped.err
}

// FetchAll returns the regular files beneath dir, which may hold limit bytes in all.
func (b *Box) FetchAll(ctx context.Context, dir string, limit int64) ([]File, error) {
	infos, err := b.List(ctx, dir)
	if err != nil {
		return nil, err
	}
	files := make([]File, len(infos))
	for i, info := range infos {
		data := bytes.NewBuffer(make([]byte, 0, min(info.Size, limit)))
		if err := b.Fetch(ctx, dir, info.Path, limit, data); err != nil {
			return nil, err
		}
		limit -= int64(data.Len())
		files[i] = File{Path: info.Path, Data: data.Bytes(), Executable: info.Executable}
	}
	return files, nil
}

// cappedWriter keeps the first error, which is a write past its room or w's own.
type cappedWriter struct {
	w    io.Writer
	room int64
	err  error
}

func (c *cappedWriter) Write(p []byte) (n int, _ error) {
	if c.room -= int64(len(p)); c.err == nil && c.room < 0 {
		c.err = safefs.ErrTooLarge
	}
	if c.err == nil {
		n, c.err = c.w.Write(p)
	}
	return n, c.err
}
