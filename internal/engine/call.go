package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandpit/sandpit/internal/engine/output"
	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/progress"
)

// A call is a Job in progress. It has one Run, or one for each trial of a Series.
type call struct {
	engine *Engine
	job    Job
	// session is nil for a single run.
	session *session
	// testing says that the program runs for test cases.
	testing bool
	notes   []string

	arrived time.Time
	event   Event
	// contacts is nil without an audit log. A Series shares its own with its helpers.
	contacts *contacts

	listener progress.Listener
	// reported says that progress is on show, and finished that none may follow.
	reported, finished atomic.Bool
	// anyBegan says that one of its runs has begun.
	anyBegan atomic.Bool

	// latest is the last preparation that succeeded, which test cases share.
	latest atomic.Pointer[prepared]
	mu     sync.Mutex
	// held are the packages that the call must release.
	held []*packages.Environment
}

// newCall returns a context whose progress reports reach both its own listener and the job's.
func (e *Engine) newCall(ctx context.Context, job Job) (context.Context, *call) {
	if job.Options.Offline {
		job.Policy = job.Policy.offline()
	}
	c := &call{engine: e, job: job, notes: slices.Clip(job.Notes), arrived: time.Now(), listener: progress.From(ctx)}
	if e.audit != nil {
		c.contacts = new(contacts)
	}
	if c.listener == nil && job.Progress == nil {
		return ctx, c
	}
	return progress.With(ctx, c.report), c
}

func (c *call) newRun(trial Trial) *Run {
	r := &Run{call: c, trial: trial, prepared: c.latest.Load()}
	r.output = output.NewRecord(c.engine.spool, MaxOutputBytes)
	r.stdout = &stream{kept: r.output.Stdout, live: trial.Stdout, last: &r.printed}
	r.stderr = &stream{kept: r.output.Stderr, live: trial.Stderr, last: &r.printed}
	if trial.Printed != nil {
		wrote := func() {
			stdout, _ := r.output.Stdout.Size()
			stderr, _ := r.output.Stderr.Size()
			trial.Printed(stdout, stderr)
		}
		r.stdout.wrote, r.stderr.wrote = wrote, wrote
	}
	return r
}

// report drops what comes late, since an install outlives a caller that gave up.
func (c *call) report(message string) {
	if c.finished.Load() {
		return
	}
	c.reported.Store(true)
	if c.listener != nil {
		c.listener(message)
	}
	if c.job.Progress != nil {
		c.job.Progress(message)
	}
}

// clearProgress tells the context's listener that the slow steps are over.
func (c *call) clearProgress() {
	if c.reported.Swap(false) && c.listener != nil {
		c.listener("")
	}
}

func (o *Options) newID() string {
	if o.NewID != nil {
		return o.NewID()
	}
	return rand.Text()
}

// holdPackages keeps them in the cache until the call ends. A session holds its own.
func (c *call) holdPackages(installed *packages.Environment) {
	if c.session == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.held = append(c.held, installed)
	}
}

func (c *call) releasePackages() {
	for _, installed := range c.held {
		installed.Release()
	}
}

// finish tells the audit log and the observer how the call went. p is nil where nothing was prepared.
func (c *call) finish(p *prepared, v Verdict, runTime time.Duration) {
	c.finished.Store(true)
	if c.job.Uploads != nil {
		c.job.Uploads.Release()
	}
	if c.job.Options.Observe == nil && c.engine.audit == nil {
		return
	}
	e := c.event
	if e.Call, e.Reason, e.CodeSHA256 = "run", Reason(v.Err), c.job.CodeSHA256; c.testing || c.job.isTest {
		e.Call = "test"
	}
	e.Caller, e.Status, e.Isolation = c.job.Options.Caller, string(v.Status), p.isolation()
	e.RunTime, e.Total, e.Tag = runTime, time.Since(c.arrived), c.job.Tag
	if isCancellation(v.Err) {
		e.Status = "cancelled"
	} else if errors.Is(v.Err, errRepeated) {
		e.Status = "repeated"
	}
	if c.job.Language != nil {
		e.Language = c.job.Language.ID
	}
	if p != nil && p.product != nil {
		e.Build = hitOrMiss(p.product.Cached)
	}
	if p != nil && p.packages() != nil {
		e.Packages = hitOrMiss(len(p.installed()) == 0)
	}
	if c.contacts != nil {
		e.Contacts = c.contacts.take(true)
		e.HostsUnseen = e.Isolation != "" && (c.job.Policy.HostNetwork || !p.runtime.Backend.Traits().Confines)
		c.engine.Record(e)
	}
	if c.job.Options.Observe != nil {
		c.job.Options.Observe(e)
	}
}

// finishAnyway is deferred, so that a call that ends in a panic has its line too.
func (c *call) finishAnyway() {
	if !c.finished.Load() {
		c.finish(c.latest.Load(), Verdict{Status: StatusInternalError}, 0)
	}
}

func hitOrMiss(hit bool) string {
	if hit {
		return "hit"
	}
	return "miss"
}
