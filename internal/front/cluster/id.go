package cluster

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"net/netip"
	"slices"
	"strings"
)

// An id is base32 of: random | boot | the owner's address and port | signature.
// Replicas of two releases meet in a rolling update, so the layout is fixed.
const (
	randomBytes    = 10
	bootBytes      = 4
	signatureBytes = 12
	maxIDLength    = 128
)

var (
	// ErrForeign is an id that this cluster did not give to this caller.
	ErrForeign = errors.New(`this id is unknown here; pass it exactly as it was returned, ` +
		`or pass session "new" to start a session`)
	// ErrGone is an id whose owner no longer runs.
	ErrGone = errors.New(`the session ended: the server that held its state and files is gone; ` +
		`pass session "new" to start another`)
)

// NewID returns an id that is owned by this replica and valid for caller alone.
func (n *Node) NewID(caller string) string {
	var random [randomBytes]byte
	rand.Read(random[:])
	address, _ := n.self.MarshalBinary()
	body := slices.Concat(random[:], n.boot[:], address)
	return n.seal(body, caller)
}

func (n *Node) seal(body []byte, caller string) string {
	mac := hmac.New(sha256.New, n.idKey)
	mac.Write([]byte{byte(len(body))})
	mac.Write(body)
	mac.Write([]byte(caller))
	signed := slices.Concat(body, mac.Sum(nil)[:signatureBytes])
	return strings.ToLower(base32.StdEncoding.WithPadding(base32.NoPadding).EncodeToString(signed))
}

// Owner checks id and returns the replica to forward its calls to. The address
// is the zero value when this replica is the owner.
func (n *Node) Owner(id, caller string) (netip.AddrPort, error) {
	var owner netip.AddrPort
	if len(id) > maxIDLength {
		return owner, ErrForeign
	}
	signed, err := base32.StdEncoding.WithPadding(base32.NoPadding).DecodeString(strings.ToUpper(id))
	if err != nil || len(signed) < randomBytes+bootBytes+signatureBytes {
		return owner, ErrForeign
	}
	// Comparing whole ids also refuses other spellings of the same bytes.
	body := signed[:len(signed)-signatureBytes]
	if !hmac.Equal([]byte(n.seal(body, caller)), []byte(id)) || owner.UnmarshalBinary(body[randomBytes+bootBytes:]) != nil {
		return netip.AddrPort{}, ErrForeign
	}
	if owner != n.self {
		return owner, nil
	}
	if [bootBytes]byte(body[randomBytes:]) != n.boot {
		return netip.AddrPort{}, ErrGone
	}
	return netip.AddrPort{}, nil
}
