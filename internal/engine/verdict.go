package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sandpit/sandpit/internal/engine/hint"
	"github.com/sandpit/sandpit/internal/engine/output/redraw"
	"github.com/sandpit/sandpit/internal/lang"
	"github.com/sandpit/sandpit/internal/sandbox/tiers"
	"github.com/sandpit/sandpit/internal/text"
	"github.com/sandpit/sandpit/internal/text/jsonscan"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// evidenceSize is how much of the end of each stream is searched for a hint.
const evidenceSize = 8 << 10

// longestTrace holds the 1,024 frames that a JVM prints.
const longestTrace = 192 << 10

// judge makes the run's outcome, apart from its output and files. err is what stopped it, if anything did.
func (r *Run) judge(err error) *Outcome {
	exit := &r.ending.exit
	outcome := &Outcome{
		Duration: r.ending.duration, CPU: exit.CPU, PeakMemory: exit.PeakMemory, Isolation: r.prepared.isolation(),
		Signal: exit.Signal,
	}
	var denied []string
	if r.lease != nil {
		denied = r.lease.contacts.takeMissing()
	}
	if err != nil {
		outcome.Verdict = Blame(err)
	} else {
		outcome.Verdict = r.verdict(denied)
	}
	r.clearProgress()
	r.stderr.writeLines(outcome.diagnostics)
	r.stdout.ended.Store(true)
	r.stderr.ended.Store(true)
	if err == nil {
		r.allowForHost(outcome)
		outcome.Notes = append(outcome.Notes, r.limitNotes()...)
	}
	r.reportVisit(outcome)
	outcome.Notes = slices.Concat(outcome.Notes, r.job.unbuiltNotes(outcome.Status), r.uncopiedNotes(outcome.Status))
	outcome.Notes = append(outcome.Notes, isolationNotes(outcome.Isolation)...)
	if outcome.Status == StatusOK && !tiers.Unconfined(outcome.Isolation) {
		if note := hint.LeaksUnchecked(r.job.Program.Code, r.job.Program.Flags); note != "" {
			outcome.Notes = append(outcome.Notes, note)
		}
	}
	if outcome.Status == StatusOK && r.mayHaveGoneOn(denied) {
		// A program that catches its errors still leaves its caller wondering why.
		evidence := r.evidence(denied)
		if fix := cmp.Or(hint.Blocked(evidence), hint.FailedCommand(evidence)); fix != "" {
			outcome.Notes = append(outcome.Notes, fix)
		}
	}
	return outcome
}

// isolationNotes warns of a tier that does not confine.
func isolationNotes(tier string) []string {
	if !tiers.Unconfined(tier) {
		return nil
	}
	return []string{"this ran without a sandbox (isolation " + tier + "): it could reach the host's files and network"}
}

// verdict decides on a program that ran. Time and memory are decided by what the
// host saw, since the program can tamper with its driver.
func (r *Run) verdict(denied []string) Verdict {
	exit, limits := &r.ending.exit, r.job.Policy.Limits
	failure := func(status Status, code int, format string, args ...any) Verdict {
		return Verdict{Status: status, ExitCode: code, Message: fmt.Sprintf(format, args...)}
	}
	switch badValue := r.keepValue(); {
	case exit.OutOfMemory:
		return r.outOfMemory("")
	case exit.OutOfProcesses:
		return failure(StatusError, exitMemory,
			"the program passed its limit of %d processes and threads; the operator can raise --processes", limits.Processes)
	case exit.OutOfDisk:
		return failure(StatusError, exitMemory,
			"the program's files passed the limit of %d MiB; the operator can raise --disk", limits.Disk>>20)
	case r.passedCPULimit():
		return failure(StatusTimeout, exitTimeout, "the program passed its limit of %v of CPU time; %s",
			r.job.CPULimit, howToRaise(r.job.CPULimit < r.job.Policy.MaxTimeout, "cpu_limit_ms", "--max-timeout"))
	case r.ending.timedOut:
		return failure(StatusTimeout, exitTimeout, "timed out after %v; %s",
			r.job.Timeout, cmp.Or(hint.Blocked(r.evidence(denied)), r.howToGetMoreTime()))
	case r.ending.stopped:
		return failure(StatusError, exitMemory, "%v", ErrStopped)
	case exit.Code != 0 || !r.state.hasBegun():
		return r.explainFailure(r.evidence(denied))
	case badValue != "":
		return failure(StatusError, 1, "%s", badValue)
	}
	return Verdict{Status: StatusOK}
}

func (r *Run) outOfMemory(detail string) Verdict {
	fix := howToRaise(r.job.Memory < r.job.Policy.Limits.Memory, "memory_mb", "--memory")
	message := fmt.Sprintf("the program passed its memory limit of %d MiB%s; %s", r.job.Memory>>20, detail, fix)
	return Verdict{Status: StatusMemoryLimit, ExitCode: exitMemory, Message: message}
}

// explainFailure is the verdict on a program that failed within its limits.
func (r *Run) explainFailure(evidence hint.Evidence) Verdict {
	v := Verdict{Status: StatusError, ExitCode: cmp.Or(r.ending.exit.Code, 1), Message: hint.Explain(evidence)}
	// A shell's commands are not sized to the limit, so what they say tells nothing of it.
	if said := hint.OutOfMemory(evidence); said != "" && !r.job.Language.AllToolchains {
		return r.outOfMemory(" (" + said + ")")
	}
	v.Message = cmp.Or(r.explainMisplacedCopy(evidence), v.Message)
	if r.ending.report.Syntax {
		v.Status = StatusCompileError
	}
	installed := r.prepared.packages()
	if installed == nil {
		return v
	}
	if unbuilt := hint.Unbuilt(evidence, installed.Unbuilt); unbuilt != "" {
		v.Status, v.Message = StatusInstallError, unbuilt
	} else if len(installed.Notes) > 0 {
		v.Message += " (" + oneLine(strings.Join(installed.Notes, "; ")) + ")"
	}
	return v
}

