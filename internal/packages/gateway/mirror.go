package gateway

import (
	"context"
	"net/http"
	"net/url"
)

// A Mirror is a Server that running programs may use too. Such a program has read the user's files, so
// the Mirror never sees its request: only the package, version and file that Parse found in the path.
type Mirror interface {
	Server
	// Parse reads a path, without its first slash. It must refuse all that is not in the index's own grammar.
	Parse(path string) (r Request, ok bool)
	// Listing answers a request that has no File.
	Listing(ctx context.Context, r Request) (Listing, error)
	// Locate says where a request's File is. The settings' age rules must let it in.
	Locate(ctx context.Context, r Request) (File, error)
	// Dependencies names the packages that a version needs, or that the newest does if version is "".
	Dependencies(ctx context.Context, name, version string) ([]string, error)
}

// A Request is what a program's package manager asks of an index.
type Request struct {
	// Package is empty for what belongs to none, such as the index's own settings.
	Package string
	Version string
	// File names something that never changes, which is checked and cached.
	File string
	// Page tells a package's listings apart, where it has several.
	Page string
	// Metadata says that File only describes the version, so that it does not count as fetched.
	Metadata bool
	// Replaceable says that the index may put another File under the same name, so that the cache must go by its digest.
	Replaceable bool
	// Base is the index's address as the program has it, with a final slash. Parse leaves it empty.
	Base string
}

// A Listing is an answer that may change.
type Listing struct {
	Type string
	Body []byte
}

// A File is a download and what it must match.
type File struct {
	URL *url.URL
	// Algorithm is sha1, sha256 or sha512, and Digest is hexadecimal. Both are empty where the index lists no hash.
	Algorithm, Digest string
	// Check, if set, is given the path of the download, for a hash of another kind.
	Check func(path string) error
}

// ServeMirror is Server.Serve for a Mirror. base is its address as an installer has it.
func (c *Client) ServeMirror(w http.ResponseWriter, r *http.Request, m Mirror, base string) error {
	request, ok := m.Parse(r.URL.Path[1:])
	if request.Base = base; !ok {
		return ErrNotFound
	}
	if request.File != "" {
		file, err := m.Locate(r.Context(), request)
		if err != nil {
			return err
		}
		return c.Relay(w, r, file.URL)
	}
	listing, err := m.Listing(r.Context(), request)
	if err == nil {
		w.Header().Set("Content-Type", listing.Type)
		_, _ = w.Write(listing.Body)
	}
	return err
}
