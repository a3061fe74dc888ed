package egress

import (
	"net"
	"net/netip"
	"slices"
	"sync"
)

// reserved holds the ranges of IANA's special-purpose registries that do not lead
// to the public internet. Outside 2000::/3 no IPv6 address does.
var reserved = sync.OnceValue(func() (ranges []netip.Prefix) {
	for _, prefix := range []string{
		"0.0.0.0/8",        // this host
		"10.0.0.0/8",       // private
		"100.64.0.0/10",    // carrier-grade NAT, and Alibaba Cloud's metadata
		"127.0.0.0/8",      // loopback
		"168.63.129.16/32", // Azure's platform services, at an address that looks public
		"169.254.0.0/16",   // link-local, and most clouds' metadata
		"172.16.0.0/12",    // private
		"192.0.0.0/24",     // protocol assignments
		"192.0.2.0/24",     // documentation
		"192.88.99.0/24",   // 6to4 relays
		"192.168.0.0/16",   // private
		"198.18.0.0/15",    // benchmarking
		"198.51.100.0/24",  // documentation
		"203.0.113.0/24",   // documentation
		"224.0.0.0/3",      // multicast, reserved and broadcast
		"2001::/23",        // protocol assignments, Teredo among them
		"2001:db8::/32",    // documentation
		"2002::/16",        // 6to4
		"3ffe::/16",        // the former 6bone
		"3fff::/20",        // documentation
	} {
		ranges = append(ranges, netip.MustParsePrefix(prefix))
	}
	return ranges
})

// isOwn reports whether addr is this host's, or an IPv6 neighbour's. Such an address
// may be public, yet a connection from here passes no firewall on its way.
func isOwn(addr netip.Addr, interfaces []net.Addr) bool {
	return slices.ContainsFunc(interfaces, func(own net.Addr) bool {
		network, ok := own.(*net.IPNet)
		return ok && (network.IP.Equal(addr.AsSlice()) || addr.Is6() && network.Contains(addr.AsSlice()))
	})
}

// isPublic reports whether addr, and any IPv4 address that a gateway would take
// out of it, is on the public internet.
func isPublic(addr netip.Addr) bool {
	addr = addr.Unmap()
	if !addr.IsValid() || addr.Zone() != "" {
		return false
	}
	if addr.Is6() {
		b := addr.As16()
		embedded := netip.AddrFrom4([4]byte(b[12:]))
		nat64 := [12]byte(b[:12]) == [12]byte{0x00, 0x64, 0xff, 0x9b}
		isatap := b[8]&^0x03 == 0 && b[9] == 0 && b[10] == 0x5e && b[11] == 0xfe
		if nat64 {
			return isPublic(embedded)
		}
		if b[0]&0xe0 != 0x20 || isatap && !isPublic(embedded) {
			return false
		}
	}
	return !slices.ContainsFunc(reserved(), func(r netip.Prefix) bool { return r.Contains(addr) })
}
