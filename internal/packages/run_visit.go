package packages

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/sandpit/sandpit/internal/packages/gateway"
)

const (
	// MaxMisses is how many things that do not exist a program may ask the indexes for. Each name could carry data out.
	MaxMisses = 48
	// maxAsking bounds the questions in flight, and so how far a burst can pass MaxMisses.
	maxAsking = 12
	// maxAnswering bounds the listings that the host holds for a program, which has readTimeout to take each.
	maxAnswering, readTimeout = 12, time.Minute
)

// A Visit is one call's use of a RunGateway.
type Visit struct {
	g   *RunGateway
	ctx context.Context
	end context.CancelFunc
	// indexes are by their ecosystems' names.
	indexes           map[string]func() (*index, error)
	asking, answering chan struct{}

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
	// served are the packages that it has given a file of, and guesses their NameGuesser.Guesses. The Visit's mu guards both.
	served, guesses map[string]bool
}

// A question is a request to one index.
type question struct {
	*index
	gateway.Request
}

// Begin opens the gateway until the Visit ends.
func (g *RunGateway) Begin() *Visit {
	v := &Visit{
		g: g, indexes: map[string]func() (*index, error){},
		asking: make(chan struct{}, maxAsking), answering: make(chan struct{}, maxAnswering),
		fetched: map[string]bool{}, misses: map[question]bool{},
	}
	v.ctx, v.end = context.WithCancel(g.ctx)
	for _, e := range g.m.mirrored() {
		v.indexes[e.Name()] = sync.OnceValues(func() (*index, error) { return v.openIndex(e) })
	}
	if earlier := g.visit.Swap(v); earlier != nil {
		// A background process may be in the middle of a download.
		time.AfterFunc(g.m.options.Timeout, earlier.end)
	}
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
	x := &index{ecosystem: e, settingsKey: q.settingsKey, served: map[string]bool{}, guesses: map[string]bool{}}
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
	request.Base = base
	return v.note(v.serveListing(w, x, request))
}

func (v *Visit) serveListing(w http.ResponseWriter, x *index, request gateway.Request) error {
	select {
	case v.answering <- struct{}{}:
		defer func() { <-v.answering }()
	case <-v.ctx.Done():
		return v.ctx.Err()
	}
	var listing gateway.Listing
	err := v.ask(question{x, request}, func() (err error) {
		if listing, err = x.Listing(v.ctx, request); err == nil && len(listing.Body) == 0 {
			// Some indexes answer so for any name.
			v.miss(question{x, request})
		}
		return err
	})
	if err == nil {
		w.Header().Set("Content-Type", listing.Type)
		reply := http.NewResponseController(w)
		// These fail only for a program that has hung up.
		_ = reply.SetWriteDeadline(time.Now().Add(readTimeout))
		_, _ = w.Write(listing.Body)
		_ = reply.SetWriteDeadline(time.Time{})
	}
	return err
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
	if !q.guesses[q.Package] {
		v.misses[q] = true
	}
}

// record notes a file that was served from path. The names that it shows to be a tool's guesses carry no data, and are no misses.
func (v *Visit) record(x *index, request gateway.Request, path string) {
	var guesses []string
	if guesser, ok := x.ecosystem.(NameGuesser); ok {
		guesses = guesser.Guesses(request, path)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if x.served[request.Package] = true; !request.Metadata {
		v.fetched[x.ecosystem.Kinds()[0].label(request.Package, request.Version)] = true
	}
	for _, name := range guesses {
		x.guesses[name] = true
	}
	maps.DeleteFunc(v.misses, func(q question, _ bool) bool { return q.guesses[q.Package] })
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

// End closes the gateway, unless its site is Online. It may be called twice, and on nil.
func (v *Visit) End() {
	if v != nil && !v.g.site.Online {
		v.g.visit.CompareAndSwap(v, nil)
		v.end()
	}
}
