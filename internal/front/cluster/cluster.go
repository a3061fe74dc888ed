// Package cluster lets any replica of a server take any call.
//
// Replicas share a secret and no store. An id names the replica that owns it and is signed
// with the secret, and another replica forwards the call there over TLS whose key comes from
// the same secret. Only calls that have no id, yet belong to one replica, need the list of peers.
package cluster

import (
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
)

const minSecretBytes = 16

// A Node is one replica's part in a cluster.
type Node struct {
	self netip.AddrPort
	// boot tells this process from an earlier one at the same address.
	boot      [bootBytes]byte
	idKey     []byte
	tls       *tls.Config
	transport *http.Transport
	peers     peers
}

// New makes the Node that other replicas reach at self.
func New(secret string, self netip.AddrPort) (*Node, error) {
	if len(secret) < minSecretBytes {
		return nil, fmt.Errorf("the cluster's secret needs at least %d characters; make one with: openssl rand -hex 32",
			minSecretBytes)
	}
	if self.Addr().IsUnspecified() {
		return nil, errors.New("--cluster-listen needs the address at which other replicas reach this one, such as the pod's IP")
	}
	keys, err := hkdf.Key(sha256.New, []byte(secret), nil, "sandpit cluster 1", 64)
	if err != nil {
		return nil, err
	}
	n := &Node{self: netip.AddrPortFrom(self.Addr().Unmap().WithZone(""), self.Port()), idKey: keys[:32]}
	rand.Read(n.boot[:])
	if n.tls, err = mutualTLS(keys[32:]); err != nil {
		return nil, err
	}
	n.transport = newTransport(n.TLSConfig())
	return n, nil
}

// Close drops the idle connections to other replicas.
func (n *Node) Close() { n.transport.CloseIdleConnections() }
