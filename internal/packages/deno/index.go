package deno

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
	"github.com/sandpit/sandpit/internal/packages/npm"
)

const (
	jsrHost    = "jsr" + gateway.Domain
	jsrAddress = "http://" + jsrHost + "/"
)

func (Ecosystem) Routes(q packages.Query, options packages.Options) ([]gateway.Route, error) {
	s := settingsOf(q)
	strict := gateway.ForUndated(s.Ages)
	newJSR := func(c *gateway.Client) gateway.Server {
		return &jsrServer{Client: c, index: s.jsr.Sources[0], strict: strict}
	}
	newURL := func(c *gateway.Client) gateway.Server { return urlServer{c, strict} }
	return []gateway.Route{
		npm.Route(&s.Settings, s.cutoff),
		{Kind: jsrKind.Name, Host: jsrHost, Settings: &s.jsr, New: newJSR},
		{Kind: urlKind.Name, RealHosts: importHosts(options), Settings: &s.jsr, New: newURL},
	}, nil
}

// A jsrServer serves JSR.
type jsrServer struct {
	*gateway.Client
	index    gateway.Index
	packages gateway.Memo[time.Time]
	// strict is a cutoff that versions with no date must not pass. Deno applies cutoffs itself, but lets those in.
	strict gateway.Cutoff
}

// Has gives ErrNotFound unless the package exists on JSR.
func (d *jsrServer) Has(ctx context.Context, name string) error {
	_, err := d.Published(ctx, name, time.Time{})
	return err
}

// Published gives when the package first came out, or zero if JSR does not say.
func (d *jsrServer) Published(ctx context.Context, name string, _ time.Time) (time.Time, error) {
	return d.packages.Get(ctx, name, func() (time.Time, error) {
		page, err := d.Read(ctx, d.index.JoinPath(name, "meta.json"), "application/json")
		if err != nil {
			return time.Time{}, err
		}
		var listing struct {
			Versions map[string]struct{ CreatedAt any }
		}
		if json.Unmarshal(page.Body, &listing) != nil {
			return time.Time{}, page.Malformed()
		}
		var dates []time.Time
		for _, version := range listing.Versions {
			dates = append(dates, gateway.DateOf(version.CreatedAt))
		}
		return gateway.Earliest(dates), nil
	})
}

func (d *jsrServer) Serve(w http.ResponseWriter, r *http.Request) error {
	u := d.index.JoinPath(r.URL.EscapedPath())
	if name, ok := strings.CutSuffix(r.URL.Path[1:], "/meta.json"); ok && !d.strict.Off() && strings.Count(name, "/") == 1 {
		if first, err := d.Published(r.Context(), name, time.Time{}); err != nil {
			return err
		} else if first.IsZero() {
			return gateway.Refusal(d.strict.Explain("jsr:"+name, true))
		}
	}
	// The package's listing, and each version's. Modules lie deeper.
	if strings.HasSuffix(r.URL.Path, "meta.json") && strings.Count(r.URL.Path, "/") == 3 {
		return d.RelayListing(w, r, u, json.Valid)
	}
	return d.Relay(w, r, u)
}

// A urlServer serves modules from the hosts that URL imports may name.
type urlServer struct {
	*gateway.Client
	// strict is as in jsrServer.
	strict gateway.Cutoff
}

// Has leaves it to Deno to find that a module does not exist.
func (urlServer) Has(context.Context, string) error { return nil }

// Published gives no date.
func (urlServer) Published(context.Context, string, time.Time) (time.Time, error) {
	return time.Time{}, nil
}

// Serve fetches a URL import. Deno follows redirects itself, since it
// names a module by its last address, so each hop is checked like the first.
func (d urlServer) Serve(w http.ResponseWriter, r *http.Request) error {
	if !d.strict.Off() {
		return gateway.Refuse("a module that is imported by URL has no date, which the setting %s needs", d.strict.Setting)
	}
	request := (&http.Request{Method: http.MethodGet, URL: r.URL, Header: http.Header{}}).WithContext(r.Context())
	// Hosts such as esm.sh choose a build by the client's name.
	request.Header["Accept"], request.Header["User-Agent"] = r.Header["Accept"], r.Header["User-Agent"]
	response, err := d.RoundTrip(request)
	if err != nil {
		return errors.Join(r.Context().Err(), &gateway.Fault{Host: r.URL.Host, Reason: gateway.Reason(err)})
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return gateway.ErrNotFound
	} else if response.StatusCode >= 400 {
		return &gateway.Fault{Host: r.URL.Host, Status: response.StatusCode}
	}
	for _, name := range []string{"Content-Type", "Location"} {
		w.Header()[name] = response.Header[name]
	}
	return gateway.Forward(w, response)
}
