package output

import (
	"context"
	"io"
	"math"
	"sync"
	"sync/atomic"

	"github.com/sandpit/sandpit/internal/engine/output/spool"
)

// The paths that name a run's output instead of a file.
const (
	Stdout = ":stdout"
	Stderr = ":stderr"
	Result = ":result"
	// BetweenCalls is what a session printed outside its calls, since the last reply.
	BetweenCalls = ":between_calls"
)

// Diff names the patch of a run's changes to its copy mounts, which is kept as a file is.
const Diff = ":diff"

// IsStream reports whether path names a run's output.
func IsStream(path string) bool {
	return path == Stdout || path == Stderr || path == Result || path == BetweenCalls
}

// A Record is what one run left. Its space goes back when its last holder releases it.
type Record struct {
	Stdout, Stderr, Result, BetweenCalls *spool.Buffer
	// Summary is the rest of the run's result, once it has ended. SummarySize is about its bytes, besides the list of files.
	Summary     atomic.Value
	SummarySize int

	holders atomic.Int32
	// files are in order of path. They and pack may be read once fetched is closed.
	files   []file
	pack    pack
	fetched chan struct{}
}

// NewRecord returns an empty run, with one holder, that keeps limit bytes of each stream.
func NewRecord(buffers *spool.Store, limit int64) *Record {
	r := &Record{Stdout: buffers.NewBuffer(limit), Stderr: buffers.NewBuffer(limit), Result: buffers.NewBuffer(limit)}
	r.BetweenCalls = buffers.NewBuffer(limit)
	r.pack.content = buffers.NewBuffer(math.MaxInt64)
	return r.Hold()
}

// Hold adds a holder.
func (r *Record) Hold() *Record {
	r.holders.Add(1)
	return r
}

// Release removes a holder.
func (r *Record) Release() {
	if r.holders.Add(-1) == 0 {
		for _, buffer := range []*spool.Buffer{r.Stdout, r.Stderr, r.Result, r.BetweenCalls} {
			buffer.Release()
		}
		r.pack.release()
	}
}

func (r *Record) onDisk() bool {
	return r.Stdout.OnDisk() || r.Stderr.OnDisk() || r.Result.OnDisk() || r.BetweenCalls.OnDisk() || r.pack.content.OnDisk()
}

func (r *Record) memory() int {
	size := 2048 + r.SummarySize + r.Stdout.Memory() + r.Stderr.Memory() + r.Result.Memory() + r.BetweenCalls.Memory()
	var packed int64
	for _, f := range r.files {
		size += 160 + len(f.Path)
		packed += min(f.Size, spool.MaxMemory)
	}
	return size + int(min(packed, spool.MaxMemory))
}

// A File is an open file or stream of a run, which it holds until it is closed.
type File struct {
	*io.SectionReader
	release func()
}

// Close releases the run.
func (f *File) Close() error {
	f.release()
	return nil
}

// Holding returns content, which holds the run until it is closed.
func (r *Record) Holding(content io.Reader) io.ReadCloser {
	return struct {
		io.Reader
		io.Closer
	}{content, &File{release: sync.OnceFunc(r.Hold().Release)}}
}

// Open opens a file or a stream. The error for an unknown path is fs.ErrNotExist.
func (r *Record) Open(ctx context.Context, path string) (*File, error) {
	streams := map[string]*spool.Buffer{Stdout: r.Stdout, Stderr: r.Stderr, Result: r.Result, BetweenCalls: r.BetweenCalls}
	if stream := streams[path]; stream != nil {
		return &File{SectionReader: stream.Reader(), release: sync.OnceFunc(r.Hold().Release)}, nil
	}
	return r.openFile(ctx, path)
}
