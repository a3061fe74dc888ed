package gateway

import (
	"context"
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
