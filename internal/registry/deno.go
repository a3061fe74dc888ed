package registry

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Deno serves JSR, and modules from the hosts that URL imports may name.
type Deno struct{ *client }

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

// Has says whether the package exists on JSR.
func (d *Deno) Has(ctx context.Context, name string) (bool, error) {
	_, err := d.read(ctx, d.sources[0].JoinPath(name, "meta.json"), "application/json")
	return exists(err)
}

func (d *Deno) serve(w http.ResponseWriter, r *http.Request) error {
	return d.relay(w, r, d.sources[0].JoinPath(r.URL.EscapedPath()))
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
