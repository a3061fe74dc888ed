// Package unconfined is the tier "none": programs run with all the rights of
// Sandpit's user. They still get folders and an environment of their own, and
// the limits that can be polled.
package unconfined

import (
	"context"
	"errors"
	"os"
	"runtime"
	"syscall"

	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/sandbox"
)

const name = "none"

var traits = sandbox.Traits{PrivateToolchains: true, AnySystem: true, Steady: true}

// Tier describes the tier.
var Tier = sandbox.Tier{Name: name, Traits: traits, New: New}

type backend struct{ options sandbox.Options }

// New returns the backend.
func New(options sandbox.Options) sandbox.Backend { return backend{options} }

func (backend) Name() string            { return name }
func (backend) Traits() sandbox.Traits  { return traits }
func (backend) Path(host string) string { return host }
func (backend) Close() error            { return nil }

func (b backend) Start(ctx context.Context, spec sandbox.Spec) (*sandbox.Box, error) {
	if spec.Proxy != nil {
		return nil, sandbox.Refuse("isolation none cannot hold a program to a list of hosts; use another tier, or --network host")
	}
	self, err := b.options.Program()
	if err != nil {
		return nil, err
	}
	var copies sandbox.Copies
	if spec.HasCopies() {
		view, err := sandbox.Resolve(spec)
		if err != nil {
			return nil, err
		}
		copies = view.Copies()
	}
	scratch, err := sandbox.NewScratch("")
	if err != nil {
		return nil, err
	}
	scratch.Hold(copies)
	if err := copies.MakeRoom(ctx, &spec.Limits); err != nil {
		return nil, errors.Join(err, scratch.Remove())
	}
	launched, err := b.options.Launch(syscall.SysProcAttr{}, nil)
	if err != nil {
		return nil, errors.Join(err, scratch.Remove())
	}
	if spec.ShowSelf {
		scratch.Dirs.Self = self
	}
	limits := spec.Limits
	spec.HostNetwork = true
	return sandbox.Attach(ctx, sandbox.Guest{
		Stream: launched.Stream, Dirs: scratch.Dirs, Copies: copies, Env: systemEnv(scratch.Dirs),
		Release: sandbox.ReleaseInOrder(launched.Wait, scratch.Remove),
		Plan: confine.Plan{
			Scratch: scratch.Path,
			Links:   sandbox.HomeLinks(spec.Mounts, scratch.Dirs.Home, copies.Inside(b.Path)),
			Watch:   &confine.Watch{Memory: limits.Memory, Processes: limits.Processes, CPUs: limits.CPUs, Disk: limits.Disk},
		},
	}, spec)
}

// systemEnv is what Windows programs cannot start without.
func systemEnv(dirs sandbox.Dirs) []string {
	if runtime.GOOS != "windows" {
		return nil
	}
	system := os.Getenv("SystemRoot")
	return []string{
		"SystemRoot=" + system, "PATH=" + system + `\System32;` + system,
		"ComSpec=" + os.Getenv("ComSpec"), "PATHEXT=" + os.Getenv("PATHEXT"),
		"USERPROFILE=" + dirs.Home, "TEMP=" + dirs.Tmp, "TMP=" + dirs.Tmp,
	}
}

func (b backend) Probe(ctx context.Context) (sandbox.Report, error) {
	box, err := b.Start(ctx, sandbox.Spec{Limits: sandbox.Limits{Memory: 256 << 20}})
	if err != nil {
		return sandbox.Report{}, err
	}
	report := sandbox.Report{
		Gives: []string{"Limits on time and output, a private working folder and a clean environment.", sandbox.CopiesAreMade},
		Lacks: []string{"There is no sandbox: a program can read and change all that you can, and use the network. " +
			"Use --isolation auto."},
	}
	if !box.SeesRunningCPU {
		report.Lacks = append(report.Lacks, "Memory, processes, disk, cores and CPU time are not limited on this system.")
	}
	return report, box.Close()
}
