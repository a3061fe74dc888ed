package cluster

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"
)

// lookUpEvery is how long the addresses behind the peers' names are taken as they were.
const lookUpEvery = 2 * time.Second

// peers finds the other replicas, for the calls that no id leads to one.
type peers struct {
	names []*peerName

	mu       sync.Mutex
	lookedUp time.Time
}

type peerName struct {
	host string
	port uint16
	// addresses stay as they were while a look-up fails.
	addresses []netip.Addr
}

// SetPeers takes each as HOST:PORT. A name may stand for many replicas, and this one may be among them.
func (n *Node) SetPeers(names []string) error {
	for _, name := range names {
		host, port, err := net.SplitHostPort(name)
		number, badPort := strconv.ParseUint(port, 10, 16)
		if err != nil || badPort != nil || host == "" {
			return fmt.Errorf("--cluster-peer needs HOST:PORT, and %q is not that", name)
		}
		n.peers.names = append(n.peers.names, &peerName{host: host, port: uint16(number)})
	}
	return nil
}

// Peers returns the other replicas.
func (n *Node) Peers(ctx context.Context) (others []netip.AddrPort) {
	p := &n.peers
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.lookedUp) > lookUpEvery {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lookUpEvery/2)
		defer cancel()
		for _, name := range p.names {
			if found, err := net.DefaultResolver.LookupNetIP(ctx, "ip", name.host); err == nil {
				name.addresses = found
			}
		}
		p.lookedUp = time.Now()
	}
	for _, name := range p.names {
		for _, address := range name.addresses {
			// A host with an address of each family is one replica.
			peer := netip.AddrPortFrom(address.Unmap(), name.port)
			if peer != n.self && peer.Addr().Is4() == n.self.Addr().Is4() && !slices.Contains(others, peer) {
				others = append(others, peer)
			}
		}
	}
	return others
}

// Order returns the replicas that come before and after this one for a caller's key. Every replica finds the same order,
// and one that joins or leaves changes the first place only for its own share of the keys (rendezvous hashing).
func (n *Node) Order(ctx context.Context, caller, key string) (ahead, behind []netip.AddrPort) {
	rank := func(replica netip.AddrPort) []byte {
		return new(sha256.Sum256(fmt.Appendf(nil, "%s %q %q", replica, caller, key)))[:]
	}
	all := append(n.Peers(ctx), n.self)
	slices.SortFunc(all, func(a, b netip.AddrPort) int { return bytes.Compare(rank(a), rank(b)) })
	own := slices.Index(all, n.self)
	return slices.Clip(all[:own]), all[own+1:]
}

// Get reads another replica's JSON answer on a caller's behalf.
func (n *Node) Get(ctx context.Context, replica netip.AddrPort, path, caller string, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	reply, err := n.Open(ctx, replica, caller, http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	defer reply.Close()
	return json.NewDecoder(reply).Decode(answer)
}
