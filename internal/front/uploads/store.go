// Package uploads keeps the files that callers send ahead of their runs.
//
// Each is an open file with no name. No program can reach it by a path, and it goes with the process however that ends.
package uploads

import (
	"cmp"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// ErrDiskFull is the host's fault.
var ErrDiskFull = errors.New("the server's disk has no room for this upload; try again later")

// Limits are one caller's.
type Limits struct {
	Bytes int64
	Count int
	// Lifetime starts when an upload has arrived whole.
	Lifetime time.Duration
}

// A Store holds the uploads of every caller.
type Store struct {
	dir string
	// maxFiles leaves the server descriptors for its connections and sandboxes.
	maxFiles int

	mu    sync.Mutex
	byID  map[string]*Upload
	used  map[string]usage
	files int
}

type usage struct {
	bytes int64
	count int
}

// An Upload counts against its caller's quota from its first byte until the last hold on it ends.
type Upload struct {
	ID      string
	Size    int64
	Expires time.Time

	caller string
	file   *os.File
	expiry *time.Timer
	// holds counts the runs that use it, and one more until it is removed.
	holds   int
	removed bool
}

// NewStore returns a store that writes to dir's file system.
func NewStore(dir string) *Store {
	return &Store{dir: dir, maxFiles: descriptorLimit() / 2, byID: map[string]*Upload{}, used: map[string]usage{}}
}

// Add stores body under id. size is its length, or negative where that is not known.
// What cannot fit is refused before body is read. An error of body's is returned as it is.
func (s *Store) Add(caller, id string, body io.Reader, size int64, limits Limits) (_ *Upload, err error) {
	u := &Upload{ID: id, caller: caller, holds: 1}
	if err := s.admit(caller, limits); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.release(u)
		}
	}()
	if err := s.grow(u, size, limits); err != nil {
		return nil, err
	}
	if u.file, err = createUnnamed(s.dir); err != nil {
		return nil, diskError(err)
	}
	// An allocation that cannot succeed would first take all the room that there is.
	if sandbox.HasLessRoom(s.dir, u.Size) || isDiskFull(allocate(u.file, u.Size)) {
		return nil, ErrDiskFull
	}
	if err := s.fill(u, body, limits); err != nil {
		return nil, err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.byID[id], u.Expires = u, time.Now().Add(limits.Lifetime)
	u.expiry = time.AfterFunc(limits.Lifetime, func() { _ = s.Remove(caller, id) })
	return u, nil
}

const maxBuffer = 1 << 20

func (s *Store) fill(u *Upload, body io.Reader, limits Limits) error {
	buffer := make([]byte, 32<<10)
	for written := int64(0); ; {
		// A large buffer is faster. In proportion to the upload, the quota bounds what a caller's buffers take.
		if len(buffer) < maxBuffer && u.Size/64 >= 2*int64(len(buffer)) {
			buffer = make([]byte, 2*len(buffer))
		}
		n, readErr := body.Read(buffer)
		written += int64(n)
		if err := s.grow(u, written, limits); err != nil {
			return err
		}
		if _, err := u.file.Write(buffer[:n]); err != nil {
			return diskError(err)
		}
		switch {
		case readErr == nil:
		case !errors.Is(readErr, io.EOF):
			return readErr
		case written < u.Size:
			return io.ErrUnexpectedEOF
		default:
			return nil
		}
	}
}

const makeRoom = "delete some with DELETE /v1/uploads/ID, or let them expire"

func (s *Store) admit(caller string, limits Limits) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	used := s.used[caller]
	switch {
	case used.count >= limits.Count:
		return engine.Refuse(engine.ErrTooLarge, "this token has %d uploads, which is all that --max-uploads allows; "+makeRoom,
			used.count)
	case s.files >= s.maxFiles:
		return engine.Refuse(engine.ErrUnavailable, "the server holds as many uploads as its limit on open files allows")
	}
	s.used[caller] = usage{used.bytes, used.count + 1}
	s.files++
	return nil
}

