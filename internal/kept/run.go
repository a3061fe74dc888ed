package kept

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/spool"
)

// The paths that name a run's output instead of a file.
const (
	Stdout = ":stdout"
	Stderr = ":stderr"
	Result = ":result"
)

// IsStream reports whether path is one of those.
func IsStream(path string) bool { return path == Stdout || path == Stderr || path == Result }

// A Run is what one run left. Its space goes back when its last holder releases it.
type Run struct {
	Stdout, Stderr, Result *spool.Buffer

	holders atomic.Int32
	files   []file
	// pack holds the files' contents end to end. It and files may be read once fetched is closed.
	pack    *spool.Buffer
	fetched chan struct{}
}

type file struct {
	sandbox.FileInfo
	offset int64
	err    error
}

var errNoRoom = errors.New("there was no room to keep it; write large files to a folder given with --mount PATH:rw")

// NewRun returns an empty run, with one holder, that keeps limit bytes of each stream.
func NewRun(store *spool.Store, limit int64) *Run {
	r := &Run{Stdout: store.NewBuffer(limit), Stderr: store.NewBuffer(limit), Result: store.NewBuffer(limit), pack: store.NewBuffer(math.MaxInt64)}
	return r.Hold()
}

// Hold adds a holder.
func (r *Run) Hold() *Run {
	r.holders.Add(1)
	return r
}

// Release removes a holder.
func (r *Run) Release() {
	if r.holders.Add(-1) == 0 {
		for _, buffer := range []*spool.Buffer{r.Stdout, r.Stderr, r.Result, r.pack} {
			buffer.Release()
		}
	}
}

func (r *Run) memory() int {
	size := 1024 + r.Stdout.Memory() + r.Stderr.Memory() + r.Result.Memory()
	var packed int64
	for _, f := range r.files {
		size += 64 + len(f.Path)
		packed += min(f.Size, spool.MaxMemory)
	}
	return size + int(min(packed, spool.MaxMemory))
}

// Expect names the files that Fetch will bring. Open waits for them from now on.
func (r *Run) Expect(files []sandbox.FileInfo) {
	r.fetched = make(chan struct{})
	for _, info := range files {
		r.files = append(r.files, file{FileInfo: info})
	}
	// Smallest first, so that one huge file does not use up the room of the rest.
	slices.SortFunc(r.files, func(a, b file) int { return cmp.Compare(a.Size, b.Size) })
}

// Fetch copies the expected files from the workspace, up to budget bytes in all.
func (r *Run) Fetch(ctx context.Context, box *sandbox.Box, budget int64) {
	defer close(r.fetched)
	for i := range r.files {
		f := &r.files[i]
		var dropped int64
		if f.offset, dropped = r.pack.Size(); dropped > 0 || f.Size > budget-f.offset {
			f.err = errNoRoom
			continue
		}
		if f.Size > 0 {
			f.err = box.Fetch(ctx, box.Dirs.Workspace, f.Path, budget-f.offset, r.pack)
		}
		end, _ := r.pack.Size()
		f.Size = end - f.offset
	}
	for i, f := range r.files {
		if f.err == nil && f.offset+f.Size > r.pack.Intact() {
			r.files[i].err = errNoRoom
		}
	}
}

// A File is an open file or stream of a run, which it holds until it is closed.
type File struct {
	*io.SectionReader
	Executable bool
	release    func()
}

// Close releases the run.
func (f *File) Close() error {
	f.release()
	return nil
}

// Open opens a file or a stream. The error for an unknown path is fs.ErrNotExist.
func (r *Run) Open(ctx context.Context, path string) (*File, error) {
	if stream := map[string]*spool.Buffer{Stdout: r.Stdout, Stderr: r.Stderr, Result: r.Result}[path]; stream != nil {
		return &File{SectionReader: stream.Reader(), release: sync.OnceFunc(r.Hold().Release)}, nil
	}
	return r.OpenFile(ctx, path)
}

// OpenFile is Open for a file, even one that is named like a stream.
func (r *Run) OpenFile(ctx context.Context, path string) (*File, error) {
	if r.fetched == nil {
		return nil, fs.ErrNotExist
	}
	select {
	case <-r.fetched:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	i := slices.IndexFunc(r.files, func(f file) bool { return f.Path == path })
	if i < 0 {
		return nil, fs.ErrNotExist
	}
	f := r.files[i]
	if f.err != nil {
		return nil, fmt.Errorf("%q was not kept: %w", path, f.err)
	}
	return &File{io.NewSectionReader(r.pack.Reader(), f.offset, f.Size), f.Executable, sync.OnceFunc(r.Hold().Release)}, nil
}

// Copy returns a snapshot of one file in a living sandbox's workspace.
func Copy(ctx context.Context, store *spool.Store, box *sandbox.Box, path string, limit int64) (*File, error) {
	content := store.NewBuffer(math.MaxInt64)
	err := box.Fetch(ctx, box.Dirs.Workspace, path, limit, content)
	if _, dropped := content.Size(); err == nil && dropped > 0 {
		err = errNoRoom
	}
	if err != nil {
		content.Release()
		return nil, err
	}
	return &File{SectionReader: content.Reader(), release: content.Release}, nil
}
