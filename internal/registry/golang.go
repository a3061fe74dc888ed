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
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"
)

// Go serves the module proxy protocol for each of the user's proxies, under its number, and the checksum database.
type Go struct {
	*client
	// Env tells the go command where those are, what to check and what to keep private.
	Env []string
	// note records a failure that does not end the install.
	note  func(*Fault)
	pages memo[page]
}

// first gives the proxy that has something, asking them in turn as the go command does.
func (g *Go) first(has func(proxy index) error) (index, error) {
	result := ErrNotFound
	for _, proxy := range g.sources {
		switch err := has(proxy); {
		case errors.Is(err, ErrNotFound):
		case err == nil || !proxy.optional:
			return proxy, err
		default:
			result = err
		}
	}
	return index{}, result
}

// metadata gives one of the protocol's small files.
func (g *Go) metadata(ctx context.Context, proxy index, file string) (page, error) {
	valid := func(body []byte) bool { return !bytes.HasPrefix(bytes.TrimSpace(body), []byte("<")) }
	if strings.HasSuffix(file, ".info") || strings.HasSuffix(file, "/@latest") {
		valid = json.Valid
	}
	address := proxy.JoinPath(file)
	return g.pages.get(ctx, address.String(), func() (page, error) {
		found, err := g.listing(ctx, address, valid)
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
	_, err := g.provider(ctx, importPath)
	return err
}

// provider gives the first proxy with a module that could provide an import path.
func (g *Go) provider(ctx context.Context, importPath string) (index, error) {
	if module.MatchPrefixPatterns(g.private, importPath) {
		return index{}, refuse("GOPRIVATE or GONOPROXY keeps it from the module proxy, and Sandpit fetches nothing from version control")
	}
	return g.first(func(proxy index) error {
		var denial error
		for _, name := range modules(importPath) {
			page, err := g.metadata(ctx, proxy, name+"/@v/list")
			if err == nil && len(page.body) == 0 {
				// A module with no tagged version has an empty list.
				_, err = g.metadata(ctx, proxy, name+"/@latest")
			}
			if err == nil || !Final(err) {
				return err
			} else if !errors.Is(err, ErrNotFound) {
				// A proxy may turn down a path that is no module's.
				denial = cmp.Or(denial, err)
			}
		}
		return cmp.Or(denial, ErrNotFound)
	})
}

// Published gives the time of the oldest tagged version that it finds among the modules around an import path,
// so that a new major version is as old as its project. It stops at one from before since. With no tags it is zero.
func (g *Go) Published(ctx context.Context, importPath string, since time.Time) (time.Time, error) {
	const maxVersions = 10
	proxy, err := g.provider(ctx, importPath)
	if err != nil {
		return time.Time{}, err
	}
	var dates []time.Time
	for _, name := range modules(importPath) {
		list, err := g.metadata(ctx, proxy, name+"/@v/list")
		if err != nil && !Final(err) {
			return time.Time{}, err
		}
		versions := slices.DeleteFunc(strings.Fields(string(list.body)), func(v string) bool { return !semver.IsValid(v) })
		semver.Sort(versions)
		for _, version := range versions[:min(len(versions), maxVersions)] {
			escaped, _ := module.EscapeVersion(version)
			page, err := g.metadata(ctx, proxy, name+"/@v/"+escaped+".info")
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
	folder, file, _ := strings.Cut(r.URL.Path[1:], "/")
	if folder == "sumdb" {
		return g.serveDatabase(w, r, file)
	}
	number, err := strconv.Atoi(folder)
	if err != nil || number < 0 || number >= len(g.sources) {
		return ErrNotFound
	}
	proxy := g.sources[number]
	if strings.HasSuffix(file, ".zip") {
		err = g.relay(w, r, proxy.JoinPath(file))
	} else {
		var found page
		if found, err = g.metadata(r.Context(), proxy, file); err == nil {
			_, _ = w.Write(found.body)
		}
	}
	if fault, failed := errors.AsType[*Fault](err); failed && proxy.optional && !errors.Is(err, errCut) {
		// The go command goes on to the next proxy.
		g.note(fault)
		w.WriteHeader(http.StatusBadGateway)
		return nil
	}
	return err
}

// serveDatabase asks the first proxy that relays the checksum database, and the database itself if none does.
func (g *Go) serveDatabase(w http.ResponseWriter, r *http.Request, file string) error {
	if g.sumdbName != "" {
		proxy, err := g.first(func(proxy index) error {
			_, err := g.metadata(r.Context(), proxy, "sumdb/"+g.sumdbName+"/supported")
			return err
		})
		if err == nil {
			return g.relay(w, r, proxy.JoinPath("sumdb", g.sumdbName, file))
		} else if !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	if g.sumdb.URL == nil {
		return ErrNotFound
	}
	return g.relay(w, r, g.sumdb.JoinPath(file))
}
