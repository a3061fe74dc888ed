package httpserver

import (
	"errors"
	"mime"
	"net/http"
	"path"
	"time"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
)

func (s *Server) readFile(w http.ResponseWriter, r *http.Request, in admitted) {
	name := r.URL.Query().Get("path")
	if name == "" {
		refuse(w, r, http.StatusBadRequest, "name the file with ?path=, as the result's files list it")
		return
	}
	file, info, err := s.runnerFor(in).ReadFile(r.Context(), r.PathValue("id"), name)
	if err != nil {
		fail(w, r, err)
		return
	}
	defer file.Close()
	// A program's HTML must not run with this server's origin.
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(name)}))
	w.Header().Set("Content-Security-Policy", "sandbox")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Content-Type", info.MIMEType)
	http.ServeContent(w, r, "", time.Time{}, file)
}

func (s *Server) languages(w http.ResponseWriter, r *http.Request, in admitted) {
	writeJSON(w, http.StatusOK, s.runnerFor(in).Languages(r.Context()))
}

func fail(w http.ResponseWriter, r *http.Request, err error) {
	refuse(w, r, statusOf(err), err.Error())
}

func statusOf(err error) int {
	switch {
	case err == nil:
		return http.StatusOK
	case errors.Is(err, sandpit.ErrTooLarge):
		return http.StatusRequestEntityTooLarge
	case errors.Is(err, sandpit.ErrInvalid):
		return http.StatusBadRequest
	case errors.Is(err, sandpit.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, engine.ErrKeyReused):
		return http.StatusUnprocessableEntity
	case errors.Is(err, sandpit.ErrBusy):
		return http.StatusTooManyRequests
	case errors.Is(err, sandpit.ErrUnavailable):
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}
