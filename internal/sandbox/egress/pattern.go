package egress

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

var errNotAHost = errors.New("it is neither a host name nor an address")

// A host is a canonical name or an address, never both.
type host struct {
	name string
	addr netip.Addr
}

func (h host) String() string {
	if h.name != "" {
		return h.name
	}
	return h.addr.String()
}

// parseHost gives every spelling of a host one form, so that the rules and the
// resolver cannot understand it differently.
func parseHost(text string) (host, error) {
	if addr, err := netip.ParseAddr(text); err == nil {
		if addr.Zone() != "" {
			return host{}, errors.New("an address cannot have a zone")
		}
		return host{addr: addr.Unmap()}, nil
	}
	if len(text) > 1024 || !utf8.ValidString(text) {
		return host{}, errNotAHost
	}
	// Underscores are outside the standard for host names, and in real use.
	name, err := idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false)).ToASCII(text)
	name = strings.TrimSuffix(name, ".")
	labels := strings.Split(name, ".")
	for _, label := range labels {
		if label == "" || len(label) > 63 || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			err = errNotAHost
		}
	}
	if err != nil || len(name) > 253 {
		return host{}, errNotAHost
	}
	// The C library reads 127.1, 0x7f000001 and 2130706433 as addresses.
	if last := labels[len(labels)-1]; strings.Trim(last, "0123456789") == "" || strings.HasPrefix(last, "0x") {
		return host{}, errors.New("write an IPv4 address as four decimal numbers")
	}
	return host{name: name}, nil
}

func parsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, errors.New("a port is a number from 1 to 65535")
	}
	return uint16(port), nil
}

// A target is where a program asks to connect.
type target struct {
	host
	port uint16
}

func (t target) String() string { return net.JoinHostPort(t.host.String(), strconv.Itoa(int(t.port))) }

// A pattern is one entry of the allow-list.
type pattern struct {
	host
	// below matches the names under the host's, and not that name itself.
	below bool
	// port is zero for any port.
	port uint16
}

func parsePattern(text string) (pattern, error) {
	p, err := splitPattern(strings.TrimSpace(text))
	if err != nil {
		return pattern{}, fmt.Errorf("--allow-host %q: %w", text, err)
	}
	return p, nil
}

func splitPattern(text string) (p pattern, err error) {
	if strings.Contains(text, "/") {
		return p, errors.New("give HOST or HOST:PORT, with no scheme, path or prefix length")
	}
	if name, port, splitErr := net.SplitHostPort(text); splitErr == nil {
		if p.port, err = parsePort(port); err != nil {
			return p, err
		}
		text = name
	} else if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		text = text[1 : len(text)-1]
	}
	if text == "*" {
		return p, errors.New("use --network public to allow every public host")
	}
	text, p.below = strings.CutPrefix(text, "*.")
	if strings.Contains(text, "*") {
		return p, errors.New("a wildcard is a whole first label, as in *.example.com")
	}
	if p.host, err = parseHost(text); err != nil {
		return p, err
	}
	if p.below && p.name == "" {
		return p, errors.New("an address takes no wildcard")
	}
	return p, nil
}

func (p pattern) matches(t target) bool {
	if p.port != 0 && p.port != t.port {
		return false
	}
	if p.below {
		return strings.HasSuffix(t.name, "."+p.name)
	}
	return p.host == t.host
}
