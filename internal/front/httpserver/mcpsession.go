package httpserver

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/netip"
	"strings"

	"github.com/sandpit/sandpit/internal/front/cluster"
)

// An MCP session serves only to tell apart the request ids of clients that share a token. The
// server stores none, so it forgets none, and a request with an unknown one is served like any other.
const sessionHeader = "Mcp-Session-Id"

func (s *Server) newMCPSession(caller string) string {
	if s.node != nil {
		return s.node.NewID(caller)
	}
	return withChecksum(rand.Text(), caller)
}

// withChecksum tells an id that was issued to caller from one that clients made up and may share.
// It needs no key, since the random part is the secret, and so an id outlives a restart.
func withChecksum(random, caller string) string {
	return random + "-" + digest(random, caller)[:16]
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\n")))
	return hex.EncodeToString(sum[:])
}

// issuerOf checks that session was issued to caller. The address is zero unless another replica did that.
func (s *Server) issuerOf(session, caller string) (issuer netip.AddrPort, ok bool) {
	if s.node == nil {
		random, _, _ := strings.Cut(session, "-")
		return issuer, session == withChecksum(random, caller)
	}
	issuer, err := s.node.Owner(session, caller)
	// An earlier process at this address issued one that is gone.
	return issuer, err == nil || errors.Is(err, cluster.ErrGone)
}
