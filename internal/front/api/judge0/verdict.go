package judge0

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/sandpit/sandpit/internal/engine"
)

// A result is what came of a submission. Judge0 gives null for each text that is empty.
type result struct {
	status                                 status
	stdout, stderr, compileOutput, message string
	// ran says that the figures below are set.
	ran              bool
	exitCode, signal int
	cpu, wall        time.Duration
	memory           int64
}

// exitTimeout is the exit code that Sandpit gives a compiler which ran out of time.
const exitTimeout = 124

// judge gives the result of one run. The messages are those of isolate, Judge0's sandbox.
func (s *submission) judge(o *engine.Outcome, cpuLimit time.Duration, stdout, stderr *capture) *result {
	r := &result{ran: true, cpu: o.CPU, wall: o.Duration, memory: o.PeakMemory}
	var tooMuch, tooManyErrors bool
	r.stdout, tooMuch = stdout.content()
	r.stderr, tooManyErrors = stderr.content()
	switch expected, expects := s.inputs[expectedOutput]; {
	case o.Retry:
		r.status, r.message = internalError, cmp.Or(o.Message, "the host disturbed the run; submit it again")
	case tooMuch || tooManyErrors:
		r.killedBy(sigxfsz)
	case o.Status == engine.StatusTimeout && cpuLimit > 0 && o.CPU > cpuLimit:
		r.status, r.message = timeLimitExceeded, "Time limit exceeded"+s.noteOn(perProcessTime)
	case o.Status == engine.StatusTimeout:
		r.status, r.message = timeLimitExceeded, "Time limit exceeded (wall clock)"
	case o.Status == engine.StatusMemoryLimit:
		// Judge0 has no status for it, so sites look for this exit code.
		r.exitedWith(o.ExitCode)
		r.message += s.noteOn(perProcessMemory)
	case o.Signal != 0:
		r.killedBy(o.Signal)
	case o.Status != engine.StatusOK:
		r.exitedWith(o.ExitCode)
	case expects && !matches(expected, r.stdout):
		r.status = wrongAnswer
	default:
		r.status = accepted
	}
	return r
}

// noteOn is for a program that passed a limit which the site may have meant for each process.
func (s *submission) noteOn(perProcessLimit string) string {
	if isOn, _ := s.settings[perProcessLimit].(bool); isOn {
		return " (the limit was for all processes together)"
	}
	return ""
}

func (r *result) killedBy(signal int) {
	r.status, r.signal, r.message = statusOfSignal(signal), signal, fmt.Sprintf("Caught fatal signal %d", signal)
}

func (r *result) exitedWith(code int) {
	r.status, r.exitCode, r.message = nonZeroExit, code, fmt.Sprintf("Exited with error status %d", code)
}

// notRun gives the result of a program that did not begin.
func (s *submission) notRun(o engine.SeriesOutcome) *result {
	switch {
	case o.Status != engine.StatusCompileError || o.Retry:
		return &result{status: internalError, message: o.Message}
	case o.ExitCode == exitTimeout:
		return &result{status: compilationError, compileOutput: "Compilation time limit exceeded."}
	case s.language.compiles || s.language.isMultiFile():
		return &result{status: compilationError, compileOutput: o.Stderr}
	}
	// On Judge0 the interpreter would have started, and failed at once.
	r := &result{ran: true, stderr: o.Stderr}
	if r.exitedWith(1); s.mergesOutput {
		r.stdout, r.stderr = r.stderr, ""
	}
	return r
}

// average gives the last of several runs the mean of their CPU time and memory.
func (r *result) average(runs []*result) {
	var cpu time.Duration
	var memory int64
	for _, run := range runs {
		cpu, memory = cpu+run.cpu, memory+run.memory
	}
	r.cpu, r.memory = cpu/time.Duration(len(runs)), memory/int64(len(runs))
}

// matches is Judge0's comparison, which ignores space at the end of each line and of the text.
// Judge0 fails a program that rightly prints nothing, and this does not.
func matches(expected, output string) bool {
	const space = " \t\n\v\f\r\x00"
	expected, output = strings.TrimRight(expected, space), strings.TrimRight(output, space)
	for expected != "" || output != "" {
		var want, got string
		want, expected, _ = strings.Cut(expected, "\n")
		got, output, _ = strings.Cut(output, "\n")
		if strings.TrimRight(want, space) != strings.TrimRight(got, space) {
			return false
		}
	}
	return true
}
