package httpserver

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/http"
	"net/netip"
	"strings"

	"github.com/sandpit/sandpit/internal/front/cluster"
	"github.com/sandpit/sandpit/internal/front/mcpserver"
)

// An MCP session serves only to tell apart the request ids of clients that share a token, and to recall which client
// it is. The server stores none, so it forgets none, and a request with an unknown one is served like any other.
const sessionHeader = "Mcp-Session-Id"

// newMCPSession ends the id with a dot and the client's name, if replies depend on that. Only initialize has the name.
func (s *Server) newMCPSession(caller string, initialize json.RawMessage) string {
	var message struct {
		Params struct{ ClientInfo struct{ Name string } }
	}
	_ = json.Unmarshal(initialize, &message) // The SDK reports what is wrong with a message.
	var suffix string
	if name := message.Params.ClientInfo.Name; mcpserver.IsKnownClient(name) {
		suffix = "." + name
	}
	if s.node != nil {
		return s.node.NewID(caller) + suffix
	}
	return withChecksum(rand.Text(), caller) + suffix
}

// mcpSessionOf takes a request's session id apart.
func mcpSessionOf(r *http.Request) (session, client string) {
	session, client, _ = strings.Cut(r.Header.Get(sessionHeader), ".")
	return session, client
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
