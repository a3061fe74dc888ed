package native

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/sandpit/sandpit/internal/cgroup"
	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// firstInherited is the descriptor of a guest's first inherited file.
const firstInherited = 4

// Draft is a sandbox being set up. Launch or Discard ends it.
type Draft struct {
	sandbox.Guest
	// Files are what the guest inherits.
	Files    []*os.File
	releases []func() error
}

// Inherit passes a file to the guest, and returns its descriptor there.
func (d *Draft) Inherit(file *os.File) int {
	d.Files = append(d.Files, file)
	return d.NextDescriptor() - 1
}

// NextDescriptor is the guest's first descriptor after those that it inherits.
func (d *Draft) NextDescriptor() int { return firstInherited + len(d.Files) }

// OnRelease adds something to undo once the guest has ended.
func (d *Draft) OnRelease(release func() error) { d.releases = append(d.releases, release) }

// Launch starts the guest, in nest unless that is nil, and returns its sandbox.
func (d *Draft) Launch(ctx context.Context, options sandbox.Options, nest *confine.Nest, spec sandbox.Spec) (*sandbox.Box, error) {
	var attr syscall.SysProcAttr
	if nest != nil {
		attr = nest.Attributes()
	}
	var launched *sandbox.Launched
	err := confine.WithGuestSlack(func() (err error) {
		launched, err = options.Launch(attr, d.Files)
		return err
	})
	if err == nil && nest != nil {
		if err = nest.MapIDs(launched.Cmd.Process.Pid); err != nil {
			err = errors.Join(err, launched.Stream.Close(), launched.Wait())
		}
	}
	if err != nil {
		return nil, d.Discard(fmt.Errorf("starting the guest: %w", err))
	}
	d.Stream = launched.Stream
	return d.Attach(ctx, launched.Wait, spec)
}

// Attach is Launch for a guest that has been started on d.Stream and that wait waits for.
func (d *Draft) Attach(ctx context.Context, wait func() error, spec sandbox.Spec) (*sandbox.Box, error) {
	d.closeFiles()
	d.Release = sandbox.Then(append([]func() error{wait}, d.releases...)...)
	if spec.ShowSelf {
		d.Dirs.Self = sandbox.Self
	}
	return sandbox.Attach(ctx, d.Guest, spec)
}

// Discard undoes the draft and returns cause.
func (d *Draft) Discard(cause error) error {
	d.closeFiles()
	return errors.Join(cause, sandbox.Then(d.releases...)())
}

func (d *Draft) closeFiles() {
	for _, file := range d.Files {
		file.Close()
	}
}

// Probe starts a sandbox and a process in it, and adds how limits are enforced to a report.
func Probe(ctx context.Context, backend sandbox.Backend, report sandbox.Report) (sandbox.Report, error) {
	box, err := backend.Start(ctx, sandbox.Spec{Limits: sandbox.Limits{Memory: 256 << 20, Disk: 1 << 20, Processes: 16}})
	if err != nil {
		return sandbox.Report{}, err
	}
	defer box.Close()
	var output strings.Builder
	exit, err := box.Run(ctx, sandbox.Command{Args: []string{"/usr/bin/env", "--"}, Stderr: &output})
	if err == nil && exit.Code != 0 {
		err = fmt.Errorf("a test process ended with code %d: %s", exit.Code, strings.TrimSpace(output.String()))
	}
	if err != nil {
		return sandbox.Report{}, err
	}
	if parent, err := cgroup.Find(sandbox.Passing); err == nil {
		report.Gives = append(report.Gives, fmt.Sprintf("Memory and processes are limited by a cgroup (v%d).", parent.Version))
	} else {
		report.Lacks = append(report.Lacks, fmt.Sprintf("Memory and CPU are polled, so a program can overshoot before it is stopped (%v). "+
			"Run Sandpit in a systemd login session, or in a unit with Delegate=yes.", err))
	}
	return report, nil
}
