package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/lang/build"
	"github.com/sandpit/sandpit/internal/lang/languages"
	"github.com/sandpit/sandpit/internal/progress"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// Prewarm has a sandbox made for each language. It returns at once, and passes over what cannot run here.
func (e *Engine) Prewarm(policy *Policy, names ...string) {
	ctx, leave, err := e.life.enter(context.Background())
	if err != nil {
		return
	}
	names = slices.Clone(names)
	e.sandboxes.places.note(policy.key)
	go func() {
		defer leave()
		for _, name := range names {
			if b, err := e.blueprintOf(ctx, policy, name); err == nil && b.policy.startsAhead() {
				b.pool.Warm(b.pooled().recipe())
			}
		}
	}()
}

// WarmSandboxes counts those that wait for a program of the language. Its error is why none could run.
func (e *Engine) WarmSandboxes(ctx context.Context, policy *Policy, name string) (int, error) {
	b, err := e.blueprintOf(ctx, policy, name)
	if err != nil {
		return 0, err
	}
	return b.pool.Ready(b.pooled().key), nil
}

func (e *Engine) blueprintOf(ctx context.Context, policy *Policy, name string) (blueprint, error) {
	l, err := e.Lookup(policy, name)
	if err != nil {
		return blueprint{}, err
	}
	rt, err := e.placer.place(ctx, policy, l)
	if err != nil {
		return blueprint{}, err
	}
	return e.sandboxes.blueprint(policy, rt), nil
}

// A WarmRequest is as the root package describes it.
type WarmRequest struct {
	Languages    []string
	Dependencies map[string][]string
	Progress     func(done, total int, message string)
}

// Warmed is the outcome for one package, or for a language's toolchain when Package is empty.
type Warmed struct {
	Language, Package string
	Err               error
}

// Warm fills the cache with packages, tools and what compilers share. One failure
// does not stop the rest: the error is for a bad request or the end of ctx.
func (e *Engine) Warm(ctx context.Context, policy *Policy, request WarmRequest) ([]Warmed, error) {
	ctx, leave, err := e.life.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	wanted, lists, err := e.planWarm(policy, request)
	if err != nil {
		return nil, err
	}
	named := len(request.Languages)+len(request.Dependencies) > 0
	var outcomes []Warmed
	for done, l := range wanted {
		ctx := ctx
		if request.Progress != nil {
			ctx = progress.With(ctx, func(message string) { request.Progress(done, len(wanted), message) })
		}
		progress.Report(ctx, "Warming %s", l.Name)
		rt, err := e.placer.placeOrFetch(ctx, policy, l)
		if !named && isMissing(err) {
			continue
		}
		if err == nil {
			for i, err := range policy.packages.Warm(ctx, rt, lists[l.ID]) {
				outcomes = append(outcomes, Warmed{l.ID, lists[l.ID][i], err})
			}
			err = policy.builder.Warm(ctx, build.Input{Runtime: rt})
		}
		outcomes = append(outcomes, Warmed{Language: l.ID, Err: err})
		if ctx.Err() != nil {
			return outcomes, context.Cause(ctx)
		}
	}
	return outcomes, nil
}

// planWarm gives the languages in order, and each one's packages by its id.
func (e *Engine) planWarm(
	policy *Policy, request WarmRequest,
) (wanted []*toolchain.Language, lists map[string][]string, _ error) {
	names := slices.Concat(request.Languages, slices.Sorted(maps.Keys(request.Dependencies)))
	if len(names) == 0 {
		names = slices.DeleteFunc(languages.Common(), func(id string) bool { return !policy.offers(id) })
	}
	lists = map[string][]string{}
	for _, name := range names {
		l, err := e.Lookup(policy, name)
		if err != nil {
			return nil, nil, err
		}
		if _, seen := lists[l.ID]; !seen {
			wanted = append(wanted, l)
			// A default that the operator has ruled out is no failure.
			manager := policy.packages
			lists[l.ID] = slices.DeleteFunc(manager.Defaults(l), func(name string) bool { return !manager.Allows(l, name) })
		}
		if own, ok := request.Dependencies[name]; ok {
			lists[l.ID] = own
		}
	}
	return wanted, lists, nil
}

// CacheItems lists the cache's entries.
func (e *Engine) CacheItems() []cache.Item { return e.cache.List() }

// ClearCache removes a language's entries, or with "" all. Packages that it
// shares with another language go too. Entries that any process is using stay.
func (e *Engine) ClearCache(name string) (removed, inUse []cache.Item, err error) {
	if name == "" {
		return e.cache.Clear(func(cache.Item) bool { return true })
	}
	wanted, err := e.config.Table.Lookup(name)
	if err != nil {
		return nil, nil, Refuse(ErrInvalid, "%v", err)
	}
	sharesPackages := map[string]bool{}
	for _, other := range e.config.Table.All() {
		sharesPackages[other.ID] = other.Packages == wanted.Packages
	}
	return e.cache.Clear(func(item cache.Item) bool {
		return item.Language == wanted.ID || item.Area.Kind() == cache.Packages && sharesPackages[item.Language]
	})
}
