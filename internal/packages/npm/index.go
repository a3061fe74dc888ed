package npm

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
)

const (
	// Host is the registry's name to an installer, and Address its URL.
	Host    = "npm" + gateway.Domain
	Address = "http://" + Host + "/"
)

func (Ecosystem) Routes(q packages.Query, _ packages.Options) ([]gateway.Route, error) {
	return []gateway.Route{Route(settingsOf(q), nil)}, nil
}

// Route serves the user's registries. An installer that judges the versions' dates itself gives its cutoff.
func Route(s *Settings, installersCutoff func() gateway.Cutoff) gateway.Route {
	return gateway.Route{Kind: Kind.Name, Host: Host, Settings: &s.Settings, New: func(c *gateway.Client) gateway.Server {
		return &Server{Client: c, Settings: s, installersCutoff: installersCutoff}
	}}
}

// A Server serves package metadata and tarballs from the user's npm registries.
type Server struct {
	*gateway.Client
	*Settings
	installersCutoff func() gateway.Cutoff
	packages         gateway.Memo[*Package]
	times            gateway.Memo[map[string]any]
}

// A Package is an npm package's metadata, with its tarballs' addresses turned to the gateway.
type Package struct {
	Name     string                                `json:"name"`
	Tags     map[string]string                     `json:"dist-tags"`
	Versions map[string]map[string]json.RawMessage `json:"versions"`
	Time     map[string]any                        `json:"time,omitempty"`
	Modified any                                   `json:"modified,omitempty"`

	tarballs map[string]tarball
}

type tarball struct {
	URL       string `json:"tarball"`
	Integrity string `json:"integrity,omitempty"`
	SHA1      string `json:"shasum,omitempty"`

	source *url.URL
}

func (n *Server) Serve(w http.ResponseWriter, r *http.Request) error {
	name, file, isFile := strings.Cut(r.URL.Path[1:], "/-/")
	p, err := n.Package(r.Context(), name)
	if err != nil {
		return err
	}
	if !isFile {
		w.Header().Set("Content-Type", "application/json")
		return gateway.Reply(w, n.Admitted(name, p))
	}
	// A package's own shrinkwrap file uses the public registry's form, NAME-VERSION.tgz.
	version := strings.TrimSuffix(file, ".tgz")
	t, ok := p.tarballs[version]
	if !ok {
		t, ok = p.tarballs[strings.TrimPrefix(version, name[strings.Index(name, "/")+1:]+"-")]
	}
	if !ok {
		return gateway.ErrNotFound
	}
	return n.Relay(w, r, t.source)
}

// Has gives ErrNotFound unless the package exists.
func (n *Server) Has(ctx context.Context, name string) error {
	_, err := n.abbreviated(ctx, name)
	return err
}

// abbreviated gives the short form of the metadata, which from most registries has only the date of the last change.
func (n *Server) abbreviated(ctx context.Context, name string) (*Package, error) {
	return n.packages.Get(ctx, name, func() (*Package, error) {
		source := n.registryOf(name)
		if source.Broken != nil {
			return nil, source.Broken
		} else if reason := n.WhyBarred(name); reason != "" {
			return nil, gateway.Refuse("%s cannot come from a registry: %s", name, reason)
		}
		const accept = "application/vnd.npm.install-v1+json, application/json;q=0.8"
		page, err := n.Read(ctx, source.JoinPath(url.PathEscape(name)), accept)
		if err != nil {
			return nil, err
		}
		n.packages.Charge(page)
		p := &Package{tarballs: map[string]tarball{}}
		if json.Unmarshal(page.Body, p) != nil || p.Name == "" {
			return nil, page.Malformed()
		}
		for version, fields := range p.Versions {
			var t tarball
			ok := json.Unmarshal(fields["dist"], &t) == nil
			if ok {
				t.source, ok = page.Link(t.URL)
			}
			if !ok {
				delete(p.Versions, version)
				continue
			}
			t.source = n.rehost(t.source, source)
			t.URL = Address + name + "/-/" + version + ".tgz"
			p.tarballs[version] = t
			fields["dist"], _ = json.Marshal(t)
		}
		if len(p.Versions) == 0 {
			return nil, gateway.ErrNotFound
		}
		return p, nil
	})
}

// rehost applies replace-registry-host. A mirror may list the public registry's addresses, which npm takes to mean its own.
func (n *Server) rehost(file *url.URL, source gateway.Index) *url.URL {
	from := &url.URL{Host: n.replacedHost}
	if n.replacedHost == "" || n.replacedHost == "npmjs" {
		from.Host = "registry.npmjs.org"
	} else if u, err := url.Parse(n.replacedHost); err == nil && u.Host != "" {
		from = u
	}
	rest, within := strings.CutPrefix(file.EscapedPath(), strings.TrimSuffix(from.EscapedPath(), "/")+"/")
	if !within || n.replacedHost != "always" && file.Hostname() != from.Hostname() {
		return file
	}
	// The address may have the registry's own folder in it already.
	moved := source.JoinPath(strings.TrimPrefix("/"+rest, strings.TrimSuffix(source.EscapedPath(), "/")+"/"))
	moved.RawQuery = file.RawQuery
	return moved
}

// Tarball gives a version's tarball, once it matches the SHA-512 that the registry lists.
func (n *Server) Tarball(ctx context.Context, p *Package, version string) ([]byte, error) {
	t, ok := p.tarballs[version]
	if !ok {
		return nil, gateway.ErrNotFound
	}
	file := t.file()
	return n.Download(ctx, file.URL, file.Algorithm, file.Digest)
}
