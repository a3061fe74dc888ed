package packages

import (
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sandpit/sandpit/internal/packages/gateway"
)

// minimumAge is how old a project must be for an import to install it. A mistyped
// name is likely to be a stranger's, and such projects are soon found and removed.
const minimumAge = 90 * 24 * time.Hour

const tooYoung = "it was first published in the last 90 days and the import may be mistyped; " +
	"if it is the package that you mean, declare it in dependencies"

// unnamed gives the ids of the query's packages that nobody has named: not the request, the session or the operator.
func (m *Manager) unnamed(q Query) (ids []string) {
	for _, s := range q.Specs {
		sessionHas := q.Pinned != nil && q.Pinned.Packages[s.ID()] != ""
		if s.Origin == Declared || s.ExactVersion() != "" || sessionHas {
			continue
		}
		declares := func(other Spec) bool {
			return other.Origin == Declared && (other.ID() == s.ID() || s.isInside(other.Name))
		}
		allows := func(entry string) bool { return !strings.HasSuffix(entry, "*") && s.matches(entry) }
		if !slices.ContainsFunc(q.Specs, declares) && !slices.ContainsFunc(m.options.Allow, allows) {
			ids = append(ids, s.ID())
		}
	}
	return ids
}

// checkExistence asks the indexes about the query's packages, and gives a resolution with those that are to be installed.
func (in *Install) checkExistence() (r resolution, err error) {
	r.Time, r.Young = time.Now(), map[string]time.Time{}
	since, unnamed := r.Time.Add(-minimumAge), in.m.unnamed(in.Query)
	absences, dates := make([]bool, len(in.Specs)), make([]time.Time, len(in.Specs))
	var group errgroup.Group
	group.SetLimit(8)
	for i, s := range in.Specs {
		// An import shares its resolution with a declaration that has no version, so that needs the date too.
		dated := slices.Contains(unnamed, s.ID()) || s.Version == "" && !in.Warming
		group.Go(func() (err error) {
			dates[i], err = in.lookUp(s, dated, since)
			if absences[i] = errors.Is(err, gateway.ErrNotFound); absences[i] {
				return nil
			} else if err != nil {
				in.Gateway.Abort(err)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return r, err
	}
	var absent []string
	for i, s := range in.Specs {
		young := dates[i].After(since)
		if young {
			r.Young[s.ID()] = dates[i]
		}
		switch doubtful := young && slices.Contains(unnamed, s.ID()); {
		case doubtful && s.Kind.Essential:
			return r, Failure("%s was not installed because %s", s.Name, tooYoung)
		case absences[i] && s.Origin == Declared:
			absent = append(absent, s.ID())
		case absences[i], doubtful:
			r.Skipped = append(r.Skipped, s.ID())
		default:
			r.Specs = append(r.Specs, s)
		}
	}
	if len(absent) > 0 {
		return r, in.notFound(absent)
	}
	r.Skipped = slices.Compact(r.Skipped)
	return r, nil
}

// lookUp gives gateway.ErrNotFound for a package that does not exist, and else its date if that is wanted.
func (in *Install) lookUp(s Spec, dated bool, since time.Time) (published time.Time, err error) {
	if s.Marker != "" {
		// It may be meant for another system.
		return published, nil
	}
	index, err := in.Gateway.Server(s.Kind.Name)
	if err == nil {
		err = index.Has(in.Ctx, s.Name)
	}
	if err != nil || !dated {
		return published, err
	}
	return index.Published(in.Ctx, s.Name, since)
}

func (in *Install) notFound(ids []string) error {
	suggestion := ""
	if suggester, ok := in.ecosystem.(Suggester); ok {
		suggestion = suggester.Suggest(in.Specs)
	}
	return Failure("the package index has no package named %s; check the name%s", Brief(ids), suggestion)
}
