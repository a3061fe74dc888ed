package gateway

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// Modified gives a file's Last-Modified, which is zero if the index sends none, or else an error as Read does.
func (c *Client) Modified(ctx context.Context, u *url.URL) (time.Time, error) {
	response, err := c.do(ctx, http.MethodHead, u, http.Header{})
	if err != nil {
		return time.Time{}, err
	}
	response.Body.Close()
	date, _ := http.ParseTime(response.Header.Get("Last-Modified"))
	return date, nil
}
