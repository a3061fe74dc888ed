package engine

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/sandpit/sandpit/internal/engine/output"
	"github.com/sandpit/sandpit/internal/engine/patch"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// ReadFile opens a file or a stream of a caller's run, or any file in a session's working and output folders.
func (e *Engine) ReadFile(ctx context.Context, caller, id, path string) (io.ReadSeekCloser, File, error) {
	ctx, leave, err := e.life.enter(ctx)
	if err != nil {
		return nil, File{}, err
	}
	defer leave()
	name := output.UnescapePath(workspacePath(path))
	short, isOutput := sandbox.CutOutputFolder(name)
	if isOutput {
		// That is its name where another file has the short one.
		name = name[1:]
	} else if strings.HasPrefix(name, "/") {
		return nil, File{}, Refuse(ErrInvalid, "%.200q cannot be read: only files in the working folder, or in %s, are kept; "+
			"have the program save it with a relative path", name, strings.Join(sandbox.OutputFolders, ", "))
	}
	if err := safefs.CheckPath(name); err != nil && !output.IsStream(name) {
		return nil, File{}, Refuse(ErrInvalid, "%.300v", err)
	}
	file, err := e.open(ctx, caller, id, name)
	if isOutput && errors.Is(err, fs.ErrNotExist) && !output.IsStream(short) {
		name = short
		file, err = e.open(ctx, caller, id, name)
	}
	switch {
	case err == nil:
		name = output.EscapePath(name)
		return file, File{Path: name, Size: file.Size(), MIMEType: output.SniffMIMEType(name, file)}, nil
	case errors.Is(err, fs.ErrNotExist) && name == output.Diff:
		err = Refuse(ErrNotFound, "there is no %s there; it holds the changes to a folder given with --mount PATH:copy", name)
	case errors.Is(err, fs.ErrNotExist):
		err = Refuse(ErrNotFound, "there is no file %q there; "+
			"use a path from the result's files, or :stdout, :stderr or :result", name)
	case !errors.As(err, new(*Refusal)):
		err = whyEnded(ctx, Refuse(ErrNotFound, "%v", err))
	}
	return nil, File{}, err
}

// workspacePath also accepts a path as the program would have printed it.
func workspacePath(name string) string {
	return strings.TrimPrefix(path.Clean(name), "/workspace/")
}

func (e *Engine) open(ctx context.Context, caller, id, name string) (*output.File, error) {
	if s := e.sessions.use(caller, id); s != nil {
		defer e.sessions.release(s)
		last := s.last.Load()
		if last == nil {
			return nil, fs.ErrNotExist
		}
		if !output.IsStream(name) {
			source := workspaceOf(ctx, last.box)
			if name == output.Diff && len(last.box.Copies) > 0 {
				source = changes{patch: patch.Make(ctx, last.box)}.withPatch(source)
			}
			file, err := e.results.Copy(caller, e.spool, source, name, s.policy.Limits.Disk)
			if errors.Is(err, output.ErrCrowded) {
				err = Refuse(ErrBusy, "%v; try again shortly", err)
			}
			return file, err
		}
		id = last.id
	}
	run := e.results.Get(caller, id)
	if run == nil {
		if l := e.longRuns.find(caller, id); l != nil {
			l.record.Release()
			return nil, Refuse(ErrNotFound, "the run has not ended yet; its files and whole output can be read once it has")
		}
		return nil, e.noRun(caller, id)
	}
	defer run.Release()
	return run.Open(ctx, name)
}
