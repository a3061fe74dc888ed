package sandpit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/container"
	"github.com/sandpit/sandpit/internal/sandbox/landlock"
	"github.com/sandpit/sandpit/internal/sandbox/namespaces"
	"github.com/sandpit/sandpit/internal/sandbox/unconfined"
	"github.com/sandpit/sandpit/internal/tier"
)

// backends lists how to make each tier. One is made only when a call needs it.
func (r *Runner) backends() map[string]func() sandbox.Backend {
	options := sandbox.Options{GuestBinary: r.policy.GuestBinary, CacheDir: r.policy.CacheDir}
	return map[string]func() sandbox.Backend{
		tier.Namespaces: func() sandbox.Backend { return namespaces.New(options) },
		tier.Landlock:   func() sandbox.Backend { return landlock.New(options) },
		tier.Container: func() sandbox.Backend {
			return container.New(container.Options{GuestBinary: r.policy.GuestBinary, Runtime: r.policy.ContainerRuntime, Store: r.store})
		},
		tier.None: func() sandbox.Backend { return unconfined.New(options) },
	}
}

// runtime chooses where l runs: in the first tier that the policy allows, that
// works and that has the toolchain. A *language.MissingError is in the chain of
// its error when a tier works and lacks only that.
func (r *Runner) runtime(ctx context.Context, l *language.Language) (*language.Runtime, error) {
	began := time.Now()
	rt, works, err := r.choose(ctx, l, time.Time{})
	if err != nil && !works {
		// The user may just have applied the fix that the last refusal gave.
		rt, _, err = r.choose(ctx, l, began)
	}
	return rt, err
}

func (r *Runner) runtimeByID(ctx context.Context, id string) (*language.Runtime, error) {
	l, err := r.table.Lookup(id)
	if err != nil {
		return nil, err
	}
	return r.runtime(ctx, l)
}

// choose takes failed probes from before since as unknown. works says whether any tier does.
func (r *Runner) choose(ctx context.Context, l *language.Language, since time.Time) (_ *language.Runtime, works bool, _ error) {
	var missing error
	var failures []string
	var searchedHost bool
	for _, name := range r.candidates(l) {
		if searchedHost && name == tier.Landlock {
			// It has no toolchain that the namespaces tier lacks.
			continue
		}
		backend, err := r.tiers.Backend(ctx, name, since)
		if err != nil {
			failures = append(failures, fmt.Sprintf("%s: %v", name, err))
			if tier.Final(err) {
				break
			}
			continue
		}
		toolchain, err := r.toolchain(ctx, backend, l)
		if err == nil {
			return &language.Runtime{Toolchain: toolchain, Backend: backend}, true, nil
		}
		absent := errors.As(err, new(*language.MissingError))
		if missing != nil && name == tier.Container && !absent {
			missing = fmt.Errorf("%w. A container cannot stand in: %w", missing, err)
		}
		missing, searchedHost = cmp.Or(missing, err), name == tier.Namespaces
		if !absent {
			// A failed pull or search may pass, so it is no reason for another tier.
			break
		}
	}
	if missing != nil {
		return nil, true, &refusal{errors.Join(ErrUnavailable, missing), missing.Error()}
	}
	return nil, false, refuse(ErrUnavailable, "no sandbox can run %s here (%s); `sandpit doctor` says more",
		l.ID, strings.Join(strings.Fields(strings.Join(failures, "; ")), " "))
}

// toolchain finds l's tools as backend's sandboxes will see them.
func (r *Runner) toolchain(ctx context.Context, backend sandbox.Backend, l *language.Language) (*language.Toolchain, error) {
	if images, ok := backend.(tier.Images); ok {
		image := cmp.Or(r.policy.Images[l.ID], l.Image)
		if image == "" {
			return nil, &language.MissingError{Language: l, Hint: fmt.Sprintf("name an image that has it with --image %s=REF", l.ID)}
		}
		digest, env, err := images.Inspect(ctx, image)
		if err != nil {
			return nil, err
		}
		// Packages' programs are put before the image's own PATH.
		toolchain := language.InImage(l, image, digest)
		if i := slices.IndexFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "PATH=") }); i >= 0 {
			toolchain.Env = slices.Insert(toolchain.Env, 0, env[i])
		}
		return toolchain, nil
	}
	if backend.Name() == tier.Landlock && os.Geteuid() == 0 {
		return r.finder.Public().Find(ctx, l)
	}
	return r.finder.Find(ctx, l)
}

// firstBackend returns the best tier for l that works, whatever toolchains it has, or nil.
func (r *Runner) firstBackend(ctx context.Context, l *language.Language) sandbox.Backend {
	for _, name := range r.candidates(l) {
		if backend, err := r.tiers.Backend(ctx, name, time.Time{}); err == nil {
			return backend
		} else if tier.Final(err) {
			break
		}
	}
	return nil
}

func (r *Runner) candidates(l *language.Language) []string {
	return tier.Candidates(cmp.Or(r.policy.LanguageIsolation[l.ID], r.policy.Isolation))
}
