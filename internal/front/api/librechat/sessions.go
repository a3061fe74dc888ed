package librechat

import (
	"crypto/rand"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/sandpit/sandpit/internal/front/api"
)

// idLength is the only one that LibreChat's download route accepts. It has no room for a replica's signed address.
const idLength = 21

// newID has 105 random bits. They are all that keeps one conversation's files from another that has the same token.
func newID() string { return rand.Text()[:idLength] }

// A file is an upload with a name.
type file struct {
	id, name, upload string
	size             int64
	modified         time.Time
	// readOnly says that no run's change to it is kept.
	readOnly bool
}

func storeFile(call api.Call, name string, content io.Reader, size int64) (file, error) {
	stored, err := call.Uploads.Add(content, size)
	if err != nil {
		return file{}, err
	}
	return file{id: newID(), name: name, upload: stored.ID, size: stored.Size, modified: time.Now().UTC()}, nil
}

func discard(call api.Call, files []file) {
	for _, f := range files {
		_ = call.Uploads.Remove(f.upload) // It may have expired.
	}
}

// sessions names the files. Each session has a file and expires with it, so the quota on uploads bounds them too.
type sessions struct {
	mu     sync.Mutex
	byName map[sessionName]*session
}

type sessionName struct{ caller, id string }

type session struct {
	files  []file
	expiry *time.Timer
}

// add returns the id of a new session.
func (all *sessions) add(call api.Call, files []file) string {
	name := sessionName{call.Caller, newID()}
	if len(files) == 0 {
		return name.id
	}
	lifetime := call.Runner.Policy().UploadLifetime
	all.mu.Lock()
	defer all.mu.Unlock()
	all.byName[name] = &session{slices.Clone(files), time.AfterFunc(lifetime, func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		delete(all.byName, name)
	})}
	return name.id
}

// use returns a session's files and starts their lifetime again. LibreChat asks after one
// file of a session at the start of a turn, and counts on all of them until the turn ends.
func (all *sessions) use(call api.Call, id string) []file {
	lifetime := call.Runner.Policy().UploadLifetime
	all.mu.Lock()
	defer all.mu.Unlock()
	s := all.byName[sessionName{call.Caller, id}]
	if s == nil || !s.expiry.Stop() {
		return nil
	}
	s.expiry.Reset(lifetime)
	files := all.dropWhere(sessionName{call.Caller, id}, func(f file) bool { return call.Uploads.Renew(f.upload) != nil })
	return slices.Clone(files)
}

// remove deletes one file.
func (all *sessions) remove(call api.Call, sessionID string, gone file) {
	discard(call, []file{gone})
	all.mu.Lock()
	defer all.mu.Unlock()
	all.dropWhere(sessionName{call.Caller, sessionID}, func(f file) bool { return f.id == gone.id })
}

// dropWhere returns the files that are left. Its caller holds the lock.
func (all *sessions) dropWhere(name sessionName, isGone func(file) bool) []file {
	s := all.byName[name]
	if s == nil {
		return nil
	}
	if s.files = slices.DeleteFunc(s.files, isGone); len(s.files) == 0 {
		s.expiry.Stop()
		delete(all.byName, name)
	}
	return s.files
}

func withID(files []file, id string) (_ file, found bool) {
	if i := slices.IndexFunc(files, func(f file) bool { return f.id == id }); i >= 0 {
		return files[i], true
	}
	return file{}, false
}
