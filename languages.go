package sandpit

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/tier"
)

// LanguageInfo describes a language and whether this Runner can run it.
type LanguageInfo struct {
	ID         string   `json:"id"`
	Name       string   `json:"name"`
	Aliases    []string `json:"aliases"`
	Extensions []string `json:"extensions"`
	Available  bool     `json:"available"`
	// Version is the toolchain's, or the name of the container image that holds it.
	Version string `json:"version"`
	// Hint says how to make the language available, or what its first run will fetch.
	Hint string `json:"hint"`
}

// Languages lists every language. A toolchain is asked for its version once,
// which can take seconds; the answer is then remembered in the cache folder.
func (r *Runner) Languages(ctx context.Context) []LanguageInfo {
	all := r.table.All()
	infos := make([]LanguageInfo, len(all))
	ctx, leave, closed := r.enter(ctx)
	if closed == nil {
		defer leave()
	}
	var wg sync.WaitGroup
	for i, l := range all {
		info := &infos[i]
		*info = LanguageInfo{ID: l.ID, Name: l.Name, Aliases: append([]string{}, l.Aliases...), Extensions: slices.Clone(l.Extensions)}
		switch {
		case closed != nil:
			info.Hint = closed.Error()
		case !r.policy.offers(l.ID):
			info.Hint = "--languages leaves it out"
		default:
			wg.Go(func() { info.Available, info.Version, info.Hint = r.availability(ctx, l) })
		}
	}
	wg.Wait()
	return infos
}

// availability makes the choice that a run would, but pulls and fetches nothing.
func (r *Runner) availability(ctx context.Context, l *language.Language) (available bool, version, hint string) {
	for _, name := range r.candidates(l) {
		backend, err := r.tiers.Backend(ctx, name, time.Time{})
		if tier.Final(err) && hint == "" {
			return false, "", oneLine(err.Error())
		} else if err != nil {
			continue
		}
		if _, ok := backend.(tier.Images); ok && r.image(l) != "" {
			return true, r.image(l), ""
		}
		toolchain, err := r.toolchain(ctx, backend, l)
		if err == nil {
			return true, toolchain.Version, ""
		}
		if missing, ok := errors.AsType[*language.MissingError](err); ok {
			hint = cmp.Or(hint, missing.Hint)
		} else {
			return false, "", err.Error()
		}
	}
	if hint != "" && r.fetches(l) {
		return true, "", "fetched when it is first used"
	}
	return false, "", cmp.Or(hint, "no sandbox works here; run: sandpit doctor")
}

// InstalledLanguages returns the ids on offer whose toolchain is on this host,
// or in an image where policy asks for containers. Unlike Languages it starts
// no process, and so takes only milliseconds.
func (r *Runner) InstalledLanguages() []string {
	var ids []string
	present := r.finder.Present(r.table.All())
	for _, l := range r.table.All() {
		tiers := r.candidates(l)
		inImage := tiers[0] == tier.Container && r.image(l) != ""
		onHost := tiers[0] != tier.Container || len(tiers) > 1
		if r.policy.offers(l.ID) && (inImage || onHost && (present[l.ID] || r.fetches(l))) {
			ids = append(ids, l.ID)
		}
	}
	return ids
}

func (r *Runner) image(l *language.Language) string { return cmp.Or(r.policy.Images[l.ID], l.Image) }

// fetches says whether a run gets l's toolchain by itself when the host has none.
func (r *Runner) fetches(l *language.Language) bool { return l.Driver == "deno" && !r.policy.NoInstall }

// Install puts a language's toolchain from conda-forge into the policy's
// DataDir, through micromamba or pixi, whose output goes to progress. It runs
// outside any sandbox and is for the operator alone. Where it cannot be done,
// the error is ErrUnavailable and names the command that gets the toolchain.
func (r *Runner) Install(ctx context.Context, name string, progress io.Writer) error {
	l, err := r.table.Lookup(name)
	if err != nil {
		return refuse(ErrInvalid, "%v", err)
	}
	ctx, leave, err := r.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	err = r.finder.Install(ctx, l, progress)
	if missing, ok := errors.AsType[*language.MissingError](err); ok {
		return refuse(ErrUnavailable, "Sandpit cannot install %s itself; %s", l.ID, missing.Hint)
	}
	return err
}
