package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/headroom"
	"github.com/sandpit/sandpit/internal/sandbox/tiers"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// A TierReport describes one tier on this host.
type TierReport struct {
	Name string
	// Err says why the tier cannot be set up here or cannot enforce the policy.
	Err error
	sandbox.Report
}

// Doctor tries each tier afresh, and names the one that programs get, if any works. Later calls use what it finds.
func (e *Engine) Doctor(ctx context.Context, policy *Policy) (inForce string, reports []TierReport) {
	ctx, leave, err := e.life.enter(ctx)
	if err != nil {
		return "", nil
	}
	defer leave()
	allowed, probed := tiers.Candidates(policy.Isolation), tiers.Candidates(tiers.Auto)
	if tiers.Unconfined(policy.Isolation) {
		probed = append(probed, allowed...)
	}
	errs := map[string]error{}
	for _, tier := range probed {
		report, err := e.placer.tiers.Probe(ctx, tier, &policy.spec)
		reports, errs[tier.Name] = append(reports, TierReport{tier.Name, err, report}), err
	}
	for _, tier := range allowed {
		if err, wasProbed := errs[tier.Name]; wasProbed && err == nil {
			if !tier.Images {
				i := slices.IndexFunc(reports, func(report TierReport) bool { return report.Name == tier.Name })
				reports[i].Report = withContainerLimit(reports[i].Report, policy.Limits.Memory)
			}
			return tier.Name, reports
		} else if tiers.Final(err) {
			break
		}
	}
	return "", reports
}

// withContainerLimit tells of a memory limit around Sandpit that sandboxes with no cgroup share.
func withContainerLimit(report sandbox.Report, memory int64) sandbox.Report {
	limit, usable := headroom.Size()
	if limit == 0 {
		return report
	}
	report.Gives = append(slices.Clip(report.Gives), fmt.Sprintf(
		"Sandpit's container or service has %d MiB of memory. Runs wait for room in it, and at %d MiB the largest is ended.",
		limit>>20, usable>>20))
	if memory > usable {
		report.Lacks = append(slices.Clip(report.Lacks), fmt.Sprintf(
			"No program can reach its memory limit of %d MiB, since the container has room for at most %d MiB. "+
				"Give it more memory, or lower --memory.", memory>>20, usable>>20))
	}
	return report
}

// Availability says whether a language can run here.
type Availability struct {
	Language  *toolchain.Language
	Available bool
	// Version is the toolchain's, or the name of the image that holds it.
	Version string
	// Hint says how to make the language available, or what its first run will fetch.
	Hint string
}

// Languages describes those with the given ids, or else every language. It may ask toolchains for their versions.
func (e *Engine) Languages(ctx context.Context, policy *Policy, ids ...string) []Availability {
	all := slices.DeleteFunc(slices.Clone(e.config.Table.All()), func(l *toolchain.Language) bool {
		return len(ids) > 0 && !slices.Contains(ids, l.ID)
	})
	found := make([]Availability, len(all))
	ctx, leave, closed := e.life.enter(ctx)
	if closed == nil {
		defer leave()
	}
	var wg sync.WaitGroup
	for i, l := range all {
		switch {
		case closed != nil:
			found[i] = Availability{Language: l, Hint: closed.Error()}
		case !policy.offers(l.ID):
			found[i] = Availability{Language: l, Hint: "--languages leaves it out"}
		default:
			wg.Go(func() { found[i] = e.availability(ctx, policy, l) })
		}
	}
	wg.Wait()
	return found
}

// availability makes the choice that a run would, but pulls and fetches nothing.
func (e *Engine) availability(ctx context.Context, policy *Policy, l *toolchain.Language) Availability {
	var hint string
	for _, tier := range policy.candidates(l) {
		backend, err := e.placer.tiers.Backend(ctx, tier, &policy.spec, time.Time{})
		if tiers.Final(err) && hint == "" {
			return Availability{Language: l, Hint: oneLine(err.Error())}
		} else if err != nil {
			continue
		}
		if image := policy.image(l); tier.Images && image != "" {
			return Availability{Language: l, Available: true, Version: image}
		}
		rt, err := e.placer.runtimeIn(ctx, policy, backend, l)
		if err == nil {
			return Availability{Language: l, Available: true, Version: rt.Version}
		}
		missing, ok := errors.AsType[*toolchain.MissingError](err)
		if !ok {
			return Availability{Language: l, Hint: err.Error()}
		}
		hint = cmp.Or(hint, missing.Hint)
	}
	if hint != "" && policy.fetches(l) {
		return Availability{Language: l, Available: true, Hint: "fetched when it is first used"}
	}
	return Availability{Language: l, Hint: cmp.Or(hint, "no sandbox works here; run: sandpit doctor")}
}

// InstalledLanguages returns the ids on offer whose toolchain is on this host, or in an image where
// the policy asks for those first. Unlike Languages it starts no process, and so takes only milliseconds.
func InstalledLanguages(r runner) (ids []string) {
	e, policy := Of(r), PolicyOf(r)
	all := e.config.Table.All()
	present := e.placer.finder.Present(all)
	for _, l := range all {
		candidates := policy.candidates(l)
		inImage := candidates[0].Images && policy.image(l) != ""
		usesHost := slices.ContainsFunc(candidates, func(tier sandbox.Tier) bool { return !tier.Images })
		onHost := usesHost && runsOnHost(l) && (present[l.ID] || policy.fetches(l))
		if policy.offers(l.ID) && (inImage || onHost) {
			ids = append(ids, l.ID)
		}
	}
	return ids
}

// fetches says whether a run gets l's toolchain by itself when the host has none.
func (p *Policy) fetches(l *toolchain.Language) bool {
	return p.packages.Fetches(l) && !p.NoInstall
}

// Install puts a language's toolchain in the data folder. The installer's output goes to log.
func (e *Engine) Install(ctx context.Context, name string, log io.Writer) error {
	l, err := e.config.Table.Lookup(name)
	if err != nil {
		return Refuse(ErrInvalid, "%v", err)
	}
	ctx, leave, err := e.life.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	err = e.placer.finder.Install(ctx, l, log)
	if missing, ok := errors.AsType[*toolchain.MissingError](err); ok {
		return Refuse(ErrUnavailable, "Sandpit cannot install %s itself; %s", l.ID, missing.Hint)
	}
	return err
}
