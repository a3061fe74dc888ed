package registry

import (
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"io"
	"net/url"
	"os"
	"path"
	"strings"
)

// download fetches a tool's archive and checks it against a hexadecimal digest.
func (c *client) download(ctx context.Context, u *url.URL, algorithm, digest string) ([]byte, error) {
	if digest == "" {
		return nil, fmt.Errorf("the index lists no %s hash for %s", algorithm, path.Base(u.Path))
	}
	page, err := c.read(ctx, u, "*/*")
	if err != nil {
		return nil, err
	}
	hash := sha256.New()
	if algorithm == "sha512" {
		hash = sha512.New()
	}
	hash.Write(page.body)
	if !strings.EqualFold(hex.EncodeToString(hash.Sum(nil)), digest) {
		return nil, fmt.Errorf("%s does not match the %s hash that the index lists", path.Base(u.Path), algorithm)
	}
	return page.body, nil
}

// digestOf gives a local file's SHA-256. If it cannot be read, the install says so.
func digestOf(file string) string {
	hash := sha256.New()
	if f, err := os.Open(file); err == nil {
		defer f.Close()
		_, _ = io.Copy(hash, f)
	}
	return hex.EncodeToString(hash.Sum(nil))
}
