package packages

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sandpit/sandpit/internal/packages/gateway"
)

const (
	// MaxMisses is how many things that do not exist a program may ask the indexes for. Each name could carry data out.
	MaxMisses = 48
	// maxAsking bounds the questions in flight, and so how far a burst can pass MaxMisses.
	maxAsking = 12
	// maxFetchedListed and maxProblems bound what a result says of a visit.
	maxFetchedListed, maxProblems = 100, 5
)

// A Visit is one call's use of a RunGateway.
type Visit struct {
	g   *RunGateway
	ctx context.Context
	end context.CancelFunc
	// indexes are by their ecosystems' names.
	indexes map[string]func() (*index, error)
	asking  chan struct{}

	mu      sync.Mutex
	opened  []*index
	fetched map[string]bool
	// misses are the requests that the indexes lacked or turned down.
	misses   map[question]bool
	problems []string
	// hostFailed says that a problem was an index's or the host's.
	hostFailed bool
	// waiting counts the questions in flight, of which there have been some since waitingSince.
	waiting      int
	waitingSince time.Time
	waited       time.Duration
}

// An index is one ecosystem's part in a Visit.
type index struct {
	gateway.Mirror
	ecosystem Mirrored
	gateway   *gateway.Gateway
	client    *gateway.Client
	// settingsKey is in the keys of its downloads.
	settingsKey string
	allowed     *closure
}

// A question is a request to one index.
type question struct {
	*index
	gateway.Request
}

// Begin opens the gateway until the Visit ends.
func (g *RunGateway) Begin() *Visit {
	v := &Visit{
		g: g, indexes: map[string]func() (*index, error){}, asking: make(chan struct{}, maxAsking),
		fetched: map[string]bool{}, misses: map[question]bool{},
	}
	v.ctx, v.end = context.WithCancel(context.Background())
	for _, e := range g.m.mirrored() {
		v.indexes[e.Name()] = sync.OnceValues(func() (*index, error) { return v.openIndex(e) })
	}
	g.visit.Store(v)
	return v
}

func (v *Visit) openIndex(e Mirrored) (*index, error) {
	m := v.g.m
	q, err := m.operatorsQuery(e, v.g.site.Toolchain(e.Language()).Root)
	if err != nil {
		return nil, err
	}
	routes, err := e.Routes(q, m.options)
	if err != nil {
		return nil, err
	}
	x := &index{ecosystem: e, settingsKey: q.settingsKey}
	x.gateway, _ = gateway.Open(v.ctx, routes[0])
	context.AfterFunc(v.ctx, x.gateway.Close)
	server, err := x.gateway.Server(routes[0].Kind)
	if err != nil {
		return nil, err
	}
	x.Mirror, x.client = server.(gateway.Mirror), x.gateway.Client(routes[0].Kind)
	x.allowed = newClosure(e, m.options.Allow)
	v.mu.Lock()
	defer v.mu.Unlock()
	v.opened = append(v.opened, x)
	return x, nil
}

// serve answers a request for a path beneath an index. Nothing but what Parse finds in that path goes any further.
func (v *Visit) serve(w http.ResponseWriter, r *http.Request, e Mirrored, base, path string) error {
	x, err := v.indexes[e.Name()]()
	if err != nil {
		return v.note(err)
	}
	request, ok := x.Parse(path)
	if !ok || len(path) > MaxSpecLength {
		return gateway.ErrNotFound
	}
	if err := v.permit(x, request); err != nil {
		return v.note(err)
	}
	if request.File != "" {
		return v.note(v.serveFile(w, r, x, request))
	}
	var listing gateway.Listing
	request.Base = base
	err = v.ask(question{x, request}, func() (err error) {
		if listing, err = x.Listing(v.ctx, request); err == nil && len(listing.Body) == 0 {
			// Some indexes answer so for any name.
			v.miss(question{x, request})
		}
		return err
	})
	if err == nil {
		w.Header().Set("Content-Type", listing.Type)
		_, _ = w.Write(listing.Body)
	}
	return v.note(err)
}

