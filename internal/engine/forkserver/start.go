package forkserver

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/sandpit/sandpit/internal/lang"
	"github.com/sandpit/sandpit/internal/lang/venv"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// start starts a fork server. ended is closed when it can fork no more.
func start(ctx context.Context, plan Plan, spec sandbox.Spec) (_ *sandbox.Box, ended <-chan struct{}, _ error) {
	spec.ForkServer, spec.Proxy, spec.Services = true, nil, nil
	box, err := plan.Runtime.Start(ctx, spec)
	if err != nil {
		return nil, nil, err
	}
	if plan.Forker == nil {
		return box, box.Done(), nil
	}
	interpreter, err := startInterpreter(ctx, plan, box)
	if err != nil {
		return nil, nil, errors.Join(err, box.Close())
	}
	return box, interpreter.Done(), nil
}

func startInterpreter(ctx context.Context, plan Plan, box *sandbox.Box) (*lang.Process, error) {
	launch := plan.Forker.LaunchForkServer(plan.Runtime.Toolchain, box.Dirs, plan.Modules)
	launch.Command = plan.Start.Apply(launch.Command)
	launch.Command.Linger = true // Its end must not be that of the runs within.
	v, err := plan.Venv.Create(box)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(v.Show(plan.Runtime.Backend, plan.Packages), box.Put(box.Dirs.ForkServer, launch.Files)); err != nil {
		return nil, err
	}
	return plan.open(ctx, box, v, launch.Command)
}

// startWithin starts a sandbox within a fork server. Both have the same virtual environment, at the same path.
func startWithin(ctx context.Context, plan Plan, spec sandbox.Spec) (s Started, err error) {
	if s.Box, err = plan.Runtime.Start(ctx, spec); err != nil {
		return s, err
	}
	if s.Venv, err = plan.Venv.Create(s.Box); err == nil {
		err = s.Venv.Link(plan.Runtime.Backend, plan.Packages)
	}
	if err == nil && plan.Forker != nil {
		command := plan.Start.Apply(plan.Forker.Launch(plan.Runtime.Toolchain, s.Box.Dirs, plan.Start).Command)
		command.Fork = true
		s.Driver, err = plan.open(ctx, s.Box, s.Venv, command)
	}
	if err != nil {
		s.Box.Close()
	}
	return s, err
}

// open starts a command of the plan's interpreter, whose files are already in the fork server's folder.
func (plan Plan) open(ctx context.Context, box *sandbox.Box, v *venv.Venv, command sandbox.Command) (*lang.Process, error) {
	command.Env = slices.Concat(command.Env, plan.Env)
	command = v.Activate(plan.Runtime.Toolchain, command)
	return lang.Open(ctx, box, plan.Runtime.Language.Driver, plan.Forker, lang.Launch{Command: command})
}