// grow charges for an upload of at least size bytes.
func (s *Store) grow(u *Upload, size int64, limits Limits) error {
	if size <= u.Size {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	used := s.used[u.caller]
	switch others := used.bytes - u.Size; {
	case size > limits.Bytes:
		return engine.Refuse(engine.ErrTooLarge,
			"the upload is larger than the %d bytes that --upload-quota allows", limits.Bytes)
	case size > limits.Bytes-others:
		return engine.Refuse(engine.ErrTooLarge,
			"this token's other uploads hold %d of the %d bytes that --upload-quota allows; "+makeRoom, others, limits.Bytes)
	default:
		s.used[u.caller], u.Size = usage{others + size, used.count}, size
		return nil
	}
}

// diskError leaves out the file's name, which tells a caller nothing.
func diskError(err error) error {
	if isDiskFull(err) {
		return ErrDiskFull
	}
	return engine.Refuse(engine.ErrUnavailable, "the server cannot store uploads in its cache folder: %v",
		cmp.Or(errors.Unwrap(err), err))
}

// Unknown refuses an id that names none of the caller's uploads.
func Unknown(id string) error {
	return engine.Refuse(engine.ErrNotFound, "there is no upload %.130q: it has expired or been deleted, "+
		"or was never this token's; send the file to POST /v1/uploads again", id)
}

// Hold keeps an upload readable until release is called, whatever becomes of it.
func (s *Store) Hold(caller, id string) (_ sandbox.Content, release func(), _ error) {
	return s.hold(caller, id, false)
}

// HoldAgain is Hold that also finds a removed upload which something still holds.
func (s *Store) HoldAgain(caller, id string) (_ sandbox.Content, release func(), _ error) {
	return s.hold(caller, id, true)
}

func (s *Store) hold(caller, id string, evenRemoved bool) (_ sandbox.Content, release func(), _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	u := s.byID[id]
	if u == nil || u.caller != caller || u.removed && !evenRemoved {
		return sandbox.Content{}, nil, Unknown(id)
	}
	u.holds++
	open := func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(u.file, 0, u.Size)), nil }
	return sandbox.StreamedContent(u.Size, open), sync.OnceFunc(func() { s.release(u) }), nil
}

// Renew starts an upload's lifetime again.
func (s *Store) Renew(caller, id string, lifetime time.Duration) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	u := s.byID[id]
	if u == nil || u.caller != caller || !u.expiry.Stop() {
		return Unknown(id)
	}
	u.expiry.Reset(lifetime)
	return nil
}

// Remove keeps further runs from using an upload.
func (s *Store) Remove(caller, id string) error {
	s.mu.Lock()
	u := s.byID[id]
	if u == nil || u.caller != caller || u.removed {
		s.mu.Unlock()
		return Unknown(id)
	}
	u.removed = true
	u.expiry.Stop()
	s.mu.Unlock()
	s.release(u)
	return nil
}

func (s *Store) release(u *Upload) {
	s.mu.Lock()
	if u.holds--; u.holds > 0 {
		s.mu.Unlock()
		return
	}
	delete(s.byID, u.ID)
	s.files--
	used := s.used[u.caller]
	if s.used[u.caller] = (usage{used.bytes - u.Size, used.count - 1}); used.count == 1 {
		delete(s.used, u.caller)
	}
	s.mu.Unlock()
	// Freeing a large file takes the kernel a while. A nil file only gives an error.
	u.file.Close()
}

// Close removes every upload.
func (s *Store) Close() {
	s.mu.Lock()
	callers := make(map[string]string, len(s.byID))
	for id, u := range s.byID {
		callers[id] = u.caller
	}
	s.mu.Unlock()
	for id, caller := range callers {
		_ = s.Remove(caller, id)
	}
}

// Usage is what the store holds for all callers.
type Usage struct {
	Bytes int64
	// InUse counts the uploads that a run holds.
	InUse int
}

// Usage is for metrics.
func (s *Store) Usage() (total Usage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, used := range s.used {
		total.Bytes += used.bytes
	}
	for _, u := range s.byID {
		if u.removed || u.holds > 1 {
			total.InUse++
		}
	}
	return total
}
