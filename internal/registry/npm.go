package registry

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
)

// NPM serves package metadata and tarballs from the user's npm registries.
type NPM struct {
	*client
	packages memo[*Package]
}

// A Package is an npm package's metadata, with its tarballs' addresses turned to the gateway.
type Package struct {
	Name     string                                `json:"name"`
	Tags     map[string]string                     `json:"dist-tags"`
	Versions map[string]map[string]json.RawMessage `json:"versions"`
	Time     json.RawMessage                       `json:"time,omitempty"`

	tarballs map[string]tarball
}

type tarball struct {
	URL       string `json:"tarball"`
	Integrity string `json:"integrity,omitempty"`
	SHA1      string `json:"shasum,omitempty"`

	source *url.URL
}

// Package gives a package's metadata. One with no versions is ErrNotFound.
func (n *NPM) Package(ctx context.Context, name string) (*Package, error) {
	return n.packages.get(ctx, name, func() (*Package, error) {
		source := n.sources[0]
		if scope, _, _ := strings.Cut(name, "/"); n.scopes[scope] != nil {
			source = n.scopes[scope]
		}
		page, err := n.read(ctx, source.JoinPath(url.PathEscape(name)), "application/vnd.npm.install-v1+json, application/json;q=0.8")
		if err != nil {
			return nil, err
		}
		n.packages.charge(page)
		p := &Package{tarballs: map[string]tarball{}}
		if json.Unmarshal(page.body, p) != nil || p.Name == "" {
			return nil, page.malformed()
		}
		for version, fields := range p.Versions {
			var t tarball
			ok := json.Unmarshal(fields["dist"], &t) == nil
			if ok {
				t.source, ok = page.link(t.URL)
			}
			if !ok {
				delete(p.Versions, version)
				continue
			}
			t.URL = NPMAddress + name + "/-/" + version + ".tgz"
			p.tarballs[version] = t
			fields["dist"], _ = json.Marshal(t)
		}
		if len(p.Versions) == 0 {
			return nil, ErrNotFound
		}
		return p, nil
	})
}

// Has says whether the package exists.
func (n *NPM) Has(ctx context.Context, name string) (bool, error) {
	_, err := n.Package(ctx, name)
	return exists(err)
}

// Download gives a version's tarball, once it matches the SHA-512 that the registry lists.
func (n *NPM) Download(ctx context.Context, p *Package, version string) ([]byte, error) {
	t, ok := p.tarballs[version]
	if !ok {
		return nil, ErrNotFound
	}
	digest, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(t.Integrity, "sha512-"))
	return n.download(ctx, t.source, "sha512", hex.EncodeToString(digest))
}

func (n *NPM) serve(w http.ResponseWriter, r *http.Request) error {
	name, file, isFile := strings.Cut(r.URL.Path[1:], "/-/")
	p, err := n.Package(r.Context(), name)
	if err != nil {
		return err
	}
	if !isFile {
		w.Header().Set("Content-Type", "application/json")
		return reply(w, p)
	}
	// A package's own shrinkwrap file uses the public registry's form, NAME-VERSION.tgz.
	version := strings.TrimSuffix(file, ".tgz")
	t, ok := p.tarballs[version]
	if !ok {
		t, ok = p.tarballs[strings.TrimPrefix(version, name[strings.Index(name, "/")+1:]+"-")]
	}
	if !ok {
		return ErrNotFound
	}
	return n.relay(w, r, t.source)
}
