package engine

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// ID names a started run. Its Outcome has the same one, if the run is kept for ReadFile.
func (r *Run) ID() string { return r.id() }

// Done is closed when Wait would return at once.
func (r *Run) Done() <-chan struct{} { return r.done }

// Wait returns the outcome, which is never nil.
func (r *Run) Wait() *Outcome {
	<-r.done
	if r.panicked != nil {
		panic(r.panicked)
	}
	if r.outcome == nil {
		// A callback ended the run's goroutine, as a test's Fatal does.
		runtime.Goexit()
	}
	return r.outcome
}

// keepPanic passes a panic on to Wait, where a server recovers from it and fails only that call.
func (r *Run) keepPanic() {
	if cause := recover(); cause != nil {
		r.panicked = fmt.Errorf("%v\n\n%s", cause, debug.Stack())
	}
}

// Stop ends the run as the end of its context would. Wait then gives the output up to there.
func (r *Run) Stop() { r.stop() }

// Output returns what the program has printed so far, cut to the job's MaxOutput.
func (r *Run) Output() (stdout, stderr string) {
	stdout, stderr = r.stdout.text(r.job.MaxOutput), r.stderr.text(r.job.MaxOutput)
	// The buffers may have been released once the streams had ended.
	if r.stdout.ended.Load() {
		outcome := r.Wait()
		return outcome.Stdout, outcome.Stderr
	}
	return stdout, stderr
}
