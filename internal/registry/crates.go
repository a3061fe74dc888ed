package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"path"
	"strings"
	"time"
)

// Crates serves Cargo's sparse protocol from the registry that stands for crates.io.
type Crates struct {
	*client
	config, entries memo[page]
}

// prefix is the folder of a crate's index file.
func prefix(name string) string {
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

func (c *Crates) entry(ctx context.Context, name string) (page, error) {
	name = strings.ToLower(name)
	if reason := c.whyBarred(name); reason != "" {
		return page{}, refuse("%s cannot come from a registry: %s", name, reason)
	}
	return c.entries.get(ctx, name, func() (page, error) {
		listing, err := c.listing(ctx, c.sources[0].JoinPath(prefix(name), name), isJSONLines)
		c.entries.charge(listing)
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
func (c *Crates) Has(ctx context.Context, name string) error {
	_, err := c.entry(ctx, name)
	return err
}

// Published gives no date, since no crate is inferred.
func (*Crates) Published(context.Context, string, time.Time) (time.Time, error) {
	return time.Time{}, nil
}

func (c *Crates) serve(w http.ResponseWriter, r *http.Request) error {
	if r.URL.Path == "/config.json" {
		return reply(w, map[string]string{"dl": CratesAddress + "download/{crate}/{version}/{sha256-checksum}"})
	}
	parts := strings.Split(r.URL.Path, "/")
	if len(parts) != 5 || parts[1] != "download" {
		page, err := c.entry(r.Context(), path.Base(r.URL.Path))
		if err == nil {
			_, _ = w.Write(page.body)
		}
		return err
	}
	page, err := c.config.get(r.Context(), "", func() (page, error) {
		return c.read(r.Context(), c.sources[0].JoinPath("config.json"), "application/json")
	})
	if err != nil {
		return err
	}
	var config struct{ DL string }
	if json.Unmarshal(page.body, &config) != nil {
		return page.malformed()
	}
	if !strings.Contains(config.DL, "{") {
		config.DL = strings.TrimSuffix(config.DL, "/") + "/{crate}/{version}/download"
	}
	source, ok := page.link(strings.NewReplacer("{crate}", parts[2], "{version}", parts[3], "{sha256-checksum}", parts[4],
		"{prefix}", prefix(parts[2]), "{lowerprefix}", strings.ToLower(prefix(parts[2]))).Replace(config.DL))
	if !ok {
		return page.malformed()
	}
	return c.relay(w, r, source)
}
