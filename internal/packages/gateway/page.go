package gateway

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// maxListing bounds one package's metadata. The largest on public indexes are near 100 MB.
const maxListing = 256 << 20

// A Page is a whole response.
type Page struct {
	Body []byte
	// URL is where it came from after redirects, the base of its relative links.
	URL  *url.URL
	JSON bool
}

// Read gives a page, ErrNotFound, a *Fault or ctx's error.
func (c *Client) Read(ctx context.Context, u *url.URL, accept string) (Page, error) {
	response, err := c.do(ctx, http.MethodGet, u, http.Header{"Accept": {accept}})
	if err != nil {
		return Page{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxListing))
	if err != nil && ctx.Err() != nil {
		return Page{}, context.Cause(ctx)
	} else if err != nil {
		return Page{}, &Fault{Host: u.Host, Reason: Reason(err)}
	}
	return Page{body, response.Request.URL, strings.Contains(response.Header.Get("Content-Type"), "json")}, nil
}

// ReadListing is Read for a page that is Malformed unless it is valid.
func (c *Client) ReadListing(ctx context.Context, u *url.URL, valid func([]byte) bool) (Page, error) {
	page, err := c.Read(ctx, u, "*/*")
	if err == nil && !valid(page.Body) {
		err = page.Malformed()
	}
	return page, err
}

// Link resolves a link on the page. Only a local index may name local files.
func (p Page) Link(href string) (*url.URL, bool) {
	u, err := p.URL.Parse(href)
	return u, err == nil && (u.Scheme == "https" || u.Scheme == "http" || u.Scheme == "file" && p.URL.Scheme == "file")
}

// Malformed is the fault of a page that is not what was asked for.
func (p Page) Malformed() error {
	return &Fault{Host: p.URL.Host, Reason: "its answer is not a package listing"}
}
