package sandpit

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/sandpit/sandpit/internal/call"
	"github.com/sandpit/sandpit/internal/deps"
	"github.com/sandpit/sandpit/internal/language"
)

// A WarmRequest says what to put in the caches ahead of time.
type WarmRequest struct {
	// Languages are warmed with their default packages, unless Dependencies has
	// a list for them. With neither, it is the common languages that this host can run.
	Languages []string
	// Dependencies maps a language to the packages that replace its defaults.
	Dependencies map[string][]string
	// Progress, if set, hears of each slow step, and how many of the languages are done.
	Progress func(done, total int, message string)
}

// Warmed is the outcome for one package, or for a language's toolchain when Package is empty.
type Warmed struct {
	Language, Package string
	Err               error
}

// Warm installs packages, fetches missing tools and images, and fills the
// compilers' caches. Afterwards a program that needs only some of a language's
// warmed packages runs with no install and no network. One failure does not
// stop the rest: the error is for a bad request or the end of ctx.
func (r *Runner) Warm(ctx context.Context, request WarmRequest) ([]Warmed, error) {
	ctx, leave, err := r.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	languages, lists, err := r.planWarm(request)
	if err != nil {
		return nil, err
	}
	chosen := len(request.Languages)+len(request.Dependencies) > 0
	var outcomes []Warmed
	for done, l := range languages {
		ctx := ctx
		if request.Progress != nil {
			ctx = call.With(ctx, func(o *call.Options) {
				o.Progress = func(message string) { request.Progress(done, len(languages), message) }
			})
		}
		call.Report(ctx, "Warming %s", l.Name)
		rt, err := r.runtimeOrFetch(ctx, l)
		if !chosen && errors.As(err, new(*language.MissingError)) {
			continue
		}
		if err == nil {
			for i, err := range r.packages.Warm(ctx, rt, lists[l.ID]) {
				outcomes = append(outcomes, Warmed{l.ID, lists[l.ID][i], err})
			}
			err = r.builder.Warm(ctx, rt)
		}
		outcomes = append(outcomes, Warmed{Language: l.ID, Err: err})
		if ctx.Err() != nil {
			return outcomes, context.Cause(ctx)
		}
	}
	return outcomes, nil
}

// planWarm gives the languages in order, and each one's packages by its id.
func (r *Runner) planWarm(request WarmRequest) (languages []*language.Language, lists map[string][]string, err error) {
	names := slices.Concat(request.Languages, slices.Sorted(maps.Keys(request.Dependencies)))
	if len(names) == 0 {
		names = slices.DeleteFunc([]string{"python", "javascript", "typescript", "deno", "go", "cpp"}, func(id string) bool { return !r.policy.offers(id) })
	}
	lists = map[string][]string{}
	for _, name := range names {
		l, err := r.lookup(name)
		if err != nil {
			return nil, nil, err
		}
		if _, seen := lists[l.ID]; !seen {
			languages = append(languages, l)
			// A default that the operator has ruled out is no failure.
			lists[l.ID] = slices.DeleteFunc(deps.Defaults(l), func(name string) bool { return !r.packages.Allows(l, name) })
		}
		if own, ok := request.Dependencies[name]; ok {
			lists[l.ID] = own
		}
	}
	return languages, lists, nil
}
