package httpserver

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/config"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// callers says who may call and under which policy. A reload replaces all of it at once.
type callers struct {
	tokens tokens
	// named holds each name that has a token.
	named map[string]bool
	// offers has one for each caller with a policy of its own, and under "" one for the others.
	offers map[string]*offer
	// first and latest are the configuration at start-up and now, where there is one.
	first, latest *config.Loaded
}

// An offer is what the server gives the callers of one policy.
type offer struct {
	runner *sandpit.Runner
	// mcp is made when it is first needed. Its instructions and tools describe the policy.
	mcp func() (*mcp.Server, error)
}

func (s *Server) newOffer(runner *sandpit.Runner) *offer {
	return &offer{runner, sync.OnceValues(func() (*mcp.Server, error) {
		server, err := s.options.MCP(runner)
		if err == nil {
			server.AddReceivingMiddleware(s.guardMCP)
		}
		return server, err
	})}
}

// offerFor is nil for a caller with no token, as when that was removed while its request arrived.
func (s *Server) offerFor(caller string) *offer {
	all := s.callers.Load()
	if s.needsToken() && !all.named[caller] {
		return nil
	}
	if own := all.offers[caller]; own != nil {
		return own
	}
	return all.offers[""]
}

// loadCallers reads the tokens and the configuration. After an error in either, both stay as they were.
func (s *Server) loadCallers() (err error) {
	old, next := s.callers.Load(), &callers{named: map[string]bool{}, offers: map[string]*offer{}}
	if next.tokens, err = loadTokens(s.options.Token, s.options.TokenFile); err != nil {
		return err
	}
	if old == nil && s.options.TokenFile != "" && len(next.tokens) == 0 {
		return fmt.Errorf("%s holds no token; add a line of the form NAME TOKEN", s.options.TokenFile)
	}
	for _, name := range next.tokens {
		next.named[name] = true
	}
	runners := map[string]*sandpit.Runner{"": s.options.Runner}
	if s.options.Config != nil {
		if runners, err = s.applyConfig(old, next); err != nil {
			return err
		}
	}
	for name, runner := range runners {
		next.offers[name] = s.newOffer(runner)
	}
	if s.callers.Store(next); old == nil {
		return nil
	}
	for name := range old.named {
		if !next.named[name] {
			engine.Of(s.options.Runner).Revoke(name)
		}
	}
	return nil
}

// applyConfig completes next and puts its policies in force. old is nil at start-up.
func (s *Server) applyConfig(old, next *callers) (map[string]*sandpit.Runner, error) {
	loaded, err := s.options.Config()
	if err != nil {
		return nil, err
	}
	if next.first, next.latest = loaded, loaded; old != nil {
		next.first = old.first
		if loaded.Path == "" && old.latest.Path != "" {
			// Every caller would fall back to the defaults, which may allow more.
			return nil, fmt.Errorf("%s is gone; to do without it, leave it empty", old.latest.Path)
		}
	}
	revoked, err := next.withoutToken(old)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(s.checkOpenToAll(loaded.Policy), s.checkOutOfReach(loaded)); err != nil {
		return nil, err
	}
	runners, err := s.options.Runner.Apply(loaded.Policy)
	if fault, ok := errors.AsType[*engine.CallerError](err); ok {
		return nil, loaded.AtCaller(fault.Caller, fault.Err)
	} else if err != nil {
		return nil, err
	}
	if len(revoked) > 0 {
		s.log.Warn("these callers have no token now; remove their tables, or the next start will fail",
			"callers", revoked, "file", loaded.Path)
	}
	if keys := loaded.NeedRestart(next.first); len(keys) > 0 {
		s.log.Warn("these keys have changed, and take effect only after a restart", "keys", keys)
	}
	return runners, nil
}

// checkOutOfReach keeps callers from editing the files that say what they may do. Hiding the file itself is not enough:
// an editor that saves by renaming takes its cover away in the sandboxes that are running.
func (s *Server) checkOutOfReach(loaded *config.Loaded) error {
	if len(loaded.Callers)+len(loaded.Services) == 0 {
		return nil
	}
	within := func(path, dir string) bool {
		path, _ = sandbox.RealPath(path, nil) // Only a list of writable folders can make it fail.
		dir, _ = sandbox.RealPath(dir, nil)
		return path != dir && sandbox.Within(path, dir)
	}
	hidden := slices.Concat(loaded.Hidden, engine.Of(s.options.Runner).DefaultPolicy().Hidden)
	for _, policy := range slices.AppendSeq([]sandpit.Policy{loaded.Policy}, maps.Values(loaded.Callers)) {
		for _, name := range []string{loaded.Path, s.options.TokenFile} {
			file, err := filepath.Abs(name)
			if err != nil || name == "" || slices.ContainsFunc(hidden, func(dir string) bool { return within(file, dir) }) {
				continue
			}
			for _, mount := range policy.Mounts {
				if mount.Writable && within(file, mount.Path) {
					return fmt.Errorf("programs could come to change %s through the writable mount %s; "+
						"move the file out of that, or into a folder that the key hide names", file, mount.Path)
				}
			}
		}
	}
	return nil
}

// withoutToken lists the callers whose table is left from before their token was removed, since revoking must not
// wait for a second edit. Any other table with no token is an error: its name is probably misspelt.
func (next *callers) withoutToken(old *callers) (revoked []string, _ error) {
	for _, name := range slices.Sorted(maps.Keys(next.latest.Callers)) {
		if next.named[name] && name != "" {
			continue
		}
		if old == nil || old.offers[name] == nil || name == "" {
			return nil, next.latest.AtCaller(name,
				errors.New("no token has this name; add the line NAME TOKEN to the --token-file, or remove the table"))
		}
		for digest, was := range old.tokens {
			if now, kept := next.tokens[digest]; kept && was == name {
				return nil, next.latest.AtCaller(name,
					fmt.Errorf("its token is now named %q, and so would not get this policy; rename or remove the table", now))
			}
		}
		revoked = append(revoked, name)
	}
	return revoked, nil
}
