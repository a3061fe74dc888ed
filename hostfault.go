package sandpit

import (
	"fmt"
	"time"
)

// allowForHost corrects the result of a program that ran, where the host had a hand in it.
func (r *Runner) allowForHost(x *execution, result *Result) {
	// Whether the program too stood still, or went on, cannot be told from here.
	if x.paused > 0 && !x.timedOut && x.duration > x.limits.timeout {
		result.Retry = true
		result.Notes = append(result.Notes, fmt.Sprintf(
			"Sandpit was paused for %v during this run, so it cannot tell whether the program kept to its time limit",
			x.paused.Round(100*time.Millisecond)))
	}
	if result.Status != StatusOK && x.packages != nil && x.packages.Incomplete {
		result.Retry = true
	}
	if result.Status != StatusError {
		return
	}
	output := x.report.Failure + x.output.Stdout.Tail(evidenceSize) + x.output.Stderr.Tail(evidenceSize)
	if err := x.sandbox.box.HostDiskFull(output, r.policy.Disk, r.policy.writableMounts()...); err != nil {
		result.Retry, result.Error = true, err.Error()
	}
}
