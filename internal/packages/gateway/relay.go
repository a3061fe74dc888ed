package gateway

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
)

// Relay answers an installer's request with the file at u.
func (c *Client) Relay(w http.ResponseWriter, r *http.Request, u *url.URL) error {
	header := http.Header{"Accept-Encoding": {"identity"}}
	for _, name := range []string{"Range", "Accept"} {
		if values := r.Header[name]; values != nil {
			header[name] = values
		}
	}
	response, err := c.do(r.Context(), r.Method, u, header)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	for _, name := range []string{"Content-Type", "Content-Length", "Content-Encoding", "Content-Range", "Accept-Ranges"} {
		if values := response.Header[name]; values != nil {
			w.Header()[name] = values
		}
	}
	return Forward(w, response)
}

// RelayListing is Relay for metadata. An installer would blame the package for a page that is something else.
func (c *Client) RelayListing(w http.ResponseWriter, r *http.Request, u *url.URL, valid func([]byte) bool) error {
	page, err := c.ReadListing(r.Context(), u, valid)
	if err == nil {
		if page.JSON {
			w.Header().Set("Content-Type", "application/json")
		}
		_, _ = w.Write(page.Body)
	}
	return err
}

// ErrCut is a response that broke off after it had begun.
var ErrCut = errors.New("a download broke off")

// Forward sends a response's status and body.
func Forward(w http.ResponseWriter, response *http.Response) error {
	w.WriteHeader(response.StatusCode)
	if _, err := io.Copy(w, response.Body); err != nil {
		return errors.Join(ErrCut, &Fault{Host: response.Request.URL.Host, Reason: ErrCut.Error()})
	}
	return nil
}

// Reply sends JSON. An installer that has hung up is no fault of the index.
func Reply(w http.ResponseWriter, value any) error {
	data, err := json.Marshal(value)
	if err == nil {
		_, _ = w.Write(data)
	}
	return err
}
