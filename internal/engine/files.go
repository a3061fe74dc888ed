package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/engine/hint"
	"github.com/sandpit/sandpit/internal/engine/output"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// listFiles describes the run's files, and says what else it made.
func (r *Run) listFiles(outcome *Outcome) {
	for _, file := range r.ending.exit.Files {
		name := output.EscapePath(file.Path)
		outcome.Files = append(outcome.Files, File{Path: name, Size: file.Size, MIMEType: output.MIMEType(name)})
	}
	wanted, omitted := !r.job.Options.KeepNothing || r.job.Policy.OutDir != "", r.ending.exit.Omitted
	if !wanted {
		omitted.Special = sandbox.Tally{}
	}
	outcome.Notes = append(outcome.Notes, omitted.Notes()...)
	if wanted && outcome.Status == StatusOK {
		r.noteMissingOutputFolder(outcome)
	}
	// A session's end has a note of its own.
	ended := r.state.hasBegun() && r.session == nil && r.lease.box.Err() != nil
	if wanted && ended && len(outcome.Files) == 0 {
		outcome.Notes = append(outcome.Notes,
			"the sandbox ended before its files were listed, so any that the program made are lost")
	}
}

// reportRemoved serves Options.Removed. It reports nothing where the folder cannot be listed whole.
func (r *Run) reportRemoved() {
	removed := r.job.Options.Removed
	if removed == nil || !r.state.hasBegun() || len(r.job.Program.Files)+len(r.job.Streamed) == 1 {
		return
	}
	listed, err := r.lease.box.List(r.engine.life.ctx, r.lease.box.Dirs.Workspace)
	if err != nil {
		return
	}
	present := make(map[string]bool, len(listed))
	for _, file := range listed {
		present[file.Path] = true
	}
	for _, name := range r.job.inputNames() {
		if !present[name] {
			removed(name)
		}
	}
}

// noteMissingOutputFolder is for a program that may have saved files where its tier does not look for them.
func (r *Run) noteMissingOutputFolder(outcome *Outcome) {
	if r.prepared.runtime.Backend.Traits().OwnRoot {
		return
	}
	for _, dir := range sandbox.OutputFolders {
		isMounted := func(mount string) bool { return sandbox.Within(dir, mount) || sandbox.Within(mount, dir) }
		if strings.Contains(r.job.Program.Code, dir) && !slices.ContainsFunc(r.mountPaths(anyMount), isMounted) {
			outcome.Notes = append(outcome.Notes, hint.NoOutputFolder(outcome.Isolation, dir))
		}
	}
}

// locate is hint.Evidence.Locate.
func (r *Run) locate(rel string) string {
	box := r.lease.box
	if box.Dirs.Outputs == nil {
		return ""
	}
	// The workspace comes last, since it answers for the others too.
	for _, dir := range append(slices.Clip(box.Dirs.Outputs), box.Dirs.Workspace) {
		if err := box.Fetch(r.engine.life.ctx, dir, rel, 0, io.Discard); err == nil || errors.Is(err, safefs.ErrTooLarge) {
			return dir + "/" + rel
		}
	}
	return ""
}

// keep puts the run in the result store for ReadFile. It returns nil, or the function that must then copy the run's files.
func (r *Run) keep(outcome *Outcome) (copyFiles func()) {
	files, limit := r.ending.exit.Files, r.job.Policy.Limits.Disk
	patchAt, _ := slices.BinarySearchFunc(files, output.Diff, func(f sandbox.FileInfo, path string) int {
		return strings.Compare(f.Path, path)
	})
	if r.job.Options.KeepNothing || outcome.Err != nil && len(files) == 0 && r.changes.isEmpty() {
		return nil
	}
	// The patch is kept as one more file, ahead of any that has its name.
	if patch := r.changes.patch; patch != nil {
		files = slices.Insert(slices.Clone(files), patchAt, sandbox.FileInfo{Path: output.Diff, Size: int64(len(patch.Text))})
		limit += int64(len(patch.Text))
	}
	var fetch func(output.Source)
	var refused []error
	if len(files) > 0 {
		refused, fetch = r.engine.results.Expect(r.job.Options.Caller, r.output, files, limit)
	}
	if r.changes.patch != nil {
		r.changes.unkept = refused[patchAt]
		refused = slices.Delete(refused, patchAt, patchAt+1)
	}
	kind := output.Plain
	if len(files) > 0 || outcome.Truncated || r.collapsed != nil {
		kind = output.Rich
	}
	outcome.ID, r.output.SummarySize = r.id(), summarySize(outcome)
	r.engine.results.Add(r.job.Options.Caller, outcome.ID, r.output.Hold(), r.long.kind(&r.job, kind))

	var unkept noteList
	for i, err := range refused {
		if err == nil {
			continue
		}
		unkept.add("%q: %v", outcome.Files[i].Path, err)
		isHosts := errors.Is(err, output.ErrCrowded) || errors.Is(err, output.ErrDiskFull)
		if isHosts && outcome.Files[i].SavedAs == "" && r.session == nil {
			outcome.Retry = true
		}
	}
	unkept.note(outcome, fmt.Sprintf("%d of the files could not be kept for reading by this result's id", unkept.count))
	if fetch == nil {
		return nil
	}
	return func() { fetch(r.changes.withPatch(r.workspace())) }
}

func (r *Run) workspace() output.Source { return workspaceOf(r.engine.life.ctx, r.lease.box) }

// readAnywhere also takes an absolute path, in any of the sandbox's writable folders.
func (r *Run) readAnywhere(name string, limit int64, w io.Writer) error {
	if !path.IsAbs(name) {
		return r.workspace()(name, limit, w)
	}
	return r.lease.box.Fetch(r.engine.life.ctx, path.Dir(name), path.Base(name), limit, w)
}

// workspaceOf reads from a sandbox's working folder.
func workspaceOf(ctx context.Context, box *sandbox.Box) output.Source {
	return func(path string, limit int64, w io.Writer) error {
		return box.Fetch(ctx, box.Dirs.Workspace, path, limit, w)
	}
}

// noteList makes one short note of something that may befall any number of files.
type noteList struct {
	first []string
	count int
}

func (e *noteList) add(format string, args ...any) {
	if e.count++; e.count <= 8 {
		e.first = append(e.first, fmt.Sprintf(format, args...))
	}
}

func (e *noteList) note(outcome *Outcome, what string) {
	if e.count == 0 {
		return
	}
	note := what + ": " + strings.Join(e.first, ", ")
	if more := e.count - len(e.first); more > 0 {
		note += fmt.Sprintf(", and %d more", more)
	}
	outcome.Notes = append(outcome.Notes, note)
}
