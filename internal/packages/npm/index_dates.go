package npm

import (
	"context"
	"encoding/json"
	"maps"
	"net/url"
	"time"

	"golang.org/x/mod/semver"

	"github.com/sandpit/sandpit/internal/packages/gateway"
)

// Package gives a package's metadata, before any cutoff applies. One with no versions is ErrNotFound.
// Where a cutoff needs them, it has for each version a time by which that had come out.
func (n *Server) Package(ctx context.Context, name string) (*Package, error) {
	p, err := n.abbreviated(ctx, name)
	limit := gateway.Strictest(n.Ages, name, gateway.Index{})
	if n.installersCutoff != nil {
		limit = n.installersCutoff()
	}
	if err != nil || limit.Off() || len(p.Time) > 0 {
		return p, err
	}
	dated := *p
	if !limit.Admits(gateway.DateOf(p.Modified)) {
		dated.Time, err = n.fullTimes(ctx, name)
		return &dated, err
	}
	dated.Time = map[string]any{}
	for version := range p.Versions {
		dated.Time[version] = p.Modified
	}
	return &dated, nil
}

// fullTimes takes the versions' dates from the full metadata, which can be many times as large.
func (n *Server) fullTimes(ctx context.Context, name string) (map[string]any, error) {
	return n.times.Get(ctx, name, func() (map[string]any, error) {
		page, err := n.Read(ctx, n.registryOf(name).JoinPath(url.PathEscape(name)), "application/json")
		if err != nil {
			return nil, err
		}
		var full struct{ Time map[string]any }
		if json.Unmarshal(page.Body, &full) != nil {
			return nil, page.Malformed()
		}
		return full.Time, nil
	})
}

// Published gives a time by which the package had come out, or zero if its registry does not say.
// It is the first publication's, unless both are before since.
func (n *Server) Published(ctx context.Context, name string, since time.Time) (time.Time, error) {
	p, err := n.abbreviated(ctx, name)
	if err != nil {
		return time.Time{}, err
	}
	times := p.Time
	if modified := gateway.DateOf(p.Modified); !modified.IsZero() && modified.Before(since) {
		return modified, nil
	} else if len(times) == 0 {
		if times, err = n.fullTimes(ctx, name); err != nil {
			return time.Time{}, err
		}
	}
	var dates []time.Time
	for key, value := range times {
		if date := gateway.DateOf(value); key != "modified" && !date.IsZero() {
			dates = append(dates, date)
		}
	}
	return gateway.Earliest(dates), nil
}

// Admitted gives the package with only the versions that the settings let in.
func (n *Server) Admitted(name string, whole *Package) *Package {
	p, limit := *whole, gateway.Strictest(n.Ages, name, gateway.Index{})
	p.Versions, p.Tags = maps.Clone(p.Versions), map[string]string{}
	for version := range p.Versions {
		if published := gateway.DateOf(p.Time[version]); !limit.Admits(published) {
			delete(p.Versions, version)
			n.Withhold(name, limit.Explain(name, published.IsZero()))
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
