// Package patch writes what programs changed in a sandbox's copy mounts as a patch that "git apply" takes.
// It runs no git. The old side of the patch is the host's folder as it is now.
package patch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
)

const (
	// maxFile bounds each side of one file, and maxPatch the whole.
	maxFile, maxPatch = 8 << 20, 32 << 20
	timeout           = 20 * time.Second
	// maxNamed is how many paths a note names.
	maxNamed = 5
)

var (
	errLargeFile = fmt.Errorf("larger than %d MiB", maxFile>>20)
	errFull      = fmt.Errorf("the patch is full at %d MiB", maxPatch>>20)
)

// A Patch is empty if nothing changed.
type Patch struct {
	// Text is UTF-8. It begins with the Notes as comments, which git passes over.
	Text []byte
	// Files counts those that it changes.
	Files int
	// Notes say what it leaves out, and what to know before applying it.
	Notes []string
}

// Make compares the sandbox's copies with the host's folders. A failure becomes a note.
func Make(ctx context.Context, box *sandbox.Box) *Patch {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("comparing took more than %v", timeout))
	defer cancel()
	top := box.Copies[0].Real
	for _, c := range box.Copies {
		for !sandbox.Within(c.Real, top) {
			top = filepath.Dir(top)
		}
	}
	// Within a repository git takes a patch's paths from the top, and silently skips any that then lie elsewhere.
	if repository := RepositoryOf(top); repository != "" {
		top = repository
	}
	var b builder
	for _, c := range box.Copies {
		prefix, _ := filepath.Rel(top, c.Real) // Both are absolute, and on one drive.
		read := func(rel string) ([]byte, error) { return box.ReadCopy(ctx, c, rel, maxIgnoreFile) }
		v := &visitor{builder: &b, copy: c, prefix: filepath.ToSlash(prefix), repository: openRepository(c.Real)}
		v.ignores = newIgnores(v.repository, c.Real, read)
		if err := errors.Join(box.WalkChanges(ctx, c, v), box.Err()); err != nil {
			b.notes = append(b.notes, fmt.Sprintf("the patch may lack changes to %q: %.200s", c.Source, firstLine(err)))
		}
	}
	if len(box.Copies) > 1 && b.files > 0 {
		b.notes = append(b.notes, fmt.Sprintf("the patch covers several mounts, so apply it in %q", top))
	}
	return b.finish()
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(strings.ToValidUTF8(err.Error(), "?"), "\n")
	return line
}

// A builder gathers the patch of all copies.
type builder struct {
	body  bytes.Buffer
	files int
	notes []string
	// omitted could not be put in the patch, and ignored are the host's paths whose changes git would not show.
	omitted, ignored pathList
	// edited have changed on the host too, and deleted have gone from it.
	edited, deleted pathList
}

type pathList struct {
	first []string
	count int
}

func (l *pathList) add(text string) {
	if l.count++; l.count <= maxNamed {
		l.first = append(l.first, text)
	}
}

func (l *pathList) String() string {
	if more := l.count - len(l.first); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(l.first, ", "), more)
	}
	return strings.Join(l.first, ", ")
}

func (b *builder) finish() *Patch {
	if b.omitted.count > 0 {
		b.notes = append(b.notes, "the patch leaves out "+b.omitted.String())
	}
	if b.ignored.count > 0 {
		b.notes = append(b.notes, "the patch leaves out changes to the ignored "+b.ignored.String())
	}
	if b.deleted.count > 0 {
		b.notes = append(b.notes, "the host has deleted files since the copy, and the patch brings back "+b.deleted.String())
	}
	if b.edited.count > 0 {
		b.notes = append(b.notes, "the host's files have changed since the copy, and the patch replaces "+b.edited.String())
	}
	var head []byte
	for _, note := range b.notes {
		head = fmt.Appendf(head, "# %s\n", note)
	}
	return &Patch{Text: slices.Concat(head, b.body.Bytes()), Files: b.files, Notes: b.notes}
}

// A visitor adds the changes of one copy.
type visitor struct {
	*builder
	copy *sandbox.Copy
	// prefix leads from the top of the patch to the mount.
	prefix     string
	repository *repository
	ignores    *ignores
	// untracked is the last of the host's paths that is no part of the project. isNamed says that a note has it.
	untracked string
	isNamed   bool
}

