package cargo

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"path"
	"slices"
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

// Has gives ErrNotFound unless the crate exists under this name, or with "-" for its "_".
func (c *server) Has(ctx context.Context, name string) error {
	_, err := c.spelling(ctx, name)
	return err
}

// Published gives when the crate first came out, or zero if its registry does not say.
func (c *server) Published(ctx context.Context, name string, _ time.Time) (time.Time, error) {
	name, _ = c.spelling(ctx, name) // The listing gives the same error.
	releases, err := c.releases(ctx, name)
	dates := make([]time.Time, len(releases))
	for i, r := range releases {
		dates[i] = gateway.DateOf(r.Published)
	}
	return gateway.Earliest(dates), err
}

// A release is a line of a crate's index file.
type release struct {
	Name         string
	Version      string                                 `json:"vers"`
	SHA256       string                                 `json:"cksum"`
	Published    any                                    `json:"pubtime"`
	Dependencies []struct{ Name, Package, Kind string } `json:"deps"`

	line []byte
}

// releases lists a crate before any cutoff applies. Like Cargo, it passes over a line that it cannot read.
func (c *server) releases(ctx context.Context, name string) (all []release, err error) {
	page, err := c.entry(ctx, name)
	for line := range bytes.Lines(page.Body) {
		if r := (release{line: line}); json.Unmarshal(line, &r) == nil {
			all = append(all, r)
		}
	}
	return all, err
}

// admitted lists the releases that the settings' cutoffs let in.
func (c *server) admitted(ctx context.Context, name string) ([]release, error) {
	all, err := c.releases(ctx, name)
	limit := gateway.Strictest(c.Ages, name, gateway.Index{})
	return slices.DeleteFunc(all, func(r release) bool {
		published := gateway.DateOf(r.Published)
		if !limit.Admits(published) {
			c.Withhold(name, limit.Explain(name, published.IsZero()))
		}
		return !limit.Admits(published)
	}), err
}

func (c *server) Serve(w http.ResponseWriter, r *http.Request) error {
	return c.ServeMirror(w, r, c, gatewayAddress)
}

// Parse reads config.json, a crate's index file and download/CRATE/VERSION.
func (*server) Parse(file string) (r gateway.Request, ok bool) {
	if parts := strings.Split(file, "/"); len(parts) == 3 && parts[0] == "download" {
		r = gateway.Request{Package: parts[1], Version: parts[2], File: "crate"}
	} else if r.Package = path.Base(file); file == "config.json" {
		return gateway.Request{}, true
	}
	s, ok := parseSpec(r.Package)
	return r, ok && s.Name == r.Package
}

func (c *server) Listing(ctx context.Context, r gateway.Request) (gateway.Listing, error) {
	if r.Package == "" {
		config := map[string]string{"dl": r.Base + "download/{crate}/{version}"}
		return gateway.Listing{Type: "application/json", Body: packages.Encode(config)}, nil
	}
	listing := gateway.Listing{Type: "text/plain"}
	releases, err := c.admitted(ctx, r.Package)
	for _, release := range releases {
		listing.Body = append(listing.Body, release.line...)
	}
	return listing, err
}

func (c *server) Locate(ctx context.Context, r gateway.Request) (gateway.File, error) {
	releases, err := c.admitted(ctx, r.Package)
	at := slices.IndexFunc(releases, func(other release) bool { return other.Version == r.Version })
	if at < 0 {
		return gateway.File{}, cmp.Or(err, gateway.ErrNotFound)
	}
	page, err := c.config.Get(ctx, "", func() (gateway.Page, error) {
		return c.Read(ctx, c.Sources[0].JoinPath("config.json"), "application/json")
	})
	if err != nil {
		return gateway.File{}, err
	}
	var config struct{ DL string }
	if json.Unmarshal(page.Body, &config) != nil {
		return gateway.File{}, page.Malformed()
	}
	if !strings.Contains(config.DL, "{") {
		config.DL = strings.TrimSuffix(config.DL, "/") + "/{crate}/{version}/download"
	}
	name, sum := releases[at].Name, releases[at].SHA256
	source, ok := page.Link(strings.NewReplacer("{crate}", name, "{version}", r.Version, "{sha256-checksum}", sum,
		"{prefix}", indexFolder(name), "{lowerprefix}", strings.ToLower(indexFolder(name))).Replace(config.DL))
	if !ok {
		return gateway.File{}, page.Malformed()
	}
	return gateway.File{URL: source, Algorithm: "sha256", Digest: sum}, nil
}

// Dependencies gives those of all the crate's versions, since Cargo reads them before it says which it has chosen.
func (c *server) Dependencies(ctx context.Context, name, _ string) (names []string, err error) {
	releases, err := c.admitted(ctx, name)
	for _, r := range releases {
		for _, d := range r.Dependencies {
			if d.Kind != "dev" {
				names = append(names, strings.ToLower(cmp.Or(d.Package, d.Name)))
			}
		}
	}
	return names, err
}
