package sandpit

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/kept"
	"github.com/sandpit/sandpit/internal/outdir"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// errVanished is the doing of a session's background process.
var errVanished = errors.New("it was removed before it could be read")

// save copies the run's files to the policy's OutDir. They come straight from
// the sandbox, so they need no room among the files that are kept.
func (r *Runner) save(x *execution, result *Result) {
	saved := r.saveFiles(x)
	var backups, renamed, displaced, failed examples
	var hostFailed bool
	for i, file := range saved {
		name := result.Files[i].Path
		result.Files[i].SavedAs = file.As
		if file.Backup != "" {
			backups.add("%q", file.Backup)
		}
		if file.Renamed {
			renamed.add("%q as %q", name, file.As)
		}
		if file.Displaced {
			displaced.add("%q as %q", name, file.As)
		}
		if file.Err != nil {
			failed.add("%q: %v", name, withoutPath(file.Err))
			hostFailed = hostFailed || !byProgram(file.Err)
		}
	}
	backups.note(result, "kept what was there as a backup")
	renamed.note(result, "saved under another name, since a tool might obey the program's own or the host cannot take it")
	displaced.note(result, "saved in a folder apart, since another file or folder is in the way")
	failed.note(result, fmt.Sprintf("%d of the files could not be saved in %s", failed.count, r.policy.OutDir))

	omitted := x.exit.Omitted
	unlisted := omitted.TooMany.Count + omitted.TooLong.Count + omitted.Unreadable.Count
	switch {
	case hostFailed:
		result.Retry = true
	case failed.count+unlisted > 0 && result.Status == StatusOK && x.session == nil:
		// A session still has its files.
		result.Status, result.ExitCode = StatusError, 1
		result.Error = "not all of the program's files could be saved, as the notes say"
	}
}

// saveFiles gives the outcome for each of x.exit.Files.
func (r *Runner) saveFiles(x *execution) []outdir.Saved {
	files := x.exit.Files
	if len(files) == 0 {
		return nil
	}
	run := outdir.Run{Files: make([]outdir.File, len(files)), Caller: x.options.Caller, Alone: x.options.Once}
	if x.session != nil {
		run.Session = x.session.life
	}
	order, fitting := kept.BySize(files, r.policy.Disk)
	// A session's files may still grow, into the room that is spare.
	spare, source := r.policy.Disk, workspaceOf(r.life, x.sandbox.box)
	for n, i := range order {
		file := files[i]
		write := func(io.Writer) error { return kept.ErrExcess }
		if n < fitting {
			spare -= file.Size
			write = func(w io.Writer) error {
				counted := &countingWriter{Writer: w}
				err := source(file.Path, file.Size+spare, counted)
				spare -= max(0, counted.size-file.Size)
				if errors.Is(err, fs.ErrNotExist) {
					return errVanished
				}
				return err
			}
		}
		content := safefs.Content{Executable: file.Executable, Write: write}
		run.Files[i] = outdir.File{Path: kept.EscapePath(file.Path), Content: content}
	}
	place, err := r.locateOutDir()
	if err != nil {
		return slices.Repeat([]outdir.Saved{{Err: err}}, len(files))
	}
	return r.saver.Save(place, run)
}

type countingWriter struct {
	io.Writer
	size int64
}

func (w *countingWriter) Write(p []byte) (int, error) {
	w.size += int64(len(p))
	return w.Writer.Write(p)
}

// byProgram reports whether a file would be lost in the same way on any host.
func byProgram(err error) bool {
	return errors.Is(err, kept.ErrExcess) || errors.Is(err, errVanished) || errors.Is(err, safefs.ErrTooLarge)
}

// withoutPath leaves out the passing name under which a file was being written.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// locateOutDir follows no link within a writable mount, where a program could have put one in OutDir's place.
func (r *Runner) locateOutDir() (outdir.Place, error) {
	view, err := sandbox.Resolve(sandbox.Spec{Mounts: r.spec(nil).Mounts, Hidden: []string{r.policy.OutDir}})
	if err != nil {
		return outdir.Place{}, err
	}
	real := view.Hidden[0]
	place := outdir.Place{Path: r.policy.OutDir, Base: real, Hidden: r.hidden}
	for _, mount := range view.Mounts {
		if mount.Writable && sandbox.Within(place.Base, mount.Real) {
			place.Base = mount.Real
		}
	}
	rel, err := filepath.Rel(place.Base, real)
	place.Rel = filepath.ToSlash(rel)
	return place, err
}

// examples makes one short note of something that may befall any number of files.
type examples struct {
	first []string
	count int
}

func (e *examples) add(format string, args ...any) {
	if e.count++; e.count <= 8 {
		e.first = append(e.first, fmt.Sprintf(format, args...))
	}
}

func (e *examples) note(result *Result, what string) {
	if e.count == 0 {
		return
	}
	note := what + ": " + strings.Join(e.first, ", ")
	if more := e.count - len(e.first); more > 0 {
		note += fmt.Sprintf(", and %d more", more)
	}
	result.Notes = append(result.Notes, note)
}