func (v *visitor) Skip(rel string, why error) {
	switch {
	case strings.HasPrefix(rel, v.untracked+"/"):
		return
	case errors.Is(why, safefs.ErrTooLarge):
		why = errLargeFile
	case errors.Is(why, fs.ErrPermission):
		why = fs.ErrPermission
	}
	v.omitted.add(fmt.Sprintf("%.200q (%.100s)", path.Join(v.prefix, rel), firstLine(why)))
}

func (v *visitor) Visit(change sandbox.Change) (enter bool) {
	if strings.EqualFold(path.Base(change.Path), ".git") {
		return false
	}
	if strings.HasPrefix(change.Path, v.untracked+"/") {
		return v.visitUntracked(change)
	}
	old, now := change.Old, change.New
	var nested *repository
	if old.IsDir() {
		nested = openNested(v.copy.Real, change.Path)
	}
	// A file that became a folder, or the reverse, may be ignored as only one of them.
	oldIgnored := old != nil && v.ignores.match(change.Path, old.IsDir())
	newIgnored := now != nil && v.ignores.match(change.Path, now.IsDir())
	if oldIgnored && nested == nil && !v.isTracked(change.Path, old.IsDir()) {
		v.untracked, v.isNamed = change.Path, false
		return v.visitUntracked(change)
	}
	if newIgnored && (old == nil || old.IsDir() != now.IsDir()) {
		now = nil
	}
	if enter = old.IsDir() || now.IsDir(); nested != nil {
		v.ignores.enterNested(change.Path, nested)
	} else if enter {
		v.ignores.enter(change.Path, oldIgnored && old.IsDir() || newIgnored && change.New.IsDir(), old.IsDir())
	}
	if err := v.addFile(change.Path, unlessFolder(old), unlessFolder(now), change.HostDeleted); err != nil {
		v.Skip(change.Path, err)
	}
	return enter
}

// visitUntracked searches an untracked path only until it finds that something of the host's has changed.
func (v *visitor) visitUntracked(change sandbox.Change) (enter bool) {
	if v.isNamed || change.Old == nil || path.Base(change.Path) == alwaysIgnored {
		return false
	}
	if enter = change.Old.IsDir() && change.New.IsDir(); !enter {
		v.isNamed = true
		v.ignored.add(fmt.Sprintf("%.200q", path.Join(v.prefix, v.untracked)))
	}
	return enter
}

func unlessFolder(e *sandbox.Entry) *sandbox.Entry {
	if e.IsDir() {
		return nil
	}
	return e
}

// isTracked says whether an ignored path of the host's is part of the project all the same.
// With no index to ask, a file is and a folder, such as one of build products, is not.
func (v *visitor) isTracked(rel string, isDir bool) bool {
	if tracked, known := v.ignores.around(rel).repository.tracks(rel); known {
		return tracked
	}
	return !isDir
}

func (v *visitor) addFile(rel string, old, now *sandbox.Entry, hostDeleted bool) error {
	if old == nil && now == nil {
		return nil
	} else if v.body.Len() >= maxPatch {
		return errFull
	}
	before, err := versionOf(old)
	if err != nil {
		return err
	}
	after, err := versionOf(now)
	if err != nil {
		return err
	}
	name := path.Join(v.prefix, rel)
	text := format(name, before, after, v.repository.newHash)
	if len(text) == 0 {
		return nil
	} else if v.body.Len()+len(text) > maxPatch {
		return errFull
	}
	v.body.Write(text)
	v.files++
	if hostDeleted {
		v.deleted.add(fmt.Sprintf("%.200q", name))
	} else if old != nil && old.Modified.After(v.copy.Made) && old.Modified.Before(time.Now()) {
		v.edited.add(fmt.Sprintf("%.200q", name))
	}
	return nil
}

func versionOf(e *sandbox.Entry) (v version, err error) {
	switch {
	case e == nil:
		return v, nil
	case e.Link != "":
		v.mode = modeLink
	case e.Mode&0o100 != 0:
		v.mode = modeExecutable
	default:
		v.mode = modeFile
	}
	v.data, err = e.Read(maxFile)
	return v, err
}
