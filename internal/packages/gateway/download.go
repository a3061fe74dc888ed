package gateway

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
)

// Download fetches a tool's archive and checks it against a hexadecimal digest.
func (c *Client) Download(ctx context.Context, u *url.URL, algorithm, digest string) ([]byte, error) {
	if digest == "" {
		return nil, fmt.Errorf("the index lists no %s hash for %s", algorithm, path.Base(u.Path))
	}
	page, err := c.Read(ctx, u, "*/*")
	if err != nil {
		return nil, err
	}
	hash := sha256.New()
	if algorithm == "sha512" {
		hash = sha512.New()
	}
	hash.Write(page.Body)
	if !strings.EqualFold(hex.EncodeToString(hash.Sum(nil)), digest) {
		return nil, fmt.Errorf("%s does not match the %s hash that the index lists", path.Base(u.Path), algorithm)
	}
	return page.Body, nil
}

// SHA256 gives the digest of a file whose index lists none.
func (c *Client) SHA256(ctx context.Context, u *url.URL) (string, error) {
	response, err := c.do(ctx, http.MethodGet, u, http.Header{"Accept-Encoding": {"identity"}})
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, response.Body); err != nil {
		return "", cmp.Or[error](context.Cause(ctx), &Fault{Host: Index{URL: u}.Label(), Reason: Reason(err)})
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}
