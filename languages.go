package sandpit

import (
	"context"
	"io"
	"slices"

	"github.com/sandpit/sandpit/internal/engine"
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
	var infos []LanguageInfo
	for _, found := range engine.Of(r).Languages(ctx, engine.PolicyOf(r)) {
		l := found.Language
		infos = append(infos, LanguageInfo{
			ID: l.ID, Name: l.Name, Aliases: append([]string{}, l.Aliases...), Extensions: slices.Clone(l.Extensions),
			Available: found.Available, Version: found.Version, Hint: found.Hint,
		})
	}
	return infos
}

// Install puts a language's toolchain from conda-forge into the policy's
// DataDir, through micromamba or pixi, whose output goes to progress. It runs
// outside any sandbox and is for the operator alone. Where it cannot be done,
// the error is ErrUnavailable and names the command that gets the toolchain.
func (r *Runner) Install(ctx context.Context, name string, progress io.Writer) error {
	return engine.Of(r).Install(ctx, name, progress)
}
