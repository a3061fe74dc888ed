package httpserver

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/sockowner"
)

var errOtherUser = errors.New("this server has no token, so it lets in only the user who started it; " +
	"to let in others, start it with SANDPIT_TOKEN or --token-file")

type ownUserKey struct{}

// guardListener returns the listener for a server with no token. Where callers cannot be
// told apart, the server starts only if it gives them none of its user's files or variables.
func (s *Server) guardListener(inner *net.TCPListener) (net.Listener, error) {
	watched, err := sockowner.Watch(inner)
	if !errors.Is(err, sockowner.ErrCannotTell) {
		return watched, err
	}
	s.whyOpenToAll = err
	return inner, s.checkOpenToAll(s.callers.Load().offers[""].runner.Policy())
}

func (s *Server) checkOpenToAll(policy sandpit.Policy) error {
	if s.whyOpenToAll == nil || len(policy.Mounts)+len(policy.Env)+len(policy.Services) == 0 && policy.OutDir == "" {
		return nil
	}
	return fmt.Errorf("a server with a service, --mount, --env or --out needs SANDPIT_TOKEN or --token-file here, as %w",
		s.whyOpenToAll)
}

func withOwnUser(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, ownUserKey{}, sockowner.IsOwn(conn))
}

func (s *Server) checkUser(ctx context.Context) error {
	if own, _ := ctx.Value(ownUserKey{}).(bool); own || s.whyOpenToAll != nil {
		return nil
	}
	return errOtherUser
}
