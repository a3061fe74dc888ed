package gateway

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"
)

var algorithms = map[string]func() hash.Hash{"sha1": sha1.New, "sha256": sha256.New, "sha512": sha512.New}

// Download fetches a tool's archive and checks it against a hexadecimal digest.
func (c *Client) Download(ctx context.Context, u *url.URL, algorithm, digest string) ([]byte, error) {
	if digest == "" {
		return nil, fmt.Errorf("the index lists no %s hash for %s", algorithm, path.Base(u.Path))
	}
	var content bytes.Buffer
	err := c.Copy(ctx, &content, File{URL: u, Algorithm: algorithm, Digest: digest}, maxListing)
	return content.Bytes(), err
}

// SHA256 gives the digest of a file whose index lists none.
func (c *Client) SHA256(ctx context.Context, u *url.URL) (string, error) {
	sum := sha256.New()
	err := c.Copy(ctx, sum, File{URL: u}, 1<<40)
	return hex.EncodeToString(sum.Sum(nil)), err
}

// Copy writes a file of at most limit bytes to w, and then checks it against its digest, if it has one.
func (c *Client) Copy(ctx context.Context, w io.Writer, file File, limit int64) error {
	response, err := c.do(ctx, http.MethodGet, file.URL, http.Header{"Accept-Encoding": {"identity"}})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var sum hash.Hash
	if file.Digest != "" {
		sum = algorithms[file.Algorithm]()
		w = io.MultiWriter(w, sum)
	}
	name := path.Base(file.URL.Path)
	switch _, err := io.Copy(w, http.MaxBytesReader(nil, response.Body, limit)); {
	case errors.As(err, new(*http.MaxBytesError)):
		return Refuse("%s is larger than %d MiB", name, limit>>20)
	case errors.As(err, new(*fs.PathError)):
		// The host's disk failed, and not the index.
		return err
	case err != nil:
		return cmp.Or[error](context.Cause(ctx), &Fault{Host: Index{URL: file.URL}.Label(), Reason: Reason(err)})
	case sum != nil && !strings.EqualFold(hex.EncodeToString(sum.Sum(nil)), file.Digest):
		return fmt.Errorf("%s does not match the %s hash that the index lists", name, file.Algorithm)
	}
	return nil
}
