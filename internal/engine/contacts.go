package engine

import (
	"maps"
	"slices"
	"sync"
)

// These bound the lists of Contacts, since a program chooses the names.
const mostHosts, mostPackages = 256, 4096

// Contacts are what programs had of the world outside their sandboxes.
type Contacts struct {
	// Hosts were reached and Denied were refused. Both hold HOST:PORT.
	Hosts, Denied, Services []string
	// Used are packages, with their versions.
	Used []string
	// Incomplete says that a list was full.
	Incomplete bool
}

// contacts gathers those of a sandbox, or of a call. Its zero value is ready.
type contacts struct {
	mu sync.Mutex
	// These count how often each name came.
	hosts, denied, services, used map[string]int
	incomplete                    bool
	// sealed says that the audit log has had the last word on the sandbox, which may therefore reach nothing more.
	sealed bool
	// missing are the first few entries of --allow-host that would have let a program through.
	missing []string
}

// Asked and Denied make it an egress.Witness. A host counts as reached until it is denied, since the program may end first.
func (c *contacts) Asked(host string) bool { return c.add(Contacts{Hosts: []string{host}}) }

func (c *contacts) Denied(host, missing string) {
	c.add(Contacts{Denied: []string{host}})
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.hosts[host] > 1 {
		c.hosts[host]--
	} else {
		delete(c.hosts, host)
	}
	if len(c.missing) < 3 && !slices.Contains(c.missing, missing) {
		c.missing = append(c.missing, missing)
	}
}

func (c *contacts) askedService(name, host string) bool {
	return c.add(Contacts{Hosts: []string{host}, Services: []string{name}})
}

// add is false once c is sealed.
func (c *contacts) add(more Contacts) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	put := func(counts *map[string]int, most int, names []string) {
		for _, name := range names {
			switch {
			case *counts == nil:
				*counts = map[string]int{name: 1}
			case len(*counts) < most || (*counts)[name] > 0:
				(*counts)[name]++
			default:
				c.incomplete = true
			}
		}
	}
	put(&c.hosts, mostHosts, more.Hosts)
	put(&c.denied, mostHosts, more.Denied)
	put(&c.services, mostHosts, more.Services)
	put(&c.used, mostPackages, more.Used)
	c.incomplete = c.incomplete || more.Incomplete
	return !c.sealed
}

// take returns what has gathered since it was last called. With last it seals c.
func (c *contacts) take(last bool) Contacts {
	c.mu.Lock()
	defer c.mu.Unlock()
	sorted := func(counts map[string]int) []string { return slices.Sorted(maps.Keys(counts)) }
	taken := Contacts{sorted(c.hosts), sorted(c.denied), sorted(c.services), sorted(c.used), c.incomplete}
	c.hosts, c.denied, c.services, c.used, c.incomplete, c.sealed = nil, nil, nil, nil, false, last
	return taken
}

func (c *contacts) takeMissing() (entries []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entries, c.missing = c.missing, nil
	return entries
}

// gatherContacts adds a run's to its call's.
func (r *Run) gatherContacts() {
	if r.contacts == nil {
		return
	}
	if r.lease != nil {
		r.contacts.add(r.lease.contacts.take(r.session == nil))
	}
	if r.prepared != nil {
		r.contacts.add(Contacts{Used: slices.Concat(r.prepared.packages().Labels(), r.visit.Fetched())})
	}
}

// recordSessionEnd logs what a session's processes reached after its last call, if anything.
func (e *Engine) recordSessionEnd(s *session) {
	if left := s.sandbox.contacts.take(true); len(left.Hosts)+len(left.Denied) > 0 {
		e.Record(Event{
			Call: "session_end", Caller: s.name.caller, Status: string(StatusOK),
			Isolation: s.first.Backend.Name(), Contacts: left,
		})
	}
}
