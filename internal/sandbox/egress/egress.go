// Package egress is the proxy through which a sandbox with no network of its own
// reaches the hosts that the operator allows.
//
// It canonicalises a name once, resolves it itself, checks each address and dials
// that address. It does not look inside a tunnel.
package egress

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"
)

const (
	localhost = "localhost"
	// maxConnections is for all of a Proxy's sandboxes together.
	maxConnections = 2048
	maxAddresses   = 8
	dialTimeout    = 20 * time.Second
)

// Rules say what may be reached. The zero value allows nothing.
type Rules struct {
	// Public allows every public address.
	Public bool
	// Allow holds HOST[:PORT] patterns. An address that is not public must be
	// listed itself, even when a listed name resolves to it.
	Allow []string
}

// A Proxy serves connections under one set of Rules.
type Proxy struct {
	public bool
	allow  []pattern
	slots  chan struct{}

	resolve    func(ctx context.Context, name string) ([]netip.Addr, error)
	dial       func(ctx context.Context, to netip.AddrPort) (net.Conn, error)
	interfaces func() ([]net.Addr, error)
}

// lookUp is a variable so that tests can give a Runner's proxy names for their own servers.
var lookUp = func(ctx context.Context, name string) ([]netip.Addr, error) {
	return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
}

// New checks the rules. It starts nothing, so a Proxy needs no closing.
func New(rules Rules) (*Proxy, error) {
	p := &Proxy{
		public:     rules.Public,
		slots:      make(chan struct{}, maxConnections),
		resolve:    lookUp,
		interfaces: net.InterfaceAddrs,
		dial: func(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", to.String())
		},
	}
	for _, text := range rules.Allow {
		entry, err := parsePattern(text)
		if err != nil {
			return nil, err
		}
		if entry.name != localhost || entry.below {
			p.allow = append(p.allow, entry)
			continue
		}
		for _, addr := range loopbacks() {
			p.allow = append(p.allow, pattern{host: host{addr: addr}, port: entry.port})
		}
	}
	return p, nil
}

func loopbacks() []netip.Addr {
	return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
}

// Loopback returns the listed addresses of the host's loopback, which the
// sandbox's own would otherwise hide. Port zero stands for every port.
func (p *Proxy) Loopback() []netip.AddrPort {
	var listed []netip.AddrPort
	for _, entry := range p.allow {
		if to := netip.AddrPortFrom(entry.addr, entry.port); entry.addr.IsLoopback() && !slices.Contains(listed, to) {
			listed = append(listed, to)
		}
	}
	return listed
}

// A denial is a refusal by the rules.
type denial struct {
	reason string
	// missing is the allow-list entry that would lift it.
	missing string
}

func (d *denial) Error() string {
	return fmt.Sprintf("%s; the operator can allow it with --allow-host %s", d.reason, d.missing)
}

func (p *Proxy) listed(t target) bool {
	return slices.ContainsFunc(p.allow, func(entry pattern) bool { return entry.matches(t) })
}

// permitted returns the addresses of t that the rules allow.
func (p *Proxy) permitted(ctx context.Context, t target) ([]netip.Addr, error) {
	named := p.public || p.listed(t)
	var addrs []netip.Addr
	switch {
	case t.name == "":
		addrs = []netip.Addr{t.addr}
	case t.name == localhost:
		addrs = loopbacks()
	case !named:
		// A lookup alone would carry a program's data to the name's DNS server.
		return nil, &denial{t.name + " is not an allowed host", t.String()}
	default:
		var err error
		if addrs, err = p.resolve(ctx, t.name); err != nil || len(addrs) == 0 {
			// The resolver's own error names the host's DNS server.
			return nil, fmt.Errorf("the name %s does not resolve", t.name)
		}
	}

	own, err := p.interfaces()
	if err != nil {
		return nil, fmt.Errorf("list the host's own addresses: %w", err)
	}
	outside := func(addr netip.Addr) bool { return isPublic(addr) && !isOwn(addr, own) }
	var allowed []netip.Addr
	for _, addr := range addrs {
		addr = addr.Unmap()
		if allowedByName := named && outside(addr); allowedByName || p.listed(target{host{addr: addr}, t.port}) {
			allowed = append(allowed, addr)
		}
	}
	switch first := (target{host{addr: addrs[0].Unmap()}, t.port}); {
	case len(allowed) > 0:
		return allowed[:min(len(allowed), maxAddresses)], nil
	case outside(first.addr):
		return nil, &denial{t.host.String() + " is not an allowed host", first.String()}
	default:
		return nil, &denial{t.host.String() + " is on a private network or the host's own", first.String()}
	}
}

// connect dials the first permitted address of t that answers.
func (p *Proxy) connect(t target) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), dialTimeout)
	defer cancel()
	addrs, err := p.permitted(ctx, t)
	for i, addr := range addrs {
		// An address that drops packets must leave time for the rest.
		deadline, _ := ctx.Deadline()
		attempt, stop := context.WithTimeout(ctx, time.Until(deadline)/time.Duration(len(addrs)-i))
		conn, dialErr := p.dial(attempt, netip.AddrPortFrom(addr, t.port))
		stop()
		if dialErr == nil {
			return conn, nil
		}
		if i == 0 {
			err = fmt.Errorf("cannot reach %s: %w", t, dialErr)
		}
	}
	return nil, err
}
