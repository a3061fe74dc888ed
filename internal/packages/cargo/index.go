package cargo

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
)

const (
	gatewayHost    = "crates" + gateway.Domain
	gatewayAddress = "http://" + gatewayHost + "/"
)

func (Ecosystem) Routes(q packages.Query, _ packages.Options) ([]gateway.Route, error) {
	s := q.Settings.(*settings)
	newServer := func(c *gateway.Client) gateway.Server { return &server{Client: c, settings: s} }
	return []gateway.Route{{Kind: Kind.Name, Host: gatewayHost, Settings: &s.Settings, New: newServer}}, nil
}

// A server serves Cargo's sparse protocol from the registry that stands for crates.io.
type server struct {
	*gateway.Client
	*settings
	config, entries gateway.Memo[gateway.Page]
}

// indexFolder is the folder of a crate's index file.
func indexFolder(name string) string {
	switch len(name) {
	case 0, 1:
		return "1"
	case 2:
		return "2"
	case 3:
		return "3/" + name[:1]
	}
	return name[:2] + "/" + name[2:4]
}

func (c *server) entry(ctx context.Context, name string) (gateway.Page, error) {
	name = strings.ToLower(name)
	if reason := c.WhyBarred(name); reason != "" {
		return gateway.Page{}, gateway.Refuse("%s cannot come from a registry: %s", name, reason)
	}
	return c.entries.Get(ctx, name, func() (gateway.Page, error) {
		listing, err := c.ReadListing(ctx, c.Sources[0].JoinPath(indexFolder(name), name), isJSONLines)
		c.entries.Charge(listing)
		return listing, err
	})
}

func isJSONLines(body []byte) bool {
	for line := range bytes.Lines(bytes.TrimSpace(body)) {
		if len(bytes.TrimSpace(line)) > 0 && !json.Valid(line) {
			return false
		}
	}
	return true
}

// Has gives ErrNotFound unless the crate exists under exactly this name.
func (c *server) Has(ctx context.Context, name string) error {
	_, err := c.entry(ctx, name)
	return err
}

// Published gives no date, since no crate is inferred.
func (*server) Published(context.Context, string, time.Time) (time.Time, error) {
	return time.Time{}, nil
}

func (c *server) Serve(w http.ResponseWriter, r *http.Request) error {
	if r.URL.Path == "/config.json" {
		return gateway.Reply(w, map[string]string{"dl": gatewayAddress + "download/{crate}/{version}/{sha256-checksum}"})
	}
	parts := strings.Split(r.URL.Path, "/")
	if len(parts) != 5 || parts[1] != "download" {
		page, err := c.entry(r.Context(), path.Base(r.URL.Path))
		if err == nil {
			_, _ = w.Write(page.Body)
		}
		return err
	}
	page, err := c.config.Get(r.Context(), "", func() (gateway.Page, error) {
		return c.Read(r.Context(), c.Sources[0].JoinPath("config.json"), "application/json")
	})
	if err != nil {
		return err
	}
	var config struct{ DL string }
	if json.Unmarshal(page.Body, &config) != nil {
		return page.Malformed()
	}
	if !strings.Contains(config.DL, "{") {
		config.DL = strings.TrimSuffix(config.DL, "/") + "/{crate}/{version}/download"
	}
	source, ok := page.Link(strings.NewReplacer("{crate}", parts[2], "{version}", parts[3], "{sha256-checksum}", parts[4],
		"{prefix}", indexFolder(parts[2]), "{lowerprefix}", strings.ToLower(indexFolder(parts[2]))).Replace(config.DL))
	if !ok {
		return page.Malformed()
	}
	return c.Relay(w, r, source)
}
