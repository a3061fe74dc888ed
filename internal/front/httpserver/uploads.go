package httpserver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/api"
	"github.com/sandpit/sandpit/internal/front/uploads"
)

const uploadsPath = "/v1/uploads"

// uploadStallTimeout takes the place of requestTimeout, since a large upload may take any time while it moves.
const uploadStallTimeout = 30 * time.Second

var errUploadWhileDraining = engine.Refuse(engine.ErrUnavailable,
	"the server is shutting down, and its uploads end with it; send the upload again")

func (s *Server) upload(w http.ResponseWriter, r *http.Request, in admitted) {
	stored, err := s.storeUpload(in, r.Body, r.ContentLength)
	if err != nil {
		fail(w, r, err)
		return
	}
	api.WriteJSON(w, http.StatusOK, map[string]any{
		"upload": stored.ID, "size": stored.Size, "expires_at": stored.Expires.UTC().Format(time.RFC3339),
	})
}

func (s *Server) storeUpload(in admitted, content io.Reader, size int64) (*uploads.Upload, error) {
	policy := s.runnerFor(in).Policy()
	limits := uploads.Limits{Bytes: policy.UploadQuota, Count: policy.MaxUploads, Lifetime: policy.UploadLifetime}
	return s.uploads.Add(in.caller, s.newID(in.caller), content, size, limits)
}

func (s *Server) newID(caller string) string {
	if s.node != nil {
		return s.node.NewID(caller)
	}
	return rand.Text()
}

// An uploadBody is the body of a route that streams. It fails when it stalls or the server drains.
type uploadBody struct {
	io.ReadCloser
	controller *http.ResponseController
	draining   context.Context
}

// refuse answers a request that may not have arrived whole.
func (b *uploadBody) refuse(w http.ResponseWriter, r *http.Request, err error) {
	if r.ProtoMajor == 1 {
		// The server would otherwise wait for more of the body before it replies.
		w.Header().Set("Connection", "close")
		_ = b.controller.EnableFullDuplex() // Every HTTP/1 connection can.
		defer b.discard()
	}
	switch {
	case errors.Is(err, uploads.ErrDiskFull), errors.As(err, new(*engine.Refusal)):
		refuse(w, r, statusOf(err), err.Error())
	case errors.Is(err, os.ErrDeadlineExceeded):
		refuse(w, r, http.StatusRequestTimeout, fmt.Sprintf("no part of the upload arrived for %v", uploadStallTimeout))
	default:
		refuse(w, r, http.StatusBadRequest, "the upload broke off: "+err.Error())
	}
}

func (b *uploadBody) Read(p []byte) (n int, err error) {
	if err = b.controller.SetReadDeadline(time.Now().Add(uploadStallTimeout)); err == nil && b.draining.Err() == nil {
		n, err = b.ReadCloser.Read(p)
	}
	if b.draining.Err() != nil {
		return 0, errUploadWhileDraining
	}
	return n, err
}

// discard sends the refusal, and then lets a client that reads no reply before it has sent everything go on for a while.
// It would otherwise see only a broken connection.
func (b *uploadBody) discard() {
	const longest, silence = 10 * time.Second, time.Second
	err := b.controller.Flush()
	for end := time.Now().Add(longest); err == nil && b.draining.Err() == nil && time.Now().Before(end); {
		if err = b.controller.SetReadDeadline(time.Now().Add(silence)); err == nil {
			_, err = io.CopyN(io.Discard, b.ReadCloser, 64<<10)
		}
	}
}

// endOnDrain interrupts a Read that waits. The controller must not be used once the handler has returned, so stop waits.
func (b *uploadBody) endOnDrain() (stop func()) {
	interrupted := make(chan struct{})
	cancel := context.AfterFunc(b.draining, func() {
		defer close(interrupted)
		_ = b.controller.SetReadDeadline(time.Now())
	})
	return func() {
		if !cancel() {
			<-interrupted
		}
	}
}

func (m *metrics) watchUploads(store *uploads.Store) {
	add := promauto.With(m.registry)
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "sandpit_upload_bytes", Help: "Size of the uploads that count against quotas."},
		func() float64 { return float64(store.Usage().Bytes) })
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "sandpit_uploads_in_use", Help: "Uploads that a run holds."},
		func() float64 { return float64(store.Usage().InUse) })
}

func (s *Server) deleteUpload(w http.ResponseWriter, r *http.Request, in admitted) {
	if err := s.uploads.Remove(in.caller, r.PathValue("id")); err != nil {
		fail(w, r, err)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}
