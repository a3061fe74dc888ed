package httpserver

import (
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/engine/output/outdir"
	"github.com/sandpit/sandpit/internal/front/api"
	"github.com/sandpit/sandpit/internal/front/uploads"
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
	api.SetDownloadHeaders(w, name, info.MIMEType)
	w.Header().Set("Sandpit-Save-As", url.PathEscape(outdir.InertPath(info.Path)))
	http.ServeContent(w, r, "", time.Time{}, file)
}

func (s *Server) languages(w http.ResponseWriter, r *http.Request, in admitted) {
	api.WriteJSON(w, http.StatusOK, s.runnerFor(in).Languages(r.Context()))
}

func fail(w http.ResponseWriter, r *http.Request, err error) {
	if body, ok := r.Body.(*uploadBody); ok {
		body.refuse(w, r, err)
		return
	}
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
	case errors.Is(err, uploads.ErrDiskFull):
		return http.StatusInsufficientStorage
	default:
		return http.StatusInternalServerError
	}
}
