package gomod

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
)

const (
	gatewayHost    = "go" + gateway.Domain
	gatewayAddress = "http://" + gatewayHost + "/"
)

func (Ecosystem) Routes(q packages.Query, _ packages.Options) ([]gateway.Route, error) {
	s := settingsOf(q)
	newServer := func(c *gateway.Client) gateway.Server { return &server{Client: c, settings: s} }
	return []gateway.Route{{Kind: Kind.Name, Host: gatewayHost, Settings: &s.Settings, New: newServer}}, nil
}

// A server serves the module proxy protocol for each of the user's proxies, under its number, and the checksum database.
type server struct {
	*gateway.Client
	*settings
	pages gateway.Memo[gateway.Page]
}

// first gives the proxy that has something, asking them in turn as the go command does.
func (g *server) first(has func(proxy gateway.Index) error) (gateway.Index, error) {
	result := gateway.ErrNotFound
	for _, proxy := range g.Sources {
		switch err := has(proxy); {
		case errors.Is(err, gateway.ErrNotFound):
		case err == nil || !proxy.Optional:
			return proxy, err
		default:
			result = err
		}
	}
	return gateway.Index{}, result
}

// metadata gives one of the protocol's small files.
func (g *server) metadata(ctx context.Context, proxy gateway.Index, file string) (gateway.Page, error) {
	valid := func(body []byte) bool { return !bytes.HasPrefix(bytes.TrimSpace(body), []byte("<")) }
	if strings.HasSuffix(file, ".info") || strings.HasSuffix(file, "/@latest") {
		valid = json.Valid
	}
	address := proxy.JoinPath(file)
	return g.pages.Get(ctx, address.String(), func() (gateway.Page, error) {
		found, err := g.ReadListing(ctx, address, valid)
		g.pages.Charge(found)
		return found, err
	})
}

// candidateModules gives the escaped paths of the modules that could provide an import path, the longest first.
func candidateModules(importPath string) (paths []string) {
	for name := importPath; strings.Contains(name, "/") || name == importPath && name != "."; name = path.Dir(name) {
		if escaped, err := module.EscapePath(name); err == nil {
			paths = append(paths, "/"+escaped)
		}
	}
	return paths
}

// Has gives ErrNotFound unless some module could provide an import path.
func (g *server) Has(ctx context.Context, importPath string) error {
	_, err := g.provider(ctx, importPath)
	return err
}

// provider gives the first proxy with a module that could provide an import path.
func (g *server) provider(ctx context.Context, importPath string) (gateway.Index, error) {
	if module.MatchPrefixPatterns(g.private, importPath) {
		return gateway.Index{}, gateway.Refuse("GOPRIVATE or GONOPROXY keeps it from the module proxy, " +
			"and Sandpit fetches nothing from version control")
	}
	return g.first(func(proxy gateway.Index) error {
		var denial error
		for _, name := range candidateModules(importPath) {
			page, err := g.metadata(ctx, proxy, name+"/@v/list")
			if err == nil && len(page.Body) == 0 {
				// A module with no tagged version has an empty list.
				_, err = g.metadata(ctx, proxy, name+"/@latest")
			}
			if err == nil || !gateway.IsFinal(err) {
				return err
			} else if !errors.Is(err, gateway.ErrNotFound) {
				// A proxy may turn down a path that is no module's.
				denial = cmp.Or(denial, err)
			}
		}
		return cmp.Or(denial, gateway.ErrNotFound)
	})
}

// Published gives the time of the oldest tagged version that it finds among the modules around an import path,
// so that a new major version is as old as its project. It stops at one from before since. With no tags it is zero.
func (g *server) Published(ctx context.Context, importPath string, since time.Time) (time.Time, error) {
	const maxVersions = 10
	proxy, err := g.provider(ctx, importPath)
	if err != nil {
		return time.Time{}, err
	}
	var dates []time.Time
	for _, name := range candidateModules(importPath) {
		list, err := g.metadata(ctx, proxy, name+"/@v/list")
		if err != nil && !gateway.IsFinal(err) {
			return time.Time{}, err
		}
		versions := slices.DeleteFunc(strings.Fields(string(list.Body)), func(v string) bool { return !semver.IsValid(v) })
		semver.Sort(versions)
		for _, version := range versions[:min(len(versions), maxVersions)] {
			escaped, _ := module.EscapeVersion(version)
			page, err := g.metadata(ctx, proxy, name+"/@v/"+escaped+".info")
			if err != nil && !gateway.IsFinal(err) {
				return time.Time{}, err
			}
			var info struct{ Time time.Time }
			if json.Unmarshal(page.Body, &info) != nil {
				continue
			} else if info.Time.Before(since) {
				return info.Time, nil
			}
			dates = append(dates, info.Time)
		}
	}
	return gateway.Earliest(dates), nil
}

func (g *server) Serve(w http.ResponseWriter, r *http.Request) error {
	folder, file, _ := strings.Cut(r.URL.Path[1:], "/")
	if folder == "sumdb" {
		database, err := g.database(r.Context(), file)
		if err != nil {
			return err
		}
		return g.Relay(w, r, database)
	}
	number, err := strconv.Atoi(folder)
	request, ok := parseModulePath(file)
	if err != nil || number < 0 || number >= len(g.Sources) || !ok {
		return gateway.ErrNotFound
	}
	proxy := g.Sources[number]
	if request.File == zipFile {
		if err = g.admit(r.Context(), proxy, request); err == nil {
			err = g.Relay(w, r, proxy.JoinPath(file))
		}
	} else {
		var body []byte
		if body, err = g.admittedPage(r.Context(), proxy, request); err == nil {
			_, _ = w.Write(body)
		}
	}
	if fault, failed := errors.AsType[*gateway.Fault](err); failed && proxy.Optional && !errors.Is(err, gateway.ErrCut) {
		// The go command goes on to the next proxy.
		g.Note(fault)
		w.WriteHeader(http.StatusBadGateway)
		return nil
	}
	return err
}

// database gives a file's address at the first proxy that relays the checksum database, or at the database itself.
func (g *server) database(ctx context.Context, file string) (*url.URL, error) {
	if g.sumdbName != "" {
		proxy, err := g.first(func(proxy gateway.Index) error {
			_, err := g.metadata(ctx, proxy, "sumdb/"+g.sumdbName+"/supported")
			return err
		})
		if err == nil {
			return proxy.JoinPath("sumdb", g.sumdbName, file), nil
		} else if !errors.Is(err, gateway.ErrNotFound) {
			return nil, err
		}
	}
	if g.sumdb.URL == nil {
		return nil, gateway.ErrNotFound
	}
	return g.sumdb.JoinPath(file), nil
}
