package registry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"
)

// Go serves the module proxy protocol, and the checksum database through it.
type Go struct {
	*client
	// Env holds the user's choices of what to check and what to keep private, for the go command.
	Env   []string
	pages memo[page]
}

// try asks the proxies in turn, as the go command does.
func try(proxies []index, ask func(proxy index) error) error {
	result := ErrNotFound
	for _, proxy := range proxies {
		switch err := ask(proxy); {
		case errors.Is(err, ErrNotFound):
		case err == nil || !proxy.optional || errors.Is(err, errCut):
			return err
		default:
			result = err
		}
	}
	return result
}

// metadata gives one of the protocol's small files.
func (g *Go) metadata(ctx context.Context, file string) (page, error) {
	valid := func(body []byte) bool { return !bytes.HasPrefix(bytes.TrimSpace(body), []byte("<")) }
	if strings.HasSuffix(file, ".info") || strings.HasSuffix(file, "/@latest") {
		valid = json.Valid
	}
	return g.pages.get(ctx, file, func() (found page, err error) {
		err = try(g.sources, func(proxy index) error {
			found, err = g.listing(ctx, proxy.JoinPath(file), valid)
			return err
		})
		g.pages.charge(found)
		return found, err
	})
}

// modules gives the escaped paths of the modules that could provide an import path, the longest first.
func modules(importPath string) (paths []string) {
	for name := importPath; strings.Contains(name, "/") || name == importPath && name != "."; name = path.Dir(name) {
		if escaped, err := module.EscapePath(name); err == nil {
			paths = append(paths, "/"+escaped)
		}
	}
	return paths
}

// Has gives ErrNotFound unless some module could provide an import path.
func (g *Go) Has(ctx context.Context, importPath string) error {
	if module.MatchPrefixPatterns(g.private, importPath) {
		return refuse("GOPRIVATE or GONOPROXY keeps it from the module proxy, and Sandpit fetches nothing from version control")
	}
	var fault error
	for _, name := range modules(importPath) {
		page, err := g.metadata(ctx, name+"/@v/list")
		if err == nil && len(page.body) == 0 {
			// A module with no tagged version has an empty list.
			_, err = g.metadata(ctx, name+"/@latest")
		}
		if err == nil || !Final(err) {
			return err
		} else if !errors.Is(err, ErrNotFound) {
			// A proxy may turn down a path that is no module's.
			fault = cmp.Or(fault, err)
		}
	}
	return cmp.Or(fault, ErrNotFound)
}

// Published gives the time of the oldest tagged version that it finds among the modules around an import path,
// so that a new major version is as old as its project. It stops at one from before since. With no tags it is zero.
func (g *Go) Published(ctx context.Context, importPath string, since time.Time) (time.Time, error) {
	const maxVersions = 10
	var dates []time.Time
	for _, name := range modules(importPath) {
		list, err := g.metadata(ctx, name+"/@v/list")
		if err != nil && !Final(err) {
			return time.Time{}, err
		}
		versions := slices.DeleteFunc(strings.Fields(string(list.body)), func(v string) bool { return !semver.IsValid(v) })
		semver.Sort(versions)
		for _, version := range versions[:min(len(versions), maxVersions)] {
			escaped, _ := module.EscapeVersion(version)
			page, err := g.metadata(ctx, name+"/@v/"+escaped+".info")
			if err != nil && !Final(err) {
				return time.Time{}, err
			}
			var info struct{ Time time.Time }
			if json.Unmarshal(page.body, &info) != nil {
				continue
			} else if info.Time.Before(since) {
				return info.Time, nil
			}
			dates = append(dates, info.Time)
		}
	}
	return earliest(dates), nil
}

func (g *Go) serve(w http.ResponseWriter, r *http.Request) error {
	parts := strings.SplitN(r.URL.Path, "/", 4)
	isSum := len(parts) == 4 && parts[1] == "sumdb"
	if !isSum && !strings.HasSuffix(r.URL.Path, ".zip") {
		page, err := g.metadata(r.Context(), r.URL.Path)
		if err == nil {
			_, _ = w.Write(page.body)
		}
		return err
	}
	if isSum && parts[3] == "supported" {
		return nil
	}
	err := try(g.sources, func(proxy index) error { return g.relay(w, r, proxy.JoinPath(r.URL.Path)) })
	if isSum && errors.Is(err, ErrNotFound) {
		return g.relay(w, r, g.sumdb.JoinPath(parts[3]))
	}
	return err
}
