package sandpit

import (
	"context"
	"errors"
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

// conclude makes a Run's result and keeps what ReadFile may be asked for. The
// files are copied out of the sandbox while the reply is on its way, and the
// call holds its slot until that is done.
func (r *Runner) conclude(ctx context.Context, x *execution, cause error) (*Result, error) {
	result, err := r.result(x, cause)
	x.inline(result, nil, 0)
	result.Notes, result.Installed = slices.Concat(x.notes, result.Notes), x.installed()
	result.Files = describe(x.exit.Files)
	if x.sandbox != nil && x.session == nil {
		x.event.Pool = hitOrMiss(x.pooled)
	}
	keep, save := !x.options.Discard && err == nil, r.policy.OutDir != "" && err == nil
	fetch := len(result.Files) > 0 && (keep || save)
	if fetch {
		x.output.Expect(x.exit.Files)
	}
	if keep {
		result.ID = x.newID()
		r.kept.Add(x.options.Caller, result.ID, x.output.Hold(), result.Truncated)
	}
	if x.session != nil {
		r.leaveSession(x, result, err)
	} else if s := r.sessions.use(x.options.Caller, x.request.Session); s != nil {
		// The request was refused before it reached its session.
		result.Session = s.name.id
		r.sessions.rest(s)
	}
	defer x.output.Release()
	if !fetch {
		x.undo.run()
		return result, err
	}
	x.output.Hold()
	go func() {
		x.output.Fetch(r.life, x.sandbox.box, r.policy.Disk)
		x.output.Release()
		x.undo.run()
	}()
	if save {
		r.save(ctx, x, result)
	}
	return result, err
}

func describe(files []sandbox.FileInfo) (infos []FileInfo) {
	for _, file := range files {
		infos = append(infos, FileInfo{Path: file.Path, Size: file.Size, MIMEType: kept.MIMEType(file.Path)})
	}
	return infos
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
	name := workspacePath(path)
	if err := safefs.CheckPath(name); err != nil && !kept.IsStream(name) {
		return nil, FileInfo{}, refuse(ErrInvalid, "%.300v", err)
	}
	file, err := r.open(ctx, call.From(ctx).Caller, id, name)
	switch {
	case err == nil:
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
			return kept.Copy(ctx, r.spool, last.box, name, r.policy.Disk)
		}
		id = last.id
	}
	run := r.kept.Get(caller, id)
	if run == nil {
		return nil, refuse(ErrNotFound, "no run or session has the id %.80q; a run's files stay for %.0f minutes, so run the program again", id, kept.Lifetime.Minutes())
	}
	defer run.Release()
	return run.Open(ctx, name)
}
