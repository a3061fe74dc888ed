package sandpit

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandpit/sandpit/internal/build"
	"github.com/sandpit/sandpit/internal/call"
	"github.com/sandpit/sandpit/internal/deps"
	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/script"
)

// A job is a request on its way to being run, once or for each test case.
type job struct {
	request Request
	options call.Options
	arrived time.Time
	event   call.Event

	// Set by validate.
	language *language.Language
	program  *language.Program
	limits   limits
	notes    []string

	session *session
	// testing says that the program runs for several cases.
	testing bool

	// Set by prepare. script and product are nil for a language without that step.
	runtime *language.Runtime
	script  *script.Prepared
	product *build.Product

	// The packages are resolved once, by prepare or for the first driver that asks.
	installing sync.Mutex
	resolved   bool
	packages   *deps.Environment
	installErr error

	// ran says that some of the program may have run.
	ran atomic.Bool
	// reported says that progress is on show, and finished that none may follow.
	reported, finished atomic.Bool
}

// newJob returns a context whose progress reports reach both the adapter and the request.
func newJob(ctx context.Context, request Request) (context.Context, *job) {
	j := &job{request: request, options: call.From(ctx), arrived: time.Now()}
	if j.options.Progress == nil && request.Progress == nil {
		return ctx, j
	}
	return call.With(ctx, func(o *call.Options) { o.Progress = j.progress }), j
}

// progress drops what is reported late, since an install outlives a caller that gave up.
func (j *job) progress(message string) {
	if j.finished.Load() {
		return
	}
	j.reported.Store(true)
	if j.options.Progress != nil {
		j.options.Progress(message)
	}
	if j.request.Progress != nil {
		j.request.Progress(message)
	}
}

// clearProgress tells an adapter that the slow steps are over.
func (j *job) clearProgress() {
	if j.reported.Swap(false) && j.options.Progress != nil {
		j.options.Progress("")
	}
}

func (j *job) newID() string {
	if j.options.NewID != nil {
		return j.options.NewID()
	}
	return rand.Text()
}

// installed lists the packages that this call installed.
func (j *job) installed() []string {
	if j.packages == nil {
		return nil
	}
	return j.packages.Installed
}

// release lets the cache evict the job's packages, unless a session has taken them over.
func (j *job) release() {
	if j.session == nil {
		j.packages.Release()
	}
	j.resolved = false
}

// finish tells an adapter how the call went.
func (j *job) finish(status Status, runMS float64, err error) {
	j.finished.Store(true)
	if j.options.Observe == nil {
		return
	}
	e := j.event
	e.Caller, e.Status = j.options.Caller, string(status)
	e.RunTime, e.Total = time.Duration(runMS*float64(time.Millisecond)), time.Since(j.arrived)
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		e.Status = "cancelled"
	}
	if j.language != nil {
		e.Language = j.language.ID
	}
	if j.runtime != nil {
		e.Isolation = j.runtime.Backend.Name()
	}
	if j.product != nil {
		e.Build = hitOrMiss(j.product.Cached)
	}
	if j.packages != nil {
		e.Packages = hitOrMiss(len(j.installed()) == 0)
	}
	j.options.Observe(e)
}

func hitOrMiss(hit bool) string {
	if hit {
		return "hit"
	}
	return "miss"
}
