package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/tiers"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// A placer chooses the tier that a language runs in, and finds its toolchain there.
type placer struct {
	tiers  *tiers.Set
	finder *toolchain.Finder
}

// place chooses the first tier that the policy allows, that works and that has l's toolchain.
// A *toolchain.MissingError is in the chain of its error when a tier works and lacks only that.
func (p *placer) place(ctx context.Context, policy *Policy, l *toolchain.Language) (*toolchain.Runtime, error) {
	began := time.Now()
	rt, anyWorks, err := p.choose(ctx, policy, l, time.Time{})
	if err != nil && !anyWorks {
		// The user may just have applied the fix that the last refusal gave.
		rt, _, err = p.choose(ctx, policy, l, began)
	}
	return rt, err
}

// choose takes failed probes from before since as unknown.
func (p *placer) choose(
	ctx context.Context, policy *Policy, l *toolchain.Language, since time.Time,
) (_ *toolchain.Runtime, anyWorks bool, _ error) {
	var missing error
	var failures []string
	var searchedWholeHost bool
	for _, tier := range policy.candidates(l) {
		if searchedWholeHost && !tier.Images {
			continue
		}
		backend, err := p.tiers.Backend(ctx, tier, &policy.spec, since)
		if err != nil {
			failures = append(failures, fmt.Sprintf("%s: %v", tier.Name, err))
			if tiers.Final(err) {
				break
			}
			continue
		}
		rt, err := p.runtimeIn(ctx, policy, backend, l)
		if err == nil {
			return rt, true, nil
		}
		absent := isMissing(err)
		if missing != nil && tier.Images && !absent {
			missing = fmt.Errorf("%w. A container cannot stand in: %w", missing, err)
		}
		missing, searchedWholeHost = cmp.Or(missing, err), tier.PrivateToolchains
		if !absent {
			// A failed pull or search may pass, so it is no reason for another tier.
			break
		}
	}
	if missing != nil {
		return nil, true, &Refusal{Kind: errors.Join(ErrUnavailable, missing), Message: missing.Error()}
	}
	return nil, false, Refuse(ErrUnavailable, "no sandbox can run %s here (%s); `sandpit doctor` says more",
		l.ID, oneLine(strings.Join(failures, "; ")))
}

func isMissing(err error) bool { return errors.As(err, new(*toolchain.MissingError)) }

// runtimeIn finds l's tools as backend's sandboxes will see them.
func (p *placer) runtimeIn(
	ctx context.Context, policy *Policy, backend sandbox.Backend, l *toolchain.Language,
) (_ *toolchain.Runtime, err error) {
	var tc *toolchain.Toolchain
	switch tier := backend.Traits(); {
	case tier.Images:
		tc, err = inImage(ctx, backend.(sandbox.ImageBackend), l, policy.image(l))
	case !runsOnHost(l):
		err = fmt.Errorf("on Windows, %s runs only in a container; use --isolation auto", l.ID)
	case !tier.PrivateToolchains && os.Geteuid() == 0:
		tc, err = p.finder.Public().Find(ctx, l)
	default:
		tc, err = p.finder.Find(ctx, l)
	}
	if err != nil {
		return nil, err
	}
	return &toolchain.Runtime{Toolchain: tc, Backend: backend}, nil
}

// runsOnHost is false where a driver is needed and cannot inherit its pipes. A shell needs one only in a session.
func runsOnHost(l *toolchain.Language) bool {
	return runtime.GOOS != "windows" || l.Driver == "" || l.AllToolchains
}

func inImage(
	ctx context.Context, backend sandbox.ImageBackend, l *toolchain.Language, image string,
) (*toolchain.Toolchain, error) {
	if image == "" {
		return nil, toolchain.NoImage(l)
	}
	digest, env, err := backend.Inspect(ctx, image)
	if err != nil {
		return nil, err
	}
	// Packages' programs are put before the image's own PATH.
	tc := toolchain.InImage(l, image, digest)
	if i := slices.IndexFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "PATH=") }); i >= 0 {
		tc.Env = slices.Insert(tc.Env, 0, env[i])
	}
	return tc, nil
}

// placeOrFetch is place, but gets a toolchain that a package index has, where the best tier lacks it.
func (p *placer) placeOrFetch(ctx context.Context, policy *Policy, l *toolchain.Language) (*toolchain.Runtime, error) {
	if !policy.packages.Fetches(l) {
		return p.place(ctx, policy, l)
	}
	backend := p.bestBackend(ctx, policy, l)
	if backend == nil || backend.Traits().Images {
		return p.place(ctx, policy, l)
	}
	rt, err := p.runtimeIn(ctx, policy, backend, l)
	if !isMissing(err) {
		return rt, err
	}
	path, err := policy.packages.FetchToolchain(ctx, backend, l)
	if err != nil {
		return nil, err
	}
	tc, err := p.finder.Fetched(l, path)
	if err != nil {
		return nil, err
	}
	return &toolchain.Runtime{Toolchain: tc, Backend: backend}, nil
}

// bestBackend returns the best tier for l that works, whatever toolchains it has, or nil.
func (p *placer) bestBackend(ctx context.Context, policy *Policy, l *toolchain.Language) sandbox.Backend {
	for _, tier := range policy.candidates(l) {
		if backend, err := p.tiers.Backend(ctx, tier, &policy.spec, time.Time{}); err == nil {
			return backend
		} else if tiers.Final(err) {
			break
		}
	}
	return nil
}

// probeAgain has the next choice go by a fresh probe of rt's tier.
func (p *placer) probeAgain(ctx context.Context, policy *Policy, rt *toolchain.Runtime) {
	_, _ = p.tiers.Probe(ctx, tierOf(rt), &policy.spec)
}

func tierOf(rt *toolchain.Runtime) sandbox.Tier {
	tier, _ := tiers.Lookup(rt.Backend.Name())
	return tier
}
