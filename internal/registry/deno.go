package registry

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Deno serves JSR, and modules from the hosts that URL imports may name.
type Deno struct {
	*client
	packages memo[time.Time]
}

// TrustedHosts are those that Deno itself allows imports from.
func TrustedHosts() []string {
	return []string{"deno.land:443", "jsr.io:443", "esm.sh:443", "raw.esm.sh:443", "cdn.jsdelivr.net:443", "raw.githubusercontent.com:443", "gist.githubusercontent.com:443"}
}

// Listed says whether hosts, each HOST[:PORT] or *.DOMAIN[:PORT], include u's.
// Without a port, an entry means that of HTTPS.
func Listed(hosts []string, u *url.URL) bool {
	port := u.Port()
	if port == "" {
		port = map[string]string{"https": "443", "http": "80"}[u.Scheme]
	}
	address := strings.ToLower(net.JoinHostPort(u.Hostname(), port))
	return slices.ContainsFunc(hosts, func(entry string) bool {
		if _, _, err := net.SplitHostPort(entry); err != nil {
			entry += ":443"
		}
		entry = strings.ToLower(entry)
		return entry == address || strings.HasPrefix(entry, "*.") && strings.HasSuffix(address, entry[1:])
	})
}

// Has gives ErrNotFound unless the package exists on JSR.
func (d *Deno) Has(ctx context.Context, name string) error {
	_, err := d.Published(ctx, name, time.Time{})
	return err
}

// Published gives when the package first came out, or zero if JSR does not say.
func (d *Deno) Published(ctx context.Context, name string, _ time.Time) (time.Time, error) {
	return d.packages.get(ctx, name, func() (time.Time, error) {
		page, err := d.read(ctx, d.sources[0].JoinPath(name, "meta.json"), "application/json")
		if err != nil {
			return time.Time{}, err
		}
		var listing struct {
			Versions map[string]struct{ CreatedAt any }
		}
		if json.Unmarshal(page.body, &listing) != nil {
			return time.Time{}, page.malformed()
		}
		var dates []time.Time
		for _, version := range listing.Versions {
			dates = append(dates, dateOf(version.CreatedAt))
		}
		return earliest(dates), nil
	})
}

func (d *Deno) serve(w http.ResponseWriter, r *http.Request) error {
	u := d.sources[0].JoinPath(r.URL.EscapedPath())
	// The package's listing, and each version's. Modules lie deeper.
	if strings.HasSuffix(r.URL.Path, "meta.json") && strings.Count(r.URL.Path, "/") == 3 {
		return d.relayListing(w, r, u, json.Valid)
	}
	return d.relay(w, r, u)
}

// serveModule fetches a URL import. Deno follows redirects itself, since it
// names a module by its last address, so each hop is checked like the first.
func (d *Deno) serveModule(w http.ResponseWriter, r *http.Request) error {
	request := (&http.Request{Method: http.MethodGet, URL: r.URL, Header: http.Header{}}).WithContext(r.Context())
	// Hosts such as esm.sh choose a build by the client's name.
	request.Header["Accept"], request.Header["User-Agent"] = r.Header["Accept"], r.Header["User-Agent"]
	response, err := d.RoundTrip(request)
	if err != nil {
		return errors.Join(r.Context().Err(), &Fault{Host: r.URL.Host, Reason: reason(err)})
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return ErrNotFound
	} else if response.StatusCode >= 400 {
		return &Fault{Host: r.URL.Host, Status: response.StatusCode}
	}
	for _, name := range []string{"Content-Type", "Location"} {
		w.Header()[name] = response.Header[name]
	}
	return forward(w, response)
}