// ask is the one way to an index. The question runs to its end even if the program hangs up, so that every miss is counted.
func (v *Visit) ask(q question, send func() error) error {
	if v.g.m.options.NoInstall {
		return gateway.Refuse("--no-install forbids asking the package indexes; only files that are already cached are served")
	}
	select {
	case v.asking <- struct{}{}:
		defer func() { <-v.asking }()
	case <-v.ctx.Done():
		return v.ctx.Err()
	}
	v.mu.Lock()
	closed := len(v.misses) >= MaxMisses
	if v.waiting++; v.waiting == 1 {
		v.waitingSince = time.Now()
	}
	v.mu.Unlock()
	defer func() {
		v.mu.Lock()
		defer v.mu.Unlock()
		if v.waiting--; v.waiting == 0 {
			v.waited += time.Since(v.waitingSince)
		}
	}()
	if closed {
		return gateway.Refuse("the package gateway closed after %d requests for things that the indexes do not have", MaxMisses)
	}
	err := send()
	if errors.Is(err, gateway.ErrNotFound) || errors.As(err, new(*gateway.Fault)) {
		v.miss(q)
	}
	return err
}

func (v *Visit) miss(q question) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.misses[q] = true
}

func (v *Visit) refuse(format string, args ...any) error {
	return v.note(gateway.Refuse(format, args...))
}

// note keeps an error for the result, since few package managers show the body of a refusal.
func (v *Visit) note(err error) error {
	if err == nil || errors.Is(err, gateway.ErrNotFound) || v.ctx.Err() != nil {
		return err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.hostFailed = v.hostFailed || !gateway.IsFinal(err) && !errors.Is(err, ErrSpec)
	if len(v.problems) < maxProblems && !slices.Contains(v.problems, err.Error()) {
		v.problems = append(v.problems, err.Error())
	}
	return err
}

// Waited gives how long the program has waited for an index so far, up to the time limit of an install.
func (v *Visit) Waited() time.Duration {
	v.mu.Lock()
	defer v.mu.Unlock()
	waited := v.waited
	if v.waiting > 0 {
		waited += time.Since(v.waitingSince)
	}
	return min(waited, v.g.m.options.Timeout)
}

// End closes the gateway. It may be called twice, and on nil.
func (v *Visit) End() {
	if v != nil {
		v.g.visit.CompareAndSwap(v, nil)
		v.end()
	}
}

// A Report says what a program did with the gateway.
type Report struct {
	// Fetched lists the packages whose files it was given.
	Fetched []string
	Notes   []string
	// HostFailed says that an index or the host failed. If the program did too, the same request may succeed later.
	HostFailed bool
}

// Report is for a Visit that has ended. failure is the end of the program's output if it failed, and otherwise empty.
func (v *Visit) Report(failure string) Report {
	v.mu.Lock()
	defer v.mu.Unlock()
	report := Report{Fetched: slices.Sorted(maps.Keys(v.fetched)), Notes: slices.Clone(v.problems), HostFailed: v.hostFailed}
	for _, x := range v.opened {
		if reason := x.gateway.Withheld(failure); reason != "" {
			report.Notes = append(report.Notes, reason)
		}
	}
	if total := len(report.Fetched); total > maxFetchedListed {
		report.Fetched = report.Fetched[:maxFetchedListed]
		report.Notes = append(report.Notes, fmt.Sprintf("the program fetched %d packages, of which the first %d are listed",
			total, maxFetchedListed))
	}
	if absent := v.absent(); len(absent) > 0 {
		report.Notes = append(report.Notes, "the package indexes were asked for these and did not give them: "+Brief(absent))
	}
	return report
}

// absent names the packages that were missed. It leaves out guesses at where a fetched one's name ends.
func (v *Visit) absent() (names []string) {
	for q := range v.misses {
		names = append(names, q.Package)
	}
	for label := range v.fetched {
		name := label[:max(strings.LastIndexAny(label, "@="), 0)]
		names = slices.DeleteFunc(names, func(missed string) bool {
			return strings.HasPrefix(name+"/", missed+"/") || strings.HasPrefix(missed, name+"/")
		})
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}
