package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/sandpit/sandpit/internal/lang"
	"github.com/sandpit/sandpit/internal/lang/venv"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// callDriver runs the program through the interpreter that waits for it. lang/message.go draws the exchange.
func (r *Run) callDriver(ctx context.Context, g *guard, plan retryPlan) (withdrawn withdrawal, refused error) {
	driver, request, single := r.lease.driver, r.driverRequest(), r.session == nil
	driver.Redirect(r.stdout, r.stderr)
	if single {
		r.stopByKilling(ctx, g, driver.Kill)
	}

	r.offer(g)
	exchange := driver.Send(request)
	event := exchange.Next()

	if event == lang.NeedsPackages {
		r.withdraw(g)
		withdrawn, refused = r.providePackages(ctx, exchange, plan)
		if single && (refused != nil || withdrawn != withdrawal{}) {
			return withdrawn, refused
		}
		if refused == nil {
			r.offer(g)
		} else {
			// A session's driver must be told, and then says that it is done.
			g.Limit(startTimeout, errStalled)
		}
		exchange.Answer(refused == nil, r.packageEnv())
		event = exchange.Next()
	}

	if event == lang.Started {
		r.begin(g)
		// Not sooner: what a sandbox has been fed cannot be given to its replacement.
		r.pipeInput(g, driver.Process)
		exchange.Next()
	}

	var err error
	if r.ending.report = exchange.Report; exchange.Report.Done {
		g.Unlimit()
		r.ending.exit, err = r.lease.box.Sync(context.Background())
		r.ending.exit.Code = exchange.Report.Code
	} else {
		r.ending.exit, err = driver.Wait(context.Background())
	}
	return withdrawal{}, cmp.Or(refused, err)
}

// providePackages installs what a waiting driver asked for, and shows it to the sandbox unless another will serve better.
func (r *Run) providePackages(ctx context.Context, exchange *lang.Call, plan retryPlan) (withdrawn withdrawal, err error) {
	canMove := r.session == nil && !r.job.Options.OneShot
	var onYield func()
	if canMove {
		// A run that gives up its slot gives up its sandbox too.
		onYield = func() {
			r.lease.Close()
			withdrawn.neededPackages = true
		}
	}
	install := func() error { return r.install(ctx, exchange) }
	if err := r.slot.yieldDuring(ctx, install, onYield); err != nil {
		return withdrawal{}, err
	}
	if canMove && !withdrawn.neededPackages && !plan.hasMoved && r.blueprint().startsAhead() {
		withdrawn.preloaded = r.blueprint().preloaded(r.job.Program, exchange.Modules, r.prepared.packages())
	}
	if withdrawn != (withdrawal{}) {
		return withdrawn, nil
	}
	return withdrawal{}, r.showPackages()
}

func (r *Run) driverRequest() lang.Request {
	job, p := &r.job, r.prepared
	request := lang.Request{
		Program: job.Program, Args: r.trial.Args, Params: job.Params, Fields: p.analysis.Fields, Timeout: job.Timeout,
		Entry: job.Entry, Call: r.trial.Call, Graded: r.testing || job.Options.Plain,
		Mounts: r.mountPaths(anyMount), Outputs: r.lease.box.Dirs.Outputs,
		Echo: job.Options.Echo, Dialect: job.Options.Dialect, Log: job.Options.Log, Limit: MaxOutputBytes,
	}
	if request.Session = r.session != nil; request.Session && r.hasInput() {
		request.StdinFile = r.lease.box.Dirs.InputPath()
	}
	if p.abilities().ReportsImports {
		request.AskForPackages, request.Stdin = r.job.Policy.packages.Declares(r.need()), r.trial.Stdin.Text()
	} else {
		request.Env = r.packageEnv()
	}
	if job.Language.AllToolchains {
		request.Env = slices.Concat(request.Env, r.liveEnv(), r.visit.Exports())
	}
	return request
}

// packageEnv gives the variables that a driver which has already started needs for the program's packages.
func (r *Run) packageEnv() []string {
	p := r.prepared
	if p.packages() == nil {
		return nil
	}
	envOf := func(rt *toolchain.Runtime) []string {
		return r.lease.venv.Env(rt.Toolchain, slices.Concat(rt.Env, r.job.Policy.Env))
	}
	base := envOf(p.runtime)
	env := venv.PackageEnv(base, p.packages())
	if r.session != nil && p.runtime != p.own {
		// The driver may have started for a cell that needed no other toolchain.
		return append(venv.Changes(envOf(p.own), base), env...)
	}
	return env
}
