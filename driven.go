package sandpit

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/sandpit/sandpit/internal/deps"
	"github.com/sandpit/sandpit/internal/driver"
	"github.com/sandpit/sandpit/internal/watchdog"
)

// callDriver runs a program through the interpreter that waits for it.
func (r *Runner) callDriver(ctx context.Context, x *execution, p *driver.Process, w *watchdog.Watchdog) error {
	fields, input, inSession := r.runFields(x), x.input(), x.session != nil
	if inSession {
		fields["stdin"] = x.stdinFile()
	} else if input == nil {
		p.NoInput()
	}
	p.Redirect(x.stdout, x.stderr)
	if x.committed = r.reachesOut(x); x.committed {
		x.ran.Store(true)
		w.Limit(freshPatience, errStalled)
	}
	x.start = time.Now()
	report, refused := p.Call(driver.Call{
		Fields: fields, Session: inSession, Limit: MaxOutputBytes, Log: x.options.Log,
		Packages: func(modules []string, script string) error {
			w.Unlimit()
			defer w.Limit(freshPatience, errStalled)
			err := r.installForDriver(ctx, x, modules, script)
			x.start = time.Now()
			if err == nil {
				err = r.preferLoaded(x, modules, x.packages)
			}
			if err != nil {
				x.committed = false // The driver waits for this answer before it begins.
				return err
			}
			return x.showPackages()
		},
		Started: func() {
			x.begin(w)
			if inSession {
				return
			}
			w.Steps(p.Kill)
			// Not sooner: what a sandbox has been fed cannot be given to its replacement.
			if input != nil {
				go feed(p.Stdin, input)
			}
		},
	})
	x.report = report
	if refused != nil && !inSession {
		return refused
	}
	var err error
	if report.Done {
		w.Unlimit()
		x.exit, err = x.sandbox.box.Sync(context.Background())
		x.exit.Code = report.Code
	} else {
		x.exit, err = p.Wait(context.Background())
	}
	return cmp.Or(refused, err)
}

// installForDriver installs what a waiting driver asked for. A run that yields its
// slot meanwhile gives up its sandbox too, and the error is then errYielded.
func (r *Runner) installForDriver(ctx context.Context, x *execution, modules []string, script string) error {
	install := func() error { return r.install(ctx, x.job, modules, script) }
	if x.session != nil || x.options.Once {
		return x.turn.yieldDuring(ctx, install, nil)
	}
	var after error
	err := x.turn.yieldDuring(ctx, install, func() {
		x.sandbox.Close()
		after = errYielded
	})
	return cmp.Or(err, after)
}

// runFields are the fields of the driver's run message.
func (r *Runner) runFields(x *execution) map[string]string {
	var sources []string
	for _, file := range x.program.Files[1:] {
		sources = append(sources, file.Path)
	}
	fields := map[string]string{
		"main": x.program.Main, "sources": driver.List(sources), "mounts": driver.List(r.mountPaths(x.job, false)),
		"args": driver.List(x.args), "params": string(x.request.Params),
		"echo": when(x.options.Echo), "session": when(x.session != nil), "dialect": x.options.Dialect,
	}
	if driver.ReportsImports(x.language.Driver) {
		fields["ask"] = when(deps.Declares(x.need()))
	} else {
		fields["env"] = driver.List(r.driverEnv(x))
	}
	if x.script != nil {
		maps.Copy(fields, x.script.Fields)
	}
	return fields
}

// mountPaths lists the operator's mounts as the job's sandbox names them.
func (r *Runner) mountPaths(j *job, onlyReadOnly bool) (paths []string) {
	for _, mount := range r.policy.Mounts {
		if !onlyReadOnly || !mount.Writable {
			paths = append(paths, j.runtime.Backend.Path(mount.Path))
		}
	}
	return paths
}

// when encodes a flag of the run message.
func when(set bool) string {
	if set {
		return "1"
	}
	return ""
}
