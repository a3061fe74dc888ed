package librechat

import (
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"path"
	"strings"

	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/api"
	"github.com/sandpit/sandpit/internal/safefs"
)

const (
	// maxSessionFiles is the service's own limit on a batch.
	maxSessionFiles = 200
	// The fields that are not files count against no quota.
	maxFields, maxFieldBytes = 100, 64 << 10
)

// upload stores all of a form's files or none. Its reply has the fields of both the single and the batch form.
func (all *sessions) upload(w http.ResponseWriter, r *http.Request, call api.Call) {
	files, err := readForm(r, call)
	if err != nil {
		discard(call, files)
		call.Fail(err)
		return
	}
	id := all.add(call, files)
	stored := make([]object, len(files))
	for i, f := range files {
		stored[i] = object{"status": "success", "fileId": f.id, "filename": f.name}
	}
	api.WriteJSON(w, http.StatusOK, object{
		"message": "success", "session_id": id, "storage_session_id": id, "files": stored, "succeeded": len(files), "failed": 0,
	})
}

// readForm returns what it has stored even with an error.
func readForm(r *http.Request, call api.Call) (files []file, _ error) {
	form, err := r.MultipartReader()
	if err != nil {
		return nil, engine.Refuse(engine.ErrInvalid, "send the files as multipart/form-data: %v", err)
	}
	readOnly := false
	for parts := 0; ; parts++ {
		part, err := form.NextPart()
		switch {
		//nolint:errorlint // A wrapped EOF is a form that broke off.
		case err == io.EOF && len(files) == 0:
			return nil, engine.Refuse(engine.ErrInvalid, "the form has no file")
		case err == io.EOF: //nolint:errorlint // As above.
			return files, nil
		case err != nil:
			return files, err
		}
		name := fileName(part)
		if name == "" {
			value, err := io.ReadAll(io.LimitReader(part, maxFieldBytes+1))
			if err == nil && (len(value) > maxFieldBytes || parts-len(files) >= maxFields) {
				err = engine.Refuse(engine.ErrTooLarge, "beside its files, a form may have %d fields of %d KiB; "+
					"a file needs a filename", maxFields, maxFieldBytes>>10)
			}
			if err != nil {
				return files, err
			}
			readOnly = readOnly || part.FormName() == "read_only" && strings.EqualFold(string(value), "true")
			continue
		}
		if len(files) == maxSessionFiles {
			return files, engine.TooMany("files", maxSessionFiles)
		}
		if err := safefs.CheckPath(name); err != nil {
			return files, engine.Refuse(engine.ErrInvalid, "%.300v", err)
		}
		stored, err := storeFile(call, name, part, -1)
		if err != nil {
			return files, err
		}
		stored.readOnly = readOnly
		files = append(files, stored)
	}
}

// fileName keeps the folders that Part.FileName drops, since a skill's files come in a tree.
func fileName(part *multipart.Part) string {
	_, params, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition"))
	if params["filename"] == "" {
		return ""
	}
	return path.Clean(params["filename"])
}
