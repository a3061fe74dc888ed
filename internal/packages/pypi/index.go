package pypi

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
)

const (
	gatewayHost    = "pypi" + gateway.Domain
	gatewayAddress = "http://" + gatewayHost + "/simple/"
)

func (Ecosystem) Routes(q packages.Query, _ packages.Options) ([]gateway.Route, error) {
	pins, err := pins(q)
	return []gateway.Route{route(settingsOf(q), pins)}, err
}

func route(s *settings, pins map[string]versionPin) gateway.Route {
	return gateway.Route{Kind: Kind.Name, Host: gatewayHost, Settings: &s.Settings, New: func(c *gateway.Client) gateway.Server {
		return &server{Client: c, settings: s, pins: pins}
	}}
}

// A server serves the Simple API, in JSON, from the user's Python indexes.
type server struct {
	*gateway.Client
	*settings
	pins     map[string]versionPin
	projects gateway.Memo[listing]
	flat     gateway.Memo[[]indexFile]
	// standIns are those of the latest resolution. An install makes one at a time.
	standIns atomic.Pointer[standIns]
}

func (p *server) Serve(w http.ResponseWriter, r *http.Request) error {
	parts := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	if len(parts) < 2 {
		return gateway.ErrNotFound
	}
	files, err := p.files(r.Context(), parts[1])
	if err != nil {
		return err
	}
	offered := p.standIns.Load()
	resolving := parts[0] == standInFolder && offered != nil
	if len(parts) == 2 || resolving {
		files = slices.DeleteFunc(append([]indexFile{}, files...), func(f indexFile) bool { return !p.admits(parts[1], f) })
	}
	if resolving && len(parts) > 2 {
		return offered.serve(w, r, parts[1], parts[2], files)
	} else if resolving {
		files = offered.list(parts[1], files)
	}
	if len(parts) == 2 {
		w.Header().Set("Content-Type", simpleJSON)
		return gateway.Reply(w, map[string]any{"meta": map[string]string{"api-version": "1.0"}, "name": parts[1], "files": files})
	}
	name, metadata := strings.CutSuffix(parts[2], ".metadata")
	at := slices.IndexFunc(files, func(f indexFile) bool { return f.Name == name })
	if at < 0 {
		return gateway.ErrNotFound
	}
	source := *files[at].source
	if metadata {
		source.Path += ".metadata"
		if source.RawPath != "" {
			source.RawPath += ".metadata"
		}
	}
	return p.Relay(w, r, &source)
}

// Has gives ErrNotFound unless the project exists.
func (p *server) Has(ctx context.Context, project string) error {
	_, err := p.project(ctx, project)
	return err
}

// Published gives when the project first came out, or zero if its index does not say.
func (p *server) Published(ctx context.Context, project string, _ time.Time) (time.Time, error) {
	chosen, err := p.project(ctx, project)
	return chosen.published, err
}

// files lists a project, given its normalised name, before any cutoff applies. None at all is ErrNotFound.
func (p *server) files(ctx context.Context, project string) ([]indexFile, error) {
	chosen, err := p.project(ctx, project)
	return chosen.files, err
}

func (p *server) project(ctx context.Context, name string) (listing, error) {
	return p.projects.Get(ctx, name, func() (listing, error) {
		chosen, err := p.choose(ctx, name)
		for i, file := range chosen.files {
			chosen.files[i].URL = "/files/" + name + "/" + url.PathEscape(file.Name)
		}
		return chosen, err
	})
}

// admits says whether the settings' cutoffs let a project's file in. Find-links have no dates, and are exempt from most.
func (p *server) admits(project string, file indexFile) bool {
	limit, published := gateway.Strictest(p.Ages, project, file.from), gateway.ParseTime(file.Uploaded, time.UTC)
	if file.from.Flat {
		limit = gateway.ForUndated(p.Ages)
	}
	if limit.Admits(published) {
		return true
	}
	p.Withhold(project, limit.Explain(project, published.IsZero()))
	return false
}

// download gives a file's content, once it matches the SHA-256 that the index lists.
func (p *server) download(ctx context.Context, file indexFile) ([]byte, error) {
	return p.Download(ctx, file.source, "sha256", file.Hashes["sha256"])
}
