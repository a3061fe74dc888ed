package sandpit

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/lang/layout"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// Builds and installs take a program's files from memory, so that is where small uploads go.
const (
	maxLoadedFile  = 4 << 20
	maxLoadedFiles = 16 << 20
)

func (q *Request) uploadIDs() []string { return appendUploadIDs([]string{q.StdinUpload}, q.Files) }

func (q *TestRequest) uploadIDs() []string {
	ids := append(q.Request.uploadIDs(), q.ExpectedUpload)
	for _, c := range q.Cases {
		ids = append(ids, c.StdinUpload, c.ExpectedUpload)
	}
	for _, p := range []*Program{q.Checker, q.Interactor} {
		if p != nil {
			ids = appendUploadIDs(ids, p.Files)
		}
	}
	return ids
}

func appendUploadIDs(ids []string, files []File) []string {
	for _, file := range files {
		ids = append(ids, file.Upload)
	}
	return ids
}

// holdUploads gives the job the uploads that ids name, unless it has them. Empty ids name none.
func holdUploads(job *engine.Job, ids []string) (err error) {
	ids = slices.DeleteFunc(ids, func(id string) bool { return id == "" })
	switch {
	case len(ids) == 0 || job.Uploads != nil:
		return nil
	case job.Options.HoldUploads == nil:
		return engine.Refuse(ErrInvalid, "uploads work only with sandpit serve, whose POST /v1/uploads takes them; "+
			"here, give the content itself, or in a batch name a file with source, stdin_file or expected_file")
	}
	slices.Sort(ids)
	job.Uploads, err = job.Options.HoldUploads(slices.Compact(ids))
	return err
}

// loadUploads fills in the decoded files that are small uploads, and makes the rest the job's streamed files.
func loadUploads(files []File, decoded []sandbox.File, job *engine.Job) error {
	var order []int
	for i, file := range files {
		if file.Upload != "" {
			order = append(order, i)
		}
	}
	content := func(i int) sandbox.Content { return job.Uploads.Content(files[i].Upload) }
	// What a build is known to need comes first, and then the smallest, which manifests and headers are.
	rank := func(i int) int64 {
		if isBuiltWith(job.Language, decoded[i].Path) {
			return 0
		}
		return content(i).Size()
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(rank(a), rank(b)) })
	room := int64(maxLoadedFiles)
	for _, i := range order {
		file, size := &decoded[i], content(i).Size()
		isData := job.Options.UploadsAreData && !job.Language.Compiled() && !layout.IsSource(job.Language, file.Path)
		if isData || size > room || rank(i) > maxLoadedFile {
			job.Streamed = append(job.Streamed,
				engine.StreamedFile{Path: file.Path, Content: content(i), Executable: file.Executable})
			continue
		}
		err := job.Uploads.Reserve(int(size))
		if err == nil {
			file.Data, err = readAll(content(i))
		}
		if err != nil {
			return fmt.Errorf("files[%d]: %w", i, err)
		}
		file.Unshared, room, job.Size = true, room-size, job.Size+int(size)
	}
	return nil
}

func isBuiltWith(l *toolchain.Language, name string) bool {
	isLockFile := strings.Contains(path.Base(name)+".", "lock.")
	return layout.IsSource(l, name) || toolchain.HasJarName(name) || isLockFile
}

func readAll(content sandbox.Content) ([]byte, error) {
	source, err := content.Open()
	if err != nil {
		return nil, err
	}
	defer source.Close()
	data := make([]byte, content.Size())
	_, err = io.ReadFull(source, data)
	return data, err
}

// separateStreamed takes the streamed files out of the job's program, where they have kept their paths from other use.
func separateStreamed(job *engine.Job) error {
	if job.Uploads == nil {
		return nil
	}
	streamed := make(map[string]bool, len(job.Streamed))
	for _, file := range job.Streamed {
		if streamed[file.Path] = true; slices.Contains(job.Program.Sources, layout.AsOperand(file.Path)) {
			return engine.Refuse(ErrTooLarge, "%q would be compiled, and uploaded source files may hold only %d MiB in all",
				file.Path, maxLoadedFiles>>20)
		}
	}
	job.Program.Files = slices.DeleteFunc(job.Program.Files, func(file sandbox.File) bool { return streamed[file.Path] })
	return job.CheckRoom("the files", job.FilesSize())
}
