package batch

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const syncInterval = 2 * time.Second

// An Output is where results go: a stream, or a file that can be resumed.
//
// New results at the end are appended. One that belongs before a result in the
// file starts a revision, FILE.retry, which replaces the file once it has caught
// up. A kill at any point leaves both valid as far as they go.
type Output struct {
	stream io.Writer

	path           string
	lock           *flock.Flock
	file, revision *os.File
	earlier        *records
	appending      bool
	synced         time.Time
}

// A place says how a line stands to the results that a resumed file holds.
type place struct {
	// kept says that its result is there and stands.
	kept bool
	// inside says that the file has results for it or for later lines, from offset on.
	// Otherwise offset is where the file's whole results end.
	inside bool
	offset int64
}

// errMismatch is a file whose results came from other requests.
var errMismatch = errors.New("resume with the input and --shard that made it, or name another --output")

// Stream returns an Output that writes to w.
func Stream(w io.Writer) *Output { return &Output{stream: w} }

// Open returns an Output that writes to a file. It never overwrites results:
// without resume, the file must be new or empty.
func Open(path string, resume bool) (_ *Output, err error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("--output %s is not a regular file; leave the flag out to write to standard output", path)
	}
	// A revision must replace the file, and not a link to it.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	o := &Output{path: path, lock: flock.New(path + ".lock"), synced: time.Now()}
	if locked, err := o.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("write %s: %w", path, err)
	} else if !locked {
		return nil, fmt.Errorf("another batch is writing %s; wait for it, or name another --output", path)
	}
	defer func() {
		if err != nil {
			o.Close()
		}
	}()

	if o.file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666); err != nil {
		return nil, err
	}
	info, err := o.file.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.Size() == 0:
		// A revision of a file that was removed since holds nothing that is wanted.
		_ = os.Remove(o.revisionPath())
	case !resume:
		return nil, fmt.Errorf("%s is not empty; pass --resume to continue it, or remove it to start again", path)
	default:
		// Damage is reported before anything runs.
		if _, _, err := lastRecord(o.file); err != nil {
			return nil, err
		}
		if o.revision, err = os.OpenFile(o.revisionPath(), os.O_RDWR, 0); err == nil {
			err = o.adoptRevision()
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	o.earlier, err = readRecords(o.file)
	return o, err
}

func (o *Output) revisionPath() string { return o.path + ".retry" }

// lookUp returns the result that an earlier run wrote for l, if it stands. Lines are asked for in order.
func (o *Output) lookUp(l line) (record, place, error) {
	if o.earlier == nil {
		return record{}, place{}, nil
	}
	found, at := o.earlier.head, place{offset: o.earlier.offset}
	switch at.inside = found != nil; {
	case found == nil || found.Line > l.number:
		return record{}, at, nil
	case found.Line < l.number:
		return record{}, at, o.checkExhausted()
	case found.Digest != "" && found.Digest != l.digest():
		return record{}, at, fmt.Errorf("line %d of the input is not the request whose result %s holds; %w",
			l.number, o.path, errMismatch)
	}
	at.kept = !found.unfinished()
	return *found, at, o.earlier.advance()
}

func (o *Output) checkExhausted() error {
	if o.earlier == nil || o.earlier.head == nil {
		return nil
	}
	return fmt.Errorf("%s has a result for line %d, which is not a request of this batch; %w",
		o.path, o.earlier.head.Line, errMismatch)
}

func (o *Output) write(r record, at place) error {
	w, err := o.writerFor(at)
	if err == nil {
		_, err = w.Write(r.text)
	}
	syncDue := o.stream == nil && time.Since(o.synced) > syncInterval
	if file, ok := w.(*os.File); ok && err == nil && syncDue {
		err, o.synced = file.Sync(), time.Now()
	}
	if err != nil {
		return fmt.Errorf("write the result of line %d: %w", r.Line, err)
	}
	return nil
}

func (o *Output) writerFor(at place) (w io.Writer, err error) {
	switch {
	case o.stream != nil:
		return o.stream, nil
	case o.revision != nil && at.inside:
		return o.revision, nil
	case at.kept:
		return io.Discard, nil
	case at.inside:
		err = o.startRevision(at.offset)
		return o.revision, err
	case o.revision != nil:
		err = o.adoptRevision()
	case !o.appending:
		err = cut(o.file, at.offset)
	}
	o.appending = true
	return o.file, err
}

// finish ends a batch whose input ended with cause, or with nil.
func (o *Output) finish(cause error) error {
	switch {
	case o.revision != nil && errors.Is(cause, errMismatch):
		o.revision.Close()
		return errors.Join(cause, os.Remove(o.revisionPath()))
	case cause != nil || o.stream != nil:
		return cause
	case o.revision != nil:
		return o.adoptRevision()
	case !o.appending:
		return cut(o.file, o.earlier.offset)
	}
	return o.file.Sync()
}

// Close releases the file. What was written stays.
func (o *Output) Close() error {
	if o.stream != nil {
		return nil
	}
	o.revision.Close()
	err := o.file.Close()
	// Unix must remove a lock file while it is held, and Windows only can afterwards.
	removed := os.Remove(o.lock.Path()) == nil
	o.lock.Close()
	if !removed {
		_ = os.Remove(o.lock.Path())
	}
	return err
}

// cut drops what follows offset, and writes from there.
func cut(file *os.File, offset int64) error {
	if err := file.Truncate(offset); err != nil {
		return err
	}
	_, err := file.Seek(offset, io.SeekStart)
	return err
}
