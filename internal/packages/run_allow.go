package packages

import (
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sandpit/sandpit/internal/packages/gateway"
)

// maxClosure bounds the releases whose dependencies one visit reads.
const maxClosure = 3000

// A closure is the allow-list with all that its packages depend on. A package manager does not say why
// it wants a package, so the gateway reads the dependencies itself, as far as it must to find the one asked for.
type closure struct {
	kind    *Kind
	entries []string
	// reading is held while dependencies are read.
	reading sync.Mutex

	mu    sync.Mutex
	names map[string]bool
	// unread are the releases whose dependencies are still to be added, and seen all that ever were.
	unread []release
	seen   map[release]bool
}

// A release with no version stands for the newest.
type release struct{ name, version string }

// newClosure gives nil, which allows everything, where the operator has no list.
func newClosure(e Mirrored, allow []string) *closure {
	if allow == nil {
		return nil
	}
	c := &closure{kind: e.Kinds()[0], entries: slices.Concat(allow, e.Tools())}
	c.names, c.seen = map[string]bool{}, map[release]bool{}
	for _, entry := range allow {
		// An entry that is a pattern, or has another ecosystem's prefix, is no name.
		if s, _, ok := e.Parse(strings.TrimPrefix(entry, c.kind.Name+":")); ok {
			c.add(release{name: s.Name})
		}
	}
	return c
}

func (c *closure) add(r release) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.names[c.normal(r.name)] = true; !c.seen[r] && len(c.seen) < maxClosure {
		c.seen[r], c.unread = true, append(c.unread, r)
	}
}

func (c *closure) normal(name string) string {
	if c.kind.Normalize != nil {
		return c.kind.Normalize(name)
	}
	return name
}

// served makes a release's own dependencies count, which may differ from the newest's.
func (c *closure) served(request gateway.Request) {
	if c != nil && request.Package != "" {
		c.add(release{request.Package, request.Version})
	}
}

func (c *closure) has(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for outer := name; c.kind.Nested && strings.Contains(outer, "/"); {
		if outer = path.Dir(outer); c.names[outer] {
			return true
		}
	}
	return c.names[c.normal(name)] || slices.ContainsFunc(c.entries, Spec{Kind: c.kind, Name: name}.matches)
}

// surrounds says that an allowed package's name goes on from this one, which a tool then asks for only as a guess.
func (c *closure) surrounds(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	goesOn := func(other string) bool {
		return strings.HasPrefix(strings.TrimPrefix(other, c.kind.Name+":"), name+"/")
	}
	return c.kind.Nested && slices.ContainsFunc(slices.AppendSeq(slices.Clone(c.entries), maps.Keys(c.names)), goesOn)
}

// readLater is for a release whose index has failed.
func (c *closure) readLater(r release) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unread = append(c.unread, r)
}

func (c *closure) takeUnread() (unread []release) {
	c.mu.Lock()
	defer c.mu.Unlock()
	unread, c.unread = c.unread, nil
	return unread
}

// permit applies the operator's lists to a request.
func (v *Visit) permit(x *index, request gateway.Request) error {
	name, c := request.Package, x.allowed
	if name == "" {
		return nil
	}
	if limiter, ok := x.ecosystem.(HostLimiter); ok {
		if err := limiter.PermitHost(name, v.g.m.options); err != nil {
			return err
		}
	}
	if c == nil || c.has(name) {
		c.served(gateway.Request{Package: name})
		return nil
	}
	c.reading.Lock()
	defer c.reading.Unlock()
	for !c.has(name) {
		unread := c.takeUnread()
		if len(unread) == 0 && c.surrounds(name) {
			return gateway.ErrNotFound
		} else if len(unread) == 0 {
			return BadSpec("the package %s is neither among those that this server allows (%s) nor a dependency of one",
				name, v.g.m.allowList())
		}
		if err := v.readDependencies(x, unread); err != nil {
			return err
		}
	}
	return nil
}

func (v *Visit) readDependencies(x *index, releases []release) error {
	var group errgroup.Group
	group.SetLimit(maxAsking / 2)
	for _, r := range releases {
		group.Go(func() error {
			err := v.ask(question{index: x}, func() error {
				names, err := x.Dependencies(v.ctx, r.name, r.version)
				for _, name := range names {
					x.allowed.add(release{name: name})
				}
				return err
			})
			if err == nil || gateway.IsFinal(err) {
				return nil
			}
			x.allowed.readLater(r)
			return err
		})
	}
	return group.Wait()
}
