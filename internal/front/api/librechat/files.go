package librechat

import (
	"io"
	"net/http"
	"path"
	"strconv"

	"github.com/sandpit/sandpit/internal/engine/output"
	"github.com/sandpit/sandpit/internal/front/api"
)

const whyMissing = "it has expired or been deleted, or is another token's or another replica's; upload it again"

// objectName is how the service's bucket names a file. Clients cut the file's id out of it.
func (f file) objectName(sessionID string) string { return sessionID + "/" + f.id + path.Ext(f.name) }

// summary has lastModified, by which LibreChat decides whether to upload a file again.
// A file never changes, so its id is its etag.
func (f file) summary(sessionID string) object {
	return object{
		"name": f.objectName(sessionID), "id": f.id, "size": f.size, "etag": f.id, "contentType": output.MIMEType(f.name),
		"session_id": sessionID, "storage_session_id": sessionID, "lastModified": f.modified.Format("2006-01-02T15:04:05.000Z"),
	}
}

// list cannot tell a session that has expired from that of a run which made no file.
func (all *sessions) list(w http.ResponseWriter, r *http.Request, call api.Call) {
	sessionID, entries := r.PathValue("session"), []any{}
	for _, f := range all.use(call, sessionID) {
		entry := f.summary(sessionID)
		switch r.URL.Query().Get("detail") {
		case "summary":
		case "full":
			entry["metadata"] = object{"original-filename": f.name, "content-type": entry["contentType"]}
		case "normalized":
			entry["name"], entry["read_only"] = f.name, f.readOnly
		default:
			entries = append(entries, entry["name"])
			continue
		}
		entries = append(entries, entry)
	}
	api.WriteJSON(w, http.StatusOK, entries)
}

// inPath finds the file that the route names, or answers.
func (all *sessions) inPath(w http.ResponseWriter, r *http.Request, call api.Call) (file, bool) {
	f, found := withID(all.use(call, r.PathValue("session")), r.PathValue("file"))
	if !found {
		api.WriteJSON(w, http.StatusNotFound, object{"error": "File not found", "details": whyMissing})
	}
	return f, found
}

func (all *sessions) describe(w http.ResponseWriter, r *http.Request, call api.Call) {
	if f, found := all.inPath(w, r, call); found {
		entry := f.summary(r.PathValue("session"))
		entry["originalFilename"], entry["readOnly"] = f.name, f.readOnly
		api.WriteJSON(w, http.StatusOK, entry)
	}
}

func (all *sessions) download(w http.ResponseWriter, r *http.Request, call api.Call) {
	f, found := all.inPath(w, r, call)
	if !found {
		return
	}
	content, size, err := call.Uploads.Open(f.upload)
	if err != nil {
		call.Fail(err)
		return
	}
	defer content.Close()
	api.SetDownloadHeaders(w, f.name, output.MIMEType(f.name))
	w.Header().Set("Content-Length", strconv.FormatInt(size, 10))
	_, _ = io.Copy(w, content) // The length tells the client of a short copy.
}

func (all *sessions) delete(w http.ResponseWriter, r *http.Request, call api.Call) {
	if f, found := all.inPath(w, r, call); found {
		sessionID := r.PathValue("session")
		all.remove(call, sessionID, f)
		api.WriteJSON(w, http.StatusOK, object{"message": "File deleted successfully", "session_id": sessionID, "fileId": f.id})
	}
}
