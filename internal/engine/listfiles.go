package engine

import (
	"context"
	"errors"
	"path"
	"strings"

	"github.com/sandpit/sandpit/internal/engine/output"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// ListFolder returns the files that ReadFile has beneath a folder of a caller's run or session, and the
// start that their paths share for it. The working folder is ".". An unknown id has no files.
func (e *Engine) ListFolder(ctx context.Context, caller, id, folder string) (files []File, prefix string, err error) {
	ctx, leave, err := e.life.enter(ctx)
	if err != nil {
		return nil, "", err
	}
	defer leave()
	all, err := e.filesOf(ctx, caller, id)
	if err != nil {
		return nil, "", whyEnded(ctx, Refuse(ErrNotFound, "the folder cannot be listed: %v", err))
	}
	// A folder is named as a file in it would be.
	within, _ := sandbox.CutOutputFolder(workspacePath(path.Join(folder, "name")))
	prefix, _ = path.Split(within)
	for _, file := range all {
		if name := output.EscapePath(file.Path); strings.HasPrefix(name, prefix) && name != output.Diff {
			files = append(files, File{Path: name, Size: file.Size, MIMEType: output.MIMEType(name)})
		}
	}
	return files, prefix, nil
}

func (e *Engine) filesOf(ctx context.Context, caller, id string) ([]sandbox.FileInfo, error) {
	if s := e.sessions.use(caller, id); s != nil {
		defer e.sessions.release(s)
		if last := s.last.Load(); last != nil {
			return filesIn(ctx, last.box)
		}
	} else if run := e.results.Get(caller, id); run != nil {
		defer run.Release()
		return run.Files(ctx)
	}
	return nil, nil
}

// filesIn names a file of an output folder by its whole path only where another has its short one.
func filesIn(ctx context.Context, box *sandbox.Box) (all []sandbox.FileInfo, _ error) {
	taken := map[string]bool{}
	for _, dir := range append([]string{box.Dirs.Workspace}, box.Dirs.Outputs...) {
		files, err := box.List(ctx, dir)
		// A program may have put anything in an output folder's place.
		if err != nil && (dir == box.Dirs.Workspace || errors.Is(err, safefs.ErrTooLarge)) {
			return nil, err
		}
		for _, file := range files {
			if taken[file.Path] {
				file.Path = dir[1:] + "/" + file.Path
			}
			all, taken[file.Path] = append(all, file), true
		}
	}
	return all, nil
}
