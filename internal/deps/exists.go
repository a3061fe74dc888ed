package deps

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sandpit/sandpit/internal/registry"
)

// minimumAge is how old a project must be for an import to install it. A mistyped
// name is likely to be a stranger's, and such projects are soon found and removed.
const minimumAge = 90 * 24 * time.Hour

const tooYoung = "it was first published in the last 90 days and the import may be mistyped; " +
	"if it is the package that you mean, declare it in dependencies"

// unsure gives the ids of the order's packages that nobody has named: not the request, the session or the operator.
func (m *Manager) unsure(o order) (ids []string) {
	for _, s := range o.specs {
		if s.Origin == declared || s.exactVersion() != "" || o.pinned != nil && o.pinned.Packages[s.id()] != "" {
			continue
		}
		declares := func(other spec) bool {
			return other.Origin == declared && (other.id() == s.id() || s.Kind == kindGo && strings.HasPrefix(s.Name, other.Name+"/"))
		}
		allows := func(entry string) bool { return !strings.HasSuffix(entry, "*") && s.matches(entry) }
		if !slices.ContainsFunc(o.specs, declares) && !slices.ContainsFunc(m.options.Allow, allows) {
			ids = append(ids, s.id())
		}
	}
	return ids
}

// existing asks the indexes about the order's packages, and gives a resolution with those that are to be installed.
func (j *job) existing() (r resolution, err error) {
	r.Time, r.Young = time.Now(), map[string]time.Time{}
	since, unsure := r.Time.Add(-minimumAge), j.unsure(j.order)
	absences, dates := make([]bool, len(j.specs)), make([]time.Time, len(j.specs))
	var group errgroup.Group
	group.SetLimit(8)
	for i, s := range j.specs {
		// An import shares its resolution with a declaration that has no version, so that needs the date too.
		dated := slices.Contains(unsure, s.id()) || s.Version == "" && !j.offered
		group.Go(func() (err error) {
			dates[i], err = j.look(s, dated, since)
			if absences[i] = errors.Is(err, registry.ErrNotFound); absences[i] {
				return nil
			} else if err != nil {
				j.gateway.Abort(err)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return r, err
	}
	var absent []string
	for i, s := range j.specs {
		young := dates[i].After(since)
		if young {
			r.Young[s.id()] = dates[i]
		}
		switch doubtful := young && slices.Contains(unsure, s.id()); {
		case doubtful && s.Kind == kindGo:
			// Unlike an interpreted program, this one cannot do without it.
			return r, failure("%s was not installed because %s", s.Name, tooYoung)
		case absences[i] && s.Origin == declared:
			absent = append(absent, s.id())
		case absences[i], doubtful:
			r.Skipped = append(r.Skipped, s.id())
		default:
			r.Specs = append(r.Specs, s)
		}
	}
	if len(absent) > 0 {
		return r, failure("the package index has no package named %s; check the name%s", brief(absent), mistakenModules(j.specs))
	}
	r.Skipped = slices.Compact(r.Skipped)
	return r, nil
}

// An index answers for one kind of package.
type index interface {
	// Has gives registry.ErrNotFound unless the package exists.
	Has(ctx context.Context, name string) error
	// Published gives when it first came out, or zero if the index does not say. Any time before since is as good as another.
	Published(ctx context.Context, name string, since time.Time) (time.Time, error)
}

// look gives registry.ErrNotFound for a package that does not exist, and else its date if that is wanted.
func (j *job) look(s spec, dated bool, since time.Time) (published time.Time, err error) {
	var from index
	switch {
	case s.Marker != "", s.Kind == kindURL:
		// One with a marker may be meant for another system.
		return published, nil
	case s.Kind == kindPyPI:
		from, err = j.gateway.PyPI()
	case s.Kind == kindNPM:
		from, err = j.gateway.NPM()
	case s.Kind == kindJSR:
		from, err = j.gateway.Deno()
	case s.Kind == kindGo:
		from, err = j.gateway.Go()
	default:
		from, err = j.gateway.Crates()
	}
	if err == nil {
		err = from.Has(j.ctx, s.Name)
	}
	if err != nil || !dated {
		return published, err
	}
	return from.Published(j.ctx, s.Name, since)
}
