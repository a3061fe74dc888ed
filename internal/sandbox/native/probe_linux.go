package native

import (
	"context"
	"fmt"
	"strings"

	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/cgroup"
)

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
	if parent, err := cgroup.Find(sandbox.Transient); err == nil {
		report.Gives = append(report.Gives, fmt.Sprintf("Memory and processes are limited by a cgroup (v%d).", parent.Version))
	} else {
		report.Lacks = append(report.Lacks, fmt.Sprintf(
			"Memory and CPU are polled, so a program can overshoot before it is stopped (%v). "+
				"Run Sandpit in a systemd login session, or in a unit with Delegate=yes.", err))
	}
	return report, nil
}
