package httpserver

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"

	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/api"
	"github.com/sandpit/sandpit/internal/front/cluster"
	"github.com/sandpit/sandpit/internal/front/uploads"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// A replica whose job names another's uploads posts their ids to peerUploadsPath. The owner answers with a loan, and
// holds them for as long as that request stays open, so a borrower that dies leaves no hold. Each read is then a GET.
const peerUploadsPath = "/peer/uploads"

// A loan has the size of each upload that was asked for, or the id of one that is not there.
type loan struct {
	Sizes   map[string]int64 `json:"sizes"`
	Unknown string           `json:"unknown"`
}

// heldUploads is engine.Uploads for one job.
type heldUploads struct {
	contents map[string]sandbox.Content
	releases []func()

	quotas *quotas
	caller string
}

func (h *heldUploads) Content(id string) sandbox.Content { return h.contents[id] }

func (h *heldUploads) Reserve(bytes int) error {
	if !h.quotas.add(h.caller, usage{bytes: bytes}) {
		return engine.Refuse(engine.ErrBusy, "%v", errCallerBusy)
	}
	h.releases = append(h.releases, func() { h.quotas.add(h.caller, usage{bytes: -bytes}) })
	return nil
}

func (h *heldUploads) Release() {
	for _, release := range h.releases {
		release()
	}
	h.releases = nil
}

// holdUploads finds each of a caller's uploads, here or at its owner.
func (s *Server) holdUploads(caller string, ids []string) (_ engine.Uploads, err error) {
	byOwner := map[netip.AddrPort][]string{}
	for _, id := range ids {
		var owner netip.AddrPort
		if s.node != nil {
			if owner, err = s.node.Owner(id, caller); err != nil {
				return nil, lostUpload(id, err)
			}
		}
		byOwner[owner] = append(byOwner[owner], id)
	}
	held := &heldUploads{contents: map[string]sandbox.Content{}, quotas: &s.quotas, caller: caller}
	for owner, ids := range byOwner {
		if owner.IsValid() {
			err = s.borrow(held, owner, ids)
		} else if unknown := s.holdOwn(held, ids); unknown != "" {
			err = uploads.Unknown(unknown)
		}
		if err != nil {
			held.Release()
			return nil, err
		}
	}
	return held, nil
}

// lostUpload words cluster.ErrForeign or cluster.ErrGone for an upload.
func lostUpload(id string, err error) error {
	if errors.Is(err, cluster.ErrGone) {
		return engine.Refuse(engine.ErrNotFound,
			"the server that held the upload %q is gone; send the file to POST /v1/uploads again", id)
	}
	return uploads.Unknown(id)
}

func (s *Server) holdOwn(held *heldUploads, ids []string) (unknown string) {
	for _, id := range ids {
		content, release, err := s.uploads.Hold(held.caller, id)
		if err != nil {
			return id
		}
		held.contents[id], held.releases = content, append(held.releases, release)
	}
	return ""
}

func (s *Server) borrow(held *heldUploads, owner netip.AddrPort, ids []string) error {
	// The job may outlast its request. The cluster's pings bound the wait for an owner that has vanished.
	ctx, cancel := context.WithCancel(context.Background())
	held.releases = append(held.releases, cancel)
	list, _ := json.Marshal(ids)
	var answer loan
	reply, err := s.node.Open(ctx, owner, held.caller, http.MethodPost, peerUploadsPath, bytes.NewReader(list))
	if err == nil {
		held.releases = append(held.releases, func() { reply.Close() })
		err = json.NewDecoder(reply).Decode(&answer)
	}
	switch {
	case err != nil:
		s.log.Warn("owner gone", "owner", owner.String(), "error", err.Error())
		return lostUpload(ids[0], cluster.ErrGone)
	case answer.Unknown != "":
		return uploads.Unknown(answer.Unknown)
	}
	for id, size := range answer.Sizes {
		held.contents[id] = sandbox.StreamedContent(size, func() (io.ReadCloser, error) {
			content, err := s.node.Open(ctx, owner, held.caller, http.MethodGet, peerUploadsPath+"/"+id, nil)
			if err != nil {
				return nil, errLenderGone
			}
			return borrowed{content}, nil
		})
	}
	return nil
}

// errLenderGone replaces the cause, which has the owner's address and may pass for a short file or a cancellation.
var errLenderGone = errors.New("the server that holds an upload stopped answering; send the file to POST /v1/uploads again")

// borrowed is an upload on its way from its owner.
type borrowed struct{ io.ReadCloser }

func (b borrowed) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = errLenderGone
	}
	return n, err
}

func (s *Server) addUploadRoutes(mux *http.ServeMux) {
	mux.HandleFunc("POST "+peerUploadsPath, s.lend)
	mux.HandleFunc("GET "+peerUploadsPath+"/{id}", s.sendUpload)
}

func (s *Server) lend(w http.ResponseWriter, r *http.Request) {
	if !s.lending.TryRLock() {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	defer s.lending.RUnlock()
	var ids []string
	if err := json.NewDecoder(r.Body).Decode(&ids); err != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	held := &heldUploads{contents: map[string]sandbox.Content{}, caller: cluster.Caller(r)}
	defer held.Release()
	answer := loan{Sizes: map[string]int64{}, Unknown: s.holdOwn(held, ids)}
	for id, content := range held.contents {
		answer.Sizes[id] = content.Size()
	}
	api.WriteJSON(w, http.StatusOK, answer)
	if http.NewResponseController(w).Flush() == nil {
		<-r.Context().Done()
	}
}

func (s *Server) sendUpload(w http.ResponseWriter, r *http.Request) {
	content, release, err := s.uploads.HoldAgain(cluster.Caller(r), r.PathValue("id"))
	if err != nil {
		w.WriteHeader(http.StatusNotFound)
		return
	}
	defer release()
	source, _ := content.Open() // The file is open already.
	w.Header().Set("Content-Length", fmt.Sprint(content.Size()))
	// A program may take its input as slowly as its own time limit allows.
	if bounded, ok := w.(boundedWriter); ok {
		w = bounded.ResponseWriter
	}
	_, _ = io.Copy(w, source)
}
