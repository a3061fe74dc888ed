package engine

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/sandpit/sandpit/internal/engine/output"
	"github.com/sandpit/sandpit/internal/engine/output/outdir"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// errVanished is the doing of a session's background process.
var errVanished = errors.New("it was removed before it could be read")

// saveFiles copies the run's files to the policy's OutDir, if it has one. They come straight from
// the sandbox, so they need no room among the files that are kept.
//
// It does so after a cancelled call too, whose files a session would not list again.
func (r *Run) saveFiles(outcome *Outcome) {
	if r.job.Policy.OutDir == "" {
		return
	}
	saved := r.writeFiles()
	if r.changes.isNews {
		r.changes.saved, saved = saved[0], saved[1:]
	}
	var backups, renamed, displaced, failed noteList
	var hostFailed bool
	for i, file := range saved {
		name := outcome.Files[i].Path
		outcome.Files[i].SavedAs = file.As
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
	backups.note(outcome, "kept what was there as a backup")
	renamed.note(outcome, "saved under another name, since a tool might obey the program's own or the host cannot take it")
	displaced.note(outcome, "saved in a folder apart, since another file or folder is in the way")
	failed.note(outcome, fmt.Sprintf("%d of the files could not be saved in %s", failed.count, r.job.Policy.OutDir))

	omitted := r.ending.exit.Omitted
	unlisted := omitted.TooMany.Count + omitted.TooLong.Count + omitted.Unreadable.Count
	switch {
	case hostFailed:
		outcome.Retry = true
	case failed.count+unlisted > 0 && outcome.Status == StatusOK && r.session == nil:
		// A session still has its files.
		outcome.Status, outcome.ExitCode = StatusError, 1
		outcome.Message = "not all of the program's files could be saved, as the notes say"
	}
}

// writeFiles says what became of each of the run's files, and first of its patch if that is news.
func (r *Run) writeFiles() []outdir.Saved {
	files := r.ending.exit.Files
	if len(files) == 0 && !r.changes.isNews {
		return nil
	}
	run := outdir.Run{Files: make([]outdir.File, len(files)), Caller: r.job.Options.Caller, Alone: r.job.Options.OneShot}
	if r.session != nil {
		run.Session = r.session.life
	}
	order, fitting := output.BySize(files, r.job.Policy.Limits.Disk)
	// A session's files may still grow, into the room that is spare.
	spare := r.job.Policy.Limits.Disk
	for n, i := range order {
		file := files[i]
		write := func(io.Writer) error { return output.ErrExcess }
		if n < fitting {
			spare -= file.Size
			write = func(w io.Writer) error {
				counted := &countingWriter{Writer: w}
				err := r.workspace()(file.Path, file.Size+spare, counted)
				spare -= max(0, counted.size-file.Size)
				if errors.Is(err, fs.ErrNotExist) {
					return errVanished
				}
				return err
			}
		}
		content := safefs.Content{Executable: file.Executable, Write: write}
		run.Files[i] = outdir.File{Path: output.EscapePath(file.Path), Content: content}
	}
	if r.changes.isNews {
		// It goes first, so that no file of the program's can take its name.
		run.Files = slices.Insert(run.Files, 0, outdir.File{Path: patchFile, Content: safefs.Content{Write: r.changes.write}})
	}
	place, err := r.locateOutDir()
	if err != nil {
		return slices.Repeat([]outdir.Saved{{Err: err}}, len(run.Files))
	}
	return r.engine.saver.Save(place, run)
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
	return errors.Is(err, output.ErrExcess) || errors.Is(err, errVanished) || errors.Is(err, safefs.ErrTooLarge)
}

// withoutPath leaves out the passing name under which a file was being written.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// locateOutDir follows no link within any policy's writable mount, where a program could have put one in OutDir's place.
func (r *Run) locateOutDir() (outdir.Place, error) {
	writable := r.engine.writableMounts()
	real, err := sandbox.RealPath(r.job.Policy.OutDir, writable)
	if err != nil {
		return outdir.Place{}, err
	}
	place := outdir.Place{Path: r.job.Policy.OutDir, Base: real, Hidden: r.job.Policy.Hidden}
	for _, dir := range writable {
		if sandbox.Within(place.Base, dir) {
			place.Base = dir
		}
	}
	rel, err := filepath.Rel(place.Base, real)
	place.Rel = filepath.ToSlash(rel)
	return place, err
}
