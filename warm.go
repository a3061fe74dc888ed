package sandpit

import (
	"context"

	"github.com/sandpit/sandpit/internal/engine"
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
	outcomes, err := engine.Of(r).Warm(ctx, engine.PolicyOf(r), engine.WarmRequest(request))
	var warmed []Warmed
	for _, outcome := range outcomes {
		warmed = append(warmed, Warmed(outcome))
	}
	return warmed, err
}
