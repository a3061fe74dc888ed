package gomod

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sandpit/sandpit/internal/packages/gateway"
)

// admittedPage gives one of the protocol's small files, with only the versions that the settings' cutoffs let in.
func (g *server) admittedPage(ctx context.Context, proxy gateway.Index, r gateway.Request) ([]byte, error) {
	page, err := g.metadata(ctx, proxy, modulePath(r))
	if err != nil || len(g.Ages) == 0 {
		return page.Body, err
	}
	switch r.Page {
	case listPage:
		return g.admittedList(ctx, proxy, r.Package, strings.Fields(string(page.Body)))
	case latestPage, infoPage:
		return page.Body, g.admitInfo(r.Package, page.Body)
	}
	return page.Body, g.admit(ctx, proxy, r)
}

func (g *server) admittedList(ctx context.Context, proxy gateway.Index, name string, versions []string) ([]byte, error) {
	var group errgroup.Group
	group.SetLimit(8)
	for i, version := range versions {
		group.Go(func() error {
			err := g.admit(ctx, proxy, gateway.Request{Package: name, Version: version})
			if errors.Is(err, gateway.ErrNotFound) {
				versions[i] = ""
				return nil
			}
			return err
		})
	}
	err := group.Wait()
	return []byte(strings.Join(slices.DeleteFunc(versions, func(v string) bool { return v == "" }), "\n")), err
}

// admit gives ErrNotFound for a version that a cutoff keeps out.
func (g *server) admit(ctx context.Context, proxy gateway.Index, r gateway.Request) error {
	if len(g.Ages) == 0 {
		return nil
	}
	info, err := g.metadata(ctx, proxy, modulePath(gateway.Request{Package: r.Package, Version: r.Version, Page: infoPage}))
	if err != nil {
		return err
	}
	return g.admitInfo(r.Package, info.Body)
}

// admitInfo goes by the time of a version's commit, which is all that a proxy knows.
func (g *server) admitInfo(name string, body []byte) error {
	var info struct{ Time time.Time }
	_ = json.Unmarshal(body, &info) // It then has no date.
	if limit := gateway.Strictest(g.Ages, name, gateway.Index{}); !limit.Admits(info.Time) {
		g.Withhold(name, limit.Explain(name, info.Time.IsZero()))
		return gateway.ErrNotFound
	}
	return nil
}
