package registry

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/mod/semver"
)

// NPM serves package metadata and tarballs from the user's npm registries.
type NPM struct {
	*client
	// dated says that the installer is Deno, which judges the versions' dates itself.
	dated    bool
	packages memo[*Package]
	times    memo[map[string]any]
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

// Package gives a package's metadata, before any cutoff applies. One with no versions is ErrNotFound.
// Where a cutoff needs them, it has for each version a time by which that had come out.
func (n *NPM) Package(ctx context.Context, name string) (*Package, error) {
	p, err := n.abbreviated(ctx, name)
	limit := strictest(n.ages, name, index{})
	if n.dated {
		limit = n.denoCutoff()
	}
	if err != nil || limit.off() || len(p.Time) > 0 {
		return p, err
	}
	dated := *p
	if !limit.admits(dateOf(p.Modified)) {
		dated.Time, err = n.fullTimes(ctx, name)
		return &dated, err
	}
	dated.Time = map[string]any{}
	for version := range p.Versions {
		dated.Time[version] = p.Modified
	}
	return &dated, nil
}

// registryOf gives the registry that a package comes from.
func (s *settings) registryOf(name string) index {
	scope, _, _ := strings.Cut(name, "/")
	if source, ok := s.scopes[scope]; ok {
		return source
	}
	return s.sources[0]
}

// abbreviated gives the short form of the metadata, which from most registries has only the date of the last change.
func (n *NPM) abbreviated(ctx context.Context, name string) (*Package, error) {
	return n.packages.get(ctx, name, func() (*Package, error) {
		source := n.registryOf(name)
		if source.broken != nil {
			return nil, source.broken
		} else if reason := n.whyBarred(name); reason != "" {
			return nil, refuse("%s cannot come from a registry: %s", name, reason)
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
			t.source = n.rehost(t.source, source)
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

// fullTimes takes the versions' dates from the full metadata, which can be many times as large.
func (n *NPM) fullTimes(ctx context.Context, name string) (map[string]any, error) {
	return n.times.get(ctx, name, func() (map[string]any, error) {
		page, err := n.read(ctx, n.registryOf(name).JoinPath(url.PathEscape(name)), "application/json")
		if err != nil {
			return nil, err
		}
		var full struct{ Time map[string]any }
		if json.Unmarshal(page.body, &full) != nil {
			return nil, page.malformed()
		}
		return full.Time, nil
	})
}

// rehost applies replace-registry-host. A mirror may list the public registry's addresses, which npm takes to mean its own.
func (n *NPM) rehost(file *url.URL, source index) *url.URL {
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

// Has gives ErrNotFound unless the package exists.
func (n *NPM) Has(ctx context.Context, name string) error {
	_, err := n.abbreviated(ctx, name)
	return err
}

// Published gives a time by which the package had come out, or zero if its registry does not say.
// It is the first publication's, unless both are before since.
func (n *NPM) Published(ctx context.Context, name string, since time.Time) (time.Time, error) {
	p, err := n.abbreviated(ctx, name)
	if err != nil {
		return time.Time{}, err
	}
	times := p.Time
	if modified := dateOf(p.Modified); !modified.IsZero() && modified.Before(since) {
		return modified, nil
	} else if len(times) == 0 {
		if times, err = n.fullTimes(ctx, name); err != nil {
			return time.Time{}, err
		}
	}
	var dates []time.Time
	for key, value := range times {
		if date := dateOf(value); key != "modified" && !date.IsZero() {
			dates = append(dates, date)
		}
	}
	return earliest(dates), nil
}

func dateOf(value any) time.Time {
	text, _ := value.(string)
	return parseTime(text, time.UTC)
}

// Admitted gives the package with only the versions that the settings let in.
func (n *NPM) Admitted(name string, whole *Package) *Package {
	p, limit := *whole, strictest(n.ages, name, index{})
	p.Versions, p.Tags = maps.Clone(p.Versions), map[string]string{}
	for version := range p.Versions {
		if published := dateOf(p.Time[version]); !limit.admits(published) {
			delete(p.Versions, version)
			n.withheld.Store(name, limit.explain(name, published.IsZero()))
		}
	}
	for tag, version := range whole.Tags {
		if p.Versions[version] == nil && whole.Versions[version] != nil {
			version = p.newestUpTo(version)
		}
		if version != "" {
			p.Tags[tag] = version
		}
	}
	if version := p.Tags[n.tag]; version != "" {
		p.Tags["latest"] = version
	}
	return &p
}

// newestUpTo gives what npm makes of a tag whose own version is too new.
func (p *Package) newestUpTo(tagged string) (newest string) {
	for version := range p.Versions {
		fits := semver.Compare("v"+version, "v"+tagged) <= 0
		stable := semver.Prerelease("v"+version) == "" || semver.Prerelease("v"+tagged) != ""
		if fits && stable && semver.Compare("v"+version, "v"+newest) > 0 {
			newest = version
		}
	}
	return newest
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
		return reply(w, n.Admitted(name, p))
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
