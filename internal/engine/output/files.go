package output

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"
	"sort"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sandpit/sandpit/internal/engine/output/spool"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// Why a file is not kept.
var (
	// ErrExcess is what a program gets for files that look larger than the disk that holds them.
	ErrExcess = errors.New("there is no room: with holes and hard links counted in full, the run's files pass --disk")
	// ErrCrowded passes once other calls have been answered.
	ErrCrowded = fmt.Errorf("there is no room: files that other calls are still being given fill the %d GiB that is kept",
		FileBudget>>30)
	// ErrDiskFull is the host's fault too.
	ErrDiskFull   = errors.New("there is no room: the cache's disk is full")
	errRunCrowded = fmt.Errorf("%w; run the program again later", ErrCrowded)
	errPastBudget = fmt.Errorf("there is no room: at most %d GiB of files is kept; "+
		"use --out, or write to a folder given with --mount PATH:rw", FileBudget>>30)
)

// A Source copies a file of at most limit bytes out of a sandbox.
type Source func(path string, limit int64, w io.Writer) error

type file struct {
	sandbox.FileInfo
	offset int64
	err    error
}

// A pack holds files end to end, in room that it has reserved on a store.
type pack struct {
	content  *spool.Buffer
	store    *Store
	caller   string
	reserved atomic.Int64
}

// Write reserves more for a file whose size was not known, or has grown.
func (p *pack) Write(data []byte) (int, error) {
	size, _ := p.content.Size()
	if more := size + int64(len(data)) - p.reserved.Load(); more > 0 && p.reserve(more) == 0 {
		return 0, ErrCrowded
	}
	_, _ = p.content.Write(data) // its failure is its Fault
	return len(data), p.content.Fault()
}

func (p *pack) reserve(sizes ...int64) int64 {
	size := p.store.reserve(p.caller, sizes...)
	p.reserved.Add(size)
	return size
}

// fitting counts the sizes, which rise from zero, that the cache's disk has room for.
// The files are copied after the reply, when it is too late to say that they were lost.
func (p *pack) fitting(sizes []int64) int {
	return sort.Search(len(sizes), func(i int) bool {
		dir, growth := p.content.Growth(sizes[i])
		return growth > 0 && sandbox.HasLessRoom(dir, growth)
	})
}

func (p *pack) release() {
	p.content.Release()
	if p.store != nil {
		p.store.reserved.Add(-p.reserved.Swap(0))
	}
}

// BySize gives the indexes of files, smallest first, and how many of those fit in limit bytes.
// In that order one huge file does not use up the room of the rest.
func BySize(files []sandbox.FileInfo, limit int64) (order []int, fitting int) {
	order = make([]int, len(files))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(files[i].Size, files[j].Size) })
	for fitting < len(order) && files[order[fitting]].Size <= limit {
		limit -= files[order[fitting]].Size
		fitting++
	}
	return order, fitting
}

// Expect reserves room for a run's files, which are in order of path and may take limit
// bytes. It says why each will not be kept, or nil. The run's Open waits until fetch,
// which must be called, has copied the others.
func (s *Store) Expect(caller string, r *Record, files []sandbox.FileInfo, limit int64) (refused []error, fetch func(Source)) {
	r.fetched, r.pack.store, r.pack.caller = make(chan struct{}), s, caller
	order, allowed := BySize(files, limit)
	totals := make([]int64, allowed+1)
	for n, i := range order[:allowed] {
		totals[n+1] = totals[n] + files[i].Size
	}
	onDisk := r.pack.fitting(totals)
	reserved := r.pack.reserve(totals[:onDisk]...)
	r.files, refused = make([]file, len(files)), make([]error, len(files))
	for n, i := range order {
		switch {
		case n >= allowed:
			refused[i] = ErrExcess
		case totals[n+1] > FileBudget:
			refused[i] = errPastBudget
		case n+1 >= onDisk:
			refused[i] = ErrDiskFull
		case totals[n+1] > reserved:
			refused[i] = errRunCrowded
		}
		r.files[i] = file{FileInfo: files[i], err: refused[i]}
	}
	return refused, func(source Source) { r.fetch(source, order, limit) }
}

func (r *Record) fetch(source Source, order []int, limit int64) {
	defer close(r.fetched)
	content := r.pack.content
	for _, i := range order {
		f := &r.files[i]
		if f.err != nil || f.Size == 0 {
			continue
		}
		if f.err = content.Fault(); f.err != nil {
			continue
		}
		f.offset, _ = content.Size()
		f.err = source(f.Path, limit-f.offset, &r.pack)
		end, _ := content.Size()
		f.Size = end - f.offset
	}
	for i, f := range r.files {
		if f.err == nil && f.offset+f.Size > content.Intact() {
			r.files[i].err = content.Fault()
		}
	}
}

// Files lists the run's files, also those that could not be kept.
func (r *Record) Files(ctx context.Context) (files []sandbox.FileInfo, err error) {
	if r.fetched == nil {
		return nil, nil
	}
	select {
	case <-r.fetched:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	for _, f := range r.files {
		files = append(files, f.FileInfo)
	}
	return files, nil
}

func (r *Record) openFile(ctx context.Context, path string) (*File, error) {
	if r.fetched == nil {
		return nil, fs.ErrNotExist
	}
	select {
	case <-r.fetched:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	i, found := slices.BinarySearchFunc(r.files, path, func(f file, path string) int { return strings.Compare(f.Path, path) })
	if !found {
		return nil, fs.ErrNotExist
	}
	f := r.files[i]
	if f.err != nil {
		return nil, fmt.Errorf("%q was not kept: %w", path, f.err)
	}
	return &File{io.NewSectionReader(r.pack.content.Reader(), f.offset, f.Size), sync.OnceFunc(r.Hold().Release)}, nil
}

// Copy returns a snapshot of one file of a living sandbox, which may have limit bytes.
func (s *Store) Copy(caller string, buffers *spool.Store, source Source, path string, limit int64) (*File, error) {
	p := &pack{content: buffers.NewBuffer(math.MaxInt64), store: s, caller: caller}
	err := source(path, min(limit, FileBudget), releasing{p})
	if err == nil {
		return &File{SectionReader: p.content.Reader(), release: p.release}, nil
	}
	p.release()
	if errors.Is(err, safefs.ErrTooLarge) && limit > FileBudget {
		err = fmt.Errorf("reading %s: %w", path, errPastBudget)
	}
	return nil, err
}

// releasing gives a pack's room back at its first failure, for the copies that it competes with.
type releasing struct{ *pack }

func (r releasing) Write(data []byte) (int, error) {
	n, err := r.pack.Write(data)
	if err != nil {
		r.release()
	}
	return n, err
}
