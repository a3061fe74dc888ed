package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/sandpit/sandpit/internal/sandbox"
)

// Uploads are those that one request names. They stay readable until Release, which the job's end calls.
type Uploads interface {
	Content(id string) sandbox.Content
	// Reserve counts bytes that the job keeps in memory among its caller's, or refuses them.
	Reserve(bytes int) error
	Release()
}

// A StreamedFile is an input file that is too large for the server's memory. No build or install sees it.
type StreamedFile struct {
	Path       string
	Content    sandbox.Content
	Executable bool
}

func (j *Job) streamedSize() (size int64) {
	for _, file := range j.Streamed {
		size += file.Content.Size()
	}
	return size
}

// inputNames are the paths of the request's files.
func (j *Job) inputNames() (names []string) {
	for _, file := range j.Program.Files[1:] {
		names = append(names, file.Path)
	}
	for _, file := range j.Streamed {
		names = append(names, file.Path)
	}
	return names
}

// FilesSize is the room that the job's files take in a sandbox.
func (j *Job) FilesSize() int64 {
	size := j.streamedSize()
	for _, file := range j.Program.Files {
		size += int64(len(file.Data))
	}
	return size
}

// uploadedSize is FilesSize for a job with uploads, whose files may take any part of the disk.
func (j *Job) uploadedSize() int64 {
	if j.Uploads == nil {
		return 0
	}
	return j.FilesSize()
}

// CheckRoom refuses a job with uploads if what, of size bytes, cannot fit its disk.
// Some tiers would notice only once the program runs.
func (j *Job) CheckRoom(what string, size int64) error {
	// Sandpit's own files take some of it.
	disk := j.Policy.Limits.Disk
	if room := disk - min(disk/16, 1<<20); j.Uploads != nil && size > room {
		return Refuse(ErrTooLarge, "%s hold %d bytes, and a run's disk has room for %d; the operator can raise --disk",
			what, size, room)
	}
	return nil
}

// checkSessionRoom is CheckRoom for what a session's disk will hold once it has this call's files and input.
func (r *Run) checkSessionRoom(ctx context.Context) error {
	if r.session == nil || r.job.Uploads == nil {
		return nil
	}
	replaced, size := map[string]bool{}, r.job.FilesSize()
	for _, file := range r.job.Program.Files {
		replaced[file.Path] = true
	}
	for _, file := range r.job.Streamed {
		replaced[file.Path] = true
	}
	// Where they cannot be listed, the tier's own limit still holds.
	earlier, _ := r.lease.box.List(ctx, r.lease.box.Dirs.Workspace)
	for _, file := range earlier {
		if !replaced[file.Path] {
			size += file.Size
		}
	}
	if !r.pipesInput() {
		size += r.trial.Stdin.Size()
	}
	return r.job.CheckRoom("the session's files, with this call's files and stdin,", size)
}

func (r *Run) putStreamed() error {
	box := r.lease.box
	for _, file := range r.job.Streamed {
		if err := box.PutContent(box.Dirs.Workspace, file.Path, file.Content, file.Executable); err != nil {
			return err
		}
	}
	return nil
}

// unbuiltNotes is for a build that may have missed a streamed file.
func (j *Job) unbuiltNotes(status Status) []string {
	if status != StatusCompileError || len(j.Streamed) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("large uploads, such as %.200q, reach only the running program, and not its build",
		j.Streamed[0].Path)}
}

// uncopiedNotes is for a program that may have missed a streamed file in a hosted interpreter's folder.
func (r *Run) uncopiedNotes(status Status) []string {
	if status != StatusError || len(r.job.Streamed) == 0 || r.lease == nil || 2*r.job.FilesSize() <= r.job.Policy.Limits.Disk {
		return nil
	}
	inputs := r.lease.box.Dirs.Inputs
	if i := slices.IndexFunc(inputs, r.names); i >= 0 {
		return []string{fmt.Sprintf("the disk has no room to copy every file to %s; open them in the working folder", inputs[i])}
	}
	return nil
}
