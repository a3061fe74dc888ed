package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sandpit/sandpit/internal/lang/build"
	"github.com/sandpit/sandpit/internal/packages"
)

// maxRebuilds allows for a compiler that reports unresolved names one kind at a time.
const maxRebuilds = 3

// build compiles the program. Where the errors name packages, it installs those and compiles again.
func (r *Run) build(ctx context.Context) (err error) {
	p, need := r.prepared, r.need()
	var took time.Duration
	if built := r.job.Options.Built; built != nil {
		defer func() { built(cmp.Or(p.product, new(build.Product)).Warnings, took) }()
	}
	for rebuilds := 0; ; rebuilds++ {
		input := build.Input{Runtime: p.own, Program: r.job.Program, Packages: p.packages().Own()}
		input.OneShot = r.job.Options.OneShot || !r.job.Policy.keepsWarm()
		input.Timeout = r.job.Options.BuildTimeout
		began := time.Now()
		p.product, err = r.job.Policy.builder.Build(ctx, input)
		took += time.Since(began)
		failed, ok := errors.AsType[*build.Error](err)
		if !ok {
			return err
		}
		missing := r.job.Policy.packages.MissingImports(need, failed.Output)
		if len(missing) == 0 || r.job.Options.NoPackages || rebuilds == maxRebuilds {
			if rebuilds > 0 && p.packages() != nil {
				p.warnings = append(p.warnings, p.packages().Notes...)
			}
			return err
		}
		need.Imports = slices.Concat(need.Imports, missing)
		if err := r.slot.yieldDuring(ctx, func() error { return r.resolve(ctx, need) }, nil); err != nil {
			return r.withoutInferred(err, failed)
		}
	}
}

// withoutInferred keeps the compiler's errors when an install fails, since the names may only be mistyped.
func (r *Run) withoutInferred(err error, failed *build.Error) error {
	if packages.IsFinal(err) || errors.Is(err, packages.ErrSpec) {
		r.prepared.warnings = append(r.prepared.warnings, oneLine(err.Error()))
		return failed
	} else if e, ok := errors.AsType[*packages.Error](err); ok {
		return &packages.Error{Message: e.Message, Output: failed.Output + e.Output, Retry: true}
	}
	return err
}
