package registry

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/module"
)

// Go serves the module proxy protocol, and the checksum database through it.
type Go struct {
	*client
	// Env holds the user's choices of what to check and what to keep private, for the go command.
	Env []string
	// sumdb is the checksum database's own address, for proxies that do not relay it.
	sumdb   *url.URL
	private string
}

func newGo(c *client) (*Go, error) {
	get, err := goValues()
	if err != nil {
		return nil, err
	}
	database := strings.Fields(cmp.Or(strings.TrimSpace(get("GOSUMDB")), "sum.golang.org"))
	name, _, _ := strings.Cut(database[0], "+")
	g := &Go{client: c, Env: []string{"GOSUMDB=" + database[0]}}
	g.private = cmp.Or(get("GONOPROXY"), get("GOPRIVATE"))
	if name == "sum.golang.google.cn" {
		g.Env[0] = "GOSUMDB=sum.golang.org"
	}
	for _, variable := range []string{"GOPRIVATE", "GONOPROXY", "GONOSUMDB"} {
		g.Env = append(g.Env, variable+"="+get(variable))
	}
	g.sumdb, err = c.locate(append(database, "https://"+name)[1])
	return g, err
}

// Has says whether some module could provide an import path.
func (g *Go) Has(ctx context.Context, importPath string) (bool, error) {
	if module.MatchPrefixPatterns(g.private, importPath) {
		return false, errors.New("GOPRIVATE or GONOPROXY keeps it from the module proxy, and Sandpit fetches nothing from version control")
	}
	var fault error
	for name := importPath; strings.Contains(name, "/") || name == importPath && name != "."; name = path.Dir(name) {
		escaped, err := module.EscapePath(name)
		if err != nil {
			continue
		}
		for _, source := range g.sources {
			// A module with no tagged version has an empty list.
			for _, query := range []string{"@v/list", "@latest"} {
				page, err := g.read(ctx, source.JoinPath(escaped, query), "*/*")
				if err == nil && len(page.body) > 0 {
					return true, nil
				} else if err != nil {
					if !errors.Is(err, ErrNotFound) {
						fault = cmp.Or(fault, err)
					}
					break
				}
			}
		}
	}
	return false, fault
}

func (g *Go) serve(w http.ResponseWriter, r *http.Request) error {
	var places []*url.URL
	for _, source := range g.sources {
		places = append(places, source.JoinPath(r.URL.Path))
	}
	if parts := strings.SplitN(r.URL.Path, "/", 4); len(parts) == 4 && parts[1] == "sumdb" {
		if parts[3] == "supported" {
			return nil
		}
		places = slices.Concat(places, []*url.URL{g.sumdb.JoinPath(parts[3])})
	}
	result := ErrNotFound
	for _, place := range places {
		err := g.relay(w, r, place)
		if err == nil || errors.Is(err, errCut) {
			return err
		} else if !errors.Is(err, ErrNotFound) {
			result = err
		}
	}
	return result
}
