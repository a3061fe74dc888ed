package engine

import (
	"maps"
	"slices"
	"sync"
)

// mostContacts bounds each list of Contacts, since a program chooses the names.
const mostContacts = 256

// Contacts are what programs asked of the proxy and of services.
type Contacts struct {
	// Hosts were reached and Denied were refused. Both hold HOST:PORT.
	Hosts, Denied, Services []string
	// Incomplete says that a list was full.
	Incomplete bool
}

// contacts gathers those of a sandbox, or of a call. Its zero value is ready.
type contacts struct {
	mu                      sync.Mutex
	hosts, denied, services map[string]bool
	incomplete              bool
	// missing are the first few entries of --allow-host that would have let a program through.
	missing []string
}

// Reached and Denied make it an egress.Witness.
func (c *contacts) Reached(host string) { c.add(Contacts{Hosts: []string{host}}) }

func (c *contacts) Denied(host, missing string) {
	c.add(Contacts{Denied: []string{host}})
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.missing) < 3 && !slices.Contains(c.missing, missing) {
		c.missing = append(c.missing, missing)
	}
}

func (c *contacts) calledService(name, host string) {
	c.add(Contacts{Hosts: []string{host}, Services: []string{name}})
}

func (c *contacts) add(more Contacts) {
	c.mu.Lock()
	defer c.mu.Unlock()
	put := func(set *map[string]bool, items []string) {
		for _, item := range items {
			switch {
			case *set == nil:
				*set = map[string]bool{item: true}
			case len(*set) < mostContacts:
				(*set)[item] = true
			case !(*set)[item]:
				c.incomplete = true
			}
		}
	}
	put(&c.hosts, more.Hosts)
	put(&c.denied, more.Denied)
	put(&c.services, more.Services)
	c.incomplete = c.incomplete || more.Incomplete
}

// take returns what has gathered since it was last called.
func (c *contacts) take() Contacts {
	c.mu.Lock()
	defer c.mu.Unlock()
	sorted := func(set map[string]bool) []string { return slices.Sorted(maps.Keys(set)) }
	taken := Contacts{sorted(c.hosts), sorted(c.denied), sorted(c.services), c.incomplete}
	c.hosts, c.denied, c.services, c.incomplete = nil, nil, nil, false
	return taken
}

func (c *contacts) takeMissing() (entries []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entries, c.missing = c.missing, nil
	return entries
}
