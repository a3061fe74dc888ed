package sandpit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/call"
	"github.com/sandpit/sandpit/internal/kept"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// conclude makes a Run's result, saves its files and keeps what ReadFile may be
// asked for. The files to keep are copied out of the sandbox while the reply is
// on its way, and the call holds its slot until that is done.
func (r *Runner) conclude(x *execution, cause error) (*Result, error) {
	result, err := r.result(x, cause)
	x.inline(result, nil, 0)
	result.Notes, result.Installed = slices.Concat(x.notes, result.Notes), x.installed()
	if x.sandbox != nil && x.session == nil {
		x.event.Pool = hitOrMiss(x.pooled)
	}
	r.listFiles(x, result)
	// Also after a cancelled call, whose files a session would not list again.
	if r.policy.OutDir != "" {
		r.save(x, result)
	}
	var fetch func(kept.Source)
	if !x.options.Discard && (err == nil || len(result.Files) > 0) {
		fetch = r.keep(x, result)
	}
	if x.session != nil {
		r.leaveSession(x, result, err)
	} else if s := r.sessions.use(x.options.Caller, x.request.Session); s != nil {
		// The request was refused before it reached its session.
		result.Session = s.name.id
		r.sessions.rest(s)
	}
	if fetch == nil {
		x.undo.run()
		x.output.Release()
		return result, err
	}
	go func() {
		fetch(workspaceOf(r.life, x.sandbox.box))
		x.output.Release()
		x.undo.run()
	}()
	return result, err
}

// listFiles describes the run's files, and says what else it made.
func (r *Runner) listFiles(x *execution, result *Result) {
	for _, file := range x.exit.Files {
		name := kept.EscapePath(file.Path)
		result.Files = append(result.Files, FileInfo{Path: name, Size: file.Size, MIMEType: kept.MIMEType(name)})
	}
	wanted, omitted := !x.options.Discard || r.policy.OutDir != "", x.exit.Omitted
	if !wanted {
		omitted.Special = sandbox.Tally{}
	}
	result.Notes = append(result.Notes, omitted.Notes()...)
	// A session's end has a note of its own.
	ended := x.begun.Load() && x.session == nil && x.sandbox.box.Err() != nil
	if wanted && ended && len(result.Files) == 0 {
		result.Notes = append(result.Notes,
			"the sandbox ended before its files were listed, so any that the program made are lost")
	}
}

// keep gives the run an id. It returns nil, or the function that must then copy the run's files.
func (r *Runner) keep(x *execution, result *Result) (fetch func(kept.Source)) {
	var refused []error
	if len(result.Files) > 0 {
		refused, fetch = r.kept.Expect(x.options.Caller, x.output, x.exit.Files, r.policy.Disk)
	}
	result.ID = x.newID()
	r.kept.Add(x.options.Caller, result.ID, x.output.Hold(), result.Truncated)

	var unkept examples
	for i, err := range refused {
		if err == nil {
			continue
		}
		unkept.add("%q: %v", result.Files[i].Path, err)
		isHosts := errors.Is(err, kept.ErrCrowded) || errors.Is(err, kept.ErrDiskFull)
		if isHosts && result.Files[i].SavedAs == "" && x.session == nil {
			result.Retry = true
		}
	}
	unkept.note(result, fmt.Sprintf("%d of the files could not be kept for reading by this result's id", unkept.count))
	return fetch
}

// workspaceOf reads from a sandbox's working folder.
func workspaceOf(ctx context.Context, box *sandbox.Box) kept.Source {
	return func(path string, limit int64, w io.Writer) error {
		return box.Fetch(ctx, box.Dirs.Workspace, path, limit, w)
	}
}

// ReadFile opens a file that a run made or changed, or any file in a session's
// working folder. id is a Result's ID or its Session. The paths ":stdout",
// ":stderr" and ":result" give all that was kept of those, for a session from
// its last call. A run stays for 15 minutes, or until its space is needed.
func (r *Runner) ReadFile(ctx context.Context, id, path string) (io.ReadSeekCloser, FileInfo, error) {
	ctx, leave, err := r.enter(ctx)
	if err != nil {
		return nil, FileInfo{}, err
	}
	defer leave()
	name := kept.UnescapePath(workspacePath(path))
	if err := safefs.CheckPath(name); err != nil && !kept.IsStream(name) {
		return nil, FileInfo{}, refuse(ErrInvalid, "%.300v", err)
	}
	file, err := r.open(ctx, call.From(ctx).Caller, id, name)
	switch {
	case err == nil:
		name = kept.EscapePath(name)
		return file, FileInfo{Path: name, Size: file.Size(), MIMEType: kept.SniffMIMEType(name, file)}, nil
	case errors.Is(err, fs.ErrNotExist):
		err = refuse(ErrNotFound, "there is no file %q there; use a path from the result's files, or :stdout, :stderr or :result", name)
	case !errors.As(err, new(*refusal)):
		err = interruption(ctx, refuse(ErrNotFound, "%v", err))
	}
	return nil, FileInfo{}, err
}

// workspacePath also accepts a path as the program would have printed it.
func workspacePath(name string) string {
	return strings.TrimPrefix(path.Clean(name), "/workspace/")
}

func (r *Runner) open(ctx context.Context, caller, id, name string) (*kept.File, error) {
	if s := r.sessions.use(caller, id); s != nil {
		defer r.sessions.rest(s)
		last := s.last.Load()
		if last == nil {
			return nil, fs.ErrNotExist
		}
		if !kept.IsStream(name) {
			file, err := r.kept.Copy(caller, r.spool, workspaceOf(ctx, last.box), name, r.policy.Disk)
			if errors.Is(err, kept.ErrCrowded) {
				err = refuse(ErrBusy, "%v; try again shortly", err)
			}
			return file, err
		}
		id = last.id
	}
	run := r.kept.Get(caller, id)
	if run == nil && r.kept.Evicted(caller, id) {
		return nil, refuse(ErrNotFound, "the run's files and output were removed early, to make room for those of later runs; "+
			"run the program again")
	} else if run == nil {
		return nil, refuse(ErrNotFound, "no run or session has the id %.80q; a run's files stay for %.0f minutes, "+
			"or until their space is needed, so run the program again", id, kept.Lifetime.Minutes())
	}
	defer run.Release()
	return run.Open(ctx, name)
}
