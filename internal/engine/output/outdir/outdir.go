// Package outdir saves programs' files in a folder of the host. It loses no file
// that is there, and gives no file a name that another tool would obey.
package outdir

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/sandpit/sandpit/internal/safefs"
)

// A Saver saves the files of one Runner. Its zero value is ready to use.
type Saver struct{ callers sync.Map }

// A Run is the files of one call.
type Run struct {
	Files []File
	// Caller names the token, whose files have a folder of their own.
	Caller string
	// Session is the life of the call's session, or nil. A session replaces its own earlier files.
	Session context.Context
	// Alone says that the call is a command of its own, which replaces whatever has its files' names.
	Alone bool
}

// A File has the slash-separated path that the program gave it.
type File struct {
	Path string
	safefs.Content
}

// Saved is what became of a File.
type Saved struct {
	// As is its path on the host, unless there is an Err.
	As  string
	Err error
	// Backup is the new path of the file that it replaced.
	Backup string
	// Renamed says that its own name was not fit to use.
	Renamed bool
	// Displaced says that it lies apart from the run's other files, since its place was taken.
	Displaced bool
}

// A caller's runs save one at a time, so that each one's files stay together.
type caller struct {
	sync.Mutex
	sessions map[context.Context]*session
	// owners has the open session that saved each path last.
	owners map[string]*session
}

// A session remembers where its files are.
type session struct {
	// folder is empty until one of the session's names is taken.
	folder string
	files  map[string]placed
}

type placed struct {
	folder, rel string
	info        fs.FileInfo
}

// Save saves a run's files, and says what became of each.
func (s *Saver) Save(place Place, run Run) []Saved {
	entry, _ := s.callers.LoadOrStore(run.Caller, &caller{
		sessions: map[context.Context]*session{}, owners: map[string]*session{},
	})
	c := entry.(*caller)
	c.Lock()
	defer c.Unlock()
	w := &writer{
		names: newNamer(place), tree: safefs.NewTree(place.Base), alone: run.Alone,
		caller: c, session: c.session(run.Session), made: map[string][]fs.FileInfo{},
	}
	defer w.tree.Close()
	w.top = w.names.callerFolder(run.Caller)
	w.folder = w.chooseFolder(run.Files)
	saved := make([]Saved, len(run.Files))
	for i, file := range run.Files {
		saved[i] = w.save(file)
	}
	return saved
}

func (c *caller) session(life context.Context) *session {
	if life == nil || c.sessions[life] != nil {
		return c.sessions[life]
	}
	s := &session{files: map[string]placed{}}
	c.sessions[life] = s
	context.AfterFunc(life, func() {
		c.Lock()
		defer c.Unlock()
		delete(c.sessions, life)
		for _, file := range s.files {
			if c.owners[file.rel] == s {
				delete(c.owners, file.rel)
			}
		}
	})
	return s
}

// A writer saves one run. Its paths are relative to the Place.
type writer struct {
	names  *namer
	tree   *safefs.Tree
	alone  bool
	caller *caller
	// session is nil for a run that has none.
	session *session

	// top is the caller's folder, and folder the run's: the same, or one within it.
	top, folder string
	// aside takes the files that cannot have their place in folder.
	aside string
	// made has the files and backups of this run by their folded paths, which a file system may take for one.
	made map[string][]fs.FileInfo
}

// chooseFolder gives a run a folder of its own if any of its names is taken,
// so that an earlier result's paths go on naming that result's files.
func (w *writer) chooseFolder(files []File) string {
	if w.session != nil && w.session.folder != "" {
		return w.session.folder
	}
	taken := func(file File) bool {
		_, isOwn := w.earlier(file)
		_, err := os.Lstat(w.names.real(w.names.file(w.top, file.Path)))
		return !isOwn && !errors.Is(err, fs.ErrNotExist)
	}
	if w.alone || !slices.ContainsFunc(files, taken) {
		return w.top
	}
	folder := w.newFolder()
	if w.session != nil {
		w.session.folder = folder
	}
	return folder
}

func (w *writer) newFolder() string { return path.Join(w.top, "run-"+strings.ToLower(rand.Text()[:8])) }

// earlier gives the folder of the session's last version of a file, if that is still its own to replace.
func (w *writer) earlier(file File) (folder string, isOwn bool) {
	if w.session == nil {
		return "", false
	}
	last, known := w.session.files[file.Path]
	if !known || w.caller.owners[last.rel] != w.session {
		return "", false
	}
	// Another process may have saved a file there since.
	now, err := os.Lstat(w.names.real(last.rel))
	return last.folder, err == nil && os.SameFile(now, last.info)
}

func (w *writer) save(file File) Saved {
	folder, isOwn := w.earlier(file)
	if !isOwn {
		folder = w.folder
	}
	// No other run uses a session's folder, so what has changed there is the user's edit.
	inOwnFolder := w.session != nil && folder != w.top
	saved := w.saveIn(folder, file, w.alone || isOwn || inOwnFolder)
	if !isClash(saved.Err) {
		return saved
	}
	if w.aside != "" {
		saved = w.saveIn(w.aside, file, false)
	}
	if isClash(saved.Err) {
		w.aside = w.newFolder()
		saved = w.saveIn(w.aside, file, false)
	}
	saved.Displaced = saved.Err == nil
	return saved
}

// isClash includes a name that is too long to have a backup.
func isClash(err error) bool {
	return errors.Is(err, fs.ErrExist) || errors.Is(err, safefs.ErrNotFolder) || errors.Is(err, syscall.ENAMETOOLONG)
}

func (w *writer) saveIn(folder string, file File, replace bool) (saved Saved) {
	rel := w.names.file(folder, file.Path)
	if target := path.Join(w.names.Rel, rel); !replace {
		saved.Err = w.tree.Add(target, file.Content)
	} else if w.madeAlready(rel) {
		saved.Err = fs.ErrExist
	} else if saved.Backup, saved.Err = w.tree.Replace(target, file.Content); saved.Backup != "" {
		backup := path.Join(path.Dir(rel), saved.Backup)
		w.remember(backup)
		saved.Backup = filepath.Join(w.names.Path, backup)
	}
	if saved.Err != nil {
		return saved
	}
	info := w.remember(rel)
	delete(w.caller.owners, rel)
	if w.session != nil {
		w.caller.owners[rel], w.session.files[file.Path] = w.session, placed{folder, rel, info}
	}
	saved.As, saved.Renamed = filepath.Join(w.names.Path, rel), rel != path.Join(folder, file.Path)
	return saved
}

// remember returns nil for a file that has gone again, which is the same as no other.
func (w *writer) remember(rel string) fs.FileInfo {
	info, _ := os.Lstat(w.names.real(rel))
	key := fold(rel)
	w.made[key] = append(w.made[key], info)
	return info
}

// madeAlready reports whether rel leads to what this run has just saved or backed up.
func (w *writer) madeAlready(rel string) bool {
	alike := w.made[fold(rel)]
	if len(alike) == 0 {
		return false
	}
	now, err := os.Lstat(w.names.real(rel))
	return err == nil && slices.ContainsFunc(alike, func(info fs.FileInfo) bool { return os.SameFile(now, info) })
}