func (r *Run) howToGetMoreTime() string {
	job, field := &r.job, "timeout_ms"
	switch {
	case job.Options.OneShot, job.Options.Compat && job.DefaultTimeout:
		return "--timeout can raise that"
	case job.Options.Compat:
		field = "timeout"
	}
	return howToRaise(job.Timeout < job.Policy.MaxTimeout, field, "--max-timeout")
}

func howToRaise(requestCan bool, field, flag string) string {
	if requestCan {
		return "`" + field + "` can raise that"
	}
	return "the operator can raise " + flag
}

// keepValue spools the entry function's value, or says why it cannot be returned.
func (r *Run) keepValue() (problem string) {
	report := &r.ending.report
	value := report.Result
	report.Result = ""
	switch {
	case report.ResultTooLarge:
		return fmt.Sprintf("the result is larger than %d MiB; write it to a file instead", MaxOutputBytes>>20)
	case report.Garbled:
		return "the program wrote to the descriptor that carries its result; it should use only those that it opened"
	case value == "":
		return ""
	case jsonscan.TooDeep(value, MaxJSONDepth):
		return fmt.Sprintf("the result is nested more than %d deep", MaxJSONDepth)
	case !json.Valid(text.ViewBytes(value)):
		return "the result is not valid JSON"
	}
	_, _ = r.output.Result.Write(text.ViewBytes(value)) // a spool buffer never fails
	return ""
}

func (r *Run) evidence(denied []string) hint.Evidence {
	policy, rt, dirs, tier := r.job.Policy, r.prepared.runtime, r.lease.box.Dirs, tierOf(r.prepared.runtime)
	hinter, _ := r.prepared.driver.(lang.Hinter)
	own := []string{dirs.Workspace, dirs.Home, dirs.Tmp, dirs.Private}
	return hint.Evidence{
		Code: r.job.Program.Code, Hinter: hinter,
		ExitCode: r.ending.exit.Code, Signal: r.ending.exit.Signal, Failure: r.ending.report.Failure,
		Output: redraw.String(r.output.Stdout.Tail(evidenceSize)),
		Errors: redraw.String(hint.Condense(r.output.Stderr.Tail(longestTrace), evidenceSize)),

		HasPackages: rt.Language.Packages != "", Provides: r.prepared.packages().Provides, NoInstall: r.job.Policy.NoInstall,
		WouldInstall: r.wouldInstall,

		Tier: tier, Offline: policy.isOffline(tier.Traits), CanInstall: r.visit != nil,
		Proxied: policy.proxy != nil, Denied: denied, Services: policy.services.Variables(),

		Visible: slices.Concat(r.mountPaths(anyMount), rt.Dirs, own, dirs.Outputs), Home: dirs.Home,
		Outputs: dirs.Outputs, Inputs: dirs.Inputs, Locate: r.locate, Inside: rt.Backend.Path,
		ReadOnly: r.mountPaths(isReadOnly), HasMounts: len(policy.Mounts) > 0,

		Compat: r.job.Options.Compat, InSession: r.session != nil, HasStdin: r.hasInput(),
		Disk: policy.Limits.Disk, Processes: policy.Limits.Processes,
	}
}

func (r *Run) wouldInstall(dependency string) bool {
	onHost := func(l *toolchain.Language) bool {
		return r.engine.placer.finder.Present([]*toolchain.Language{l})[l.ID]
	}
	return r.job.Policy.packages.WouldInstall(r.prepared.own, r.prepared.packages(), dependency, onHost)
}

// mayHaveGoneOn spares most successful runs the search of their output for an error that they went on after.
func (r *Run) mayHaveGoneOn(denied []string) bool {
	code := r.job.Program.Code
	return len(denied) > 0 || strings.Contains(code, "://") || strings.Contains(code, "install") ||
		strings.Contains(code, "download") || strings.Contains(r.output.Stderr.Tail(evidenceSize), ": command not found")
}

// allowForHost corrects the outcome of a program that ran, where the host had a hand in it.
func (r *Run) allowForHost(outcome *Outcome) {
	// Whether the program too stood still, or went on, cannot be told from here.
	if e := &r.ending; e.paused > 0 && !e.timedOut && e.duration > r.job.Timeout && !r.timedByCPU() {
		outcome.Retry = true
		outcome.Notes = append(outcome.Notes, fmt.Sprintf(
			"Sandpit was paused for %v during this run, so it cannot tell whether the program kept to its time limit",
			e.paused.Round(100*time.Millisecond)))
	}
	if installed := r.prepared.packages(); outcome.Status != StatusOK && installed != nil && installed.Incomplete {
		outcome.Retry = true
	}
	if outcome.Status != StatusError {
		return
	}
	printed := r.ending.report.Failure + r.output.Stdout.Tail(evidenceSize) + r.output.Stderr.Tail(evidenceSize)
	policy := r.job.Policy
	if err := r.lease.box.HostDiskFull(printed, policy.Limits.Disk, writableFolders(policy.Mounts)...); err != nil {
		outcome.Retry, outcome.Message = true, err.Error()
	}
}
