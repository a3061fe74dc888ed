// Package container is the tier "container": each sandbox is a container of a
// stock image, made through the Docker Engine API, whose first process is the guest.
package container

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/container/engine"
)

// Name is the tier's name.
const Name = "container"

// patience bounds each request to an engine, apart from a pull.
const patience = time.Minute

// Options are the tier's settings.
type Options struct {
	// GuestBinary is a static Linux sandpit. The default is this binary, or the one that its package carries.
	GuestBinary string
	// Runtime names an OCI runtime that the engine knows.
	Runtime string
	// Store keeps the copy of the guest that containers mount.
	Store *cache.Store
}

// Backend is the tier. It is also a tier.Images.
type Backend struct {
	options Options
	// life ends with Close, which then waits for chores: pulls and sweeps.
	life   context.Context
	end    context.CancelFunc
	chores sync.WaitGroup

	connecting sync.Mutex
	current    atomic.Pointer[connection]

	mu    sync.Mutex
	pulls map[string]*pull
	// strays are containers whose engine was away when they were to be removed.
	strays []string
}

// A connection is an engine that has answered, and what is known of it.
type connection struct {
	*engine.Client
	host  host
	guest guestFile
	// images maps a reference to a knownImage.
	images sync.Map
}

// New returns the backend. It looks for an engine when it first needs one.
func New(options Options) *Backend {
	b := &Backend{options: options, pulls: map[string]*pull{}}
	b.life, b.end = context.WithCancel(context.Background())
	return b
}

func (*Backend) Name() string            { return Name }
func (*Backend) Path(host string) string { return inside(runtime.GOOS, host) }

// Close ends the pulls under way.
func (b *Backend) Close() error {
	b.end()
	b.chores.Wait()
	if c := b.current.Swap(nil); c != nil {
		c.Close()
	}
	return nil
}

// Check says why spec would be refused, without starting anything.
func (*Backend) Check(spec sandbox.Spec) error {
	view, err := sandbox.Resolve(spec)
	if err == nil {
		err = checkMounts(view)
	}
	return err
}

// Probe starts no container, since that could need an image to be pulled.
func (b *Backend) Probe(ctx context.Context) (sandbox.Report, error) {
	b.disconnect(b.current.Load())
	c, err := b.connect(ctx)
	if err != nil {
		return sandbox.Report{}, err
	}
	return c.report(), nil
}

func (b *Backend) connect(ctx context.Context) (*connection, error) {
	b.connecting.Lock()
	defer b.connecting.Unlock()
	if c := b.current.Load(); c != nil {
		return c, nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	client, err := engine.Find(ctx)
	if err != nil {
		return nil, err
	}
	c := &connection{Client: client}
	if err := c.learn(ctx, b.options); err != nil {
		client.Close()
		return nil, err
	}
	b.current.Store(c)
	b.chores.Go(func() { b.sweep(c) })
	return c, nil
}

func (c *connection) learn(ctx context.Context, options Options) error {
	info, err := c.Info(ctx)
	if err != nil {
		return err
	}
	if info.OSType != "linux" {
		return fmt.Errorf("the engine runs %s containers; switch it to Linux containers", info.OSType)
	}
	if err := checkRuntime(options.Runtime, info, c.Podman); err != nil {
		return err
	}
	if c.host, err = describeHost(c.Client, info, options.Runtime); err != nil {
		return err
	}
	c.guest, err = findGuest(options.GuestBinary, info.Architecture)
	return err
}

// disconnect has the next call look afresh: the engine that comes back may be another.
func (b *Backend) disconnect(c *connection) {
	if c != nil && b.current.CompareAndSwap(c, nil) {
		c.Close()
	}
}

// with runs do on the engine. If that has gone, it tries once more on the one that answers now.
func with[T any](ctx context.Context, b *Backend, do func(*connection) (T, error)) (result T, err error) {
	for range 2 {
		var c *connection
		if c, err = b.connect(ctx); err != nil {
			return result, err
		}
		if result, err = do(c); !errors.Is(err, engine.ErrUnreachable) || ctx.Err() != nil {
			break
		}
		b.disconnect(c)
	}
	return result, err
}

// sweep removes what a server was killed too early to start, or an engine stopped too soon to remove.
func (b *Backend) sweep(c *connection) {
	ctx, cancel := context.WithTimeout(b.life, patience)
	defer cancel()
	b.mu.Lock()
	names := b.strays
	b.strays = nil
	b.mu.Unlock()
	all, _ := c.List(ctx, label) // The next connection tries again.
	for _, listed := range all {
		if abandoned(listed, time.Now()) {
			names = append(names, listed.ID)
		}
	}
	for _, name := range names {
		_ = c.Remove(ctx, name)
	}
}

// abandoned spares a container that another server may be about to start.
func abandoned(listed engine.Listed, now time.Time) bool {
	return listed.State == "exited" || listed.State == "dead" || listed.State == "created" && now.Sub(time.Unix(listed.Created, 0)) > 2*patience
}
