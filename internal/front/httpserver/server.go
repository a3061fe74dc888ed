// Package httpserver serves a Runner over HTTP: MCP, a JSON API, probes and metrics.
package httpserver

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/net/netutil"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/api"
	"github.com/sandpit/sandpit/internal/front/cluster"
	"github.com/sandpit/sandpit/internal/front/config"
	"github.com/sandpit/sandpit/internal/front/uploads"
)

// DefaultListen is the address of a server that names none.
const DefaultListen = "127.0.0.1:8787"

const (
	maxConnections = 8192
	maxHeaderBytes = 32 << 10
	headerTimeout  = 10 * time.Second
	requestTimeout = time.Minute
	// idleTimeout is longer than load balancers' usual minute, so that they close first.
	idleTimeout   = 2 * time.Minute
	lastCallGrace = 100 * time.Millisecond
)

// Options configure a Server. Only Runner and MCP are required.
type Options struct {
	Listen string
	Runner *sandpit.Runner
	// Config, when set, reads the policies at start-up and at each Reload. Otherwise every caller has Runner's.
	Config func() (*config.Loaded, error)
	// MCP makes what /mcp serves to the callers of one policy. Middleware is added to that.
	MCP func(*sandpit.Runner) (*mcp.Server, error)
	// MCPOnly leaves out the JSON API.
	MCPOnly bool
	// PrivateMetrics makes /metrics need a token.
	PrivateMetrics bool
	// APIs are other services' routes, which are served beside Sandpit's own.
	APIs []*api.API

	// Token and the NAME TOKEN lines of TokenFile are the bearer tokens. With
	// neither, the server listens only on loopback and lets in only its own user.
	Token, TokenFile  string
	CertFile, KeyFile string
	// ServerNames are the names that a Host header may hold, besides localhost and addresses.
	ServerNames []string
	// DrainDelay is the least time for which a draining server still takes calls.
	DrainDelay time.Duration
	// ClusterListen is where replicas that share ClusterSecret reach this one.
	ClusterListen, ClusterSecret string
	// ClusterPeers are the HOST:PORT at which the others listen.
	ClusterPeers []string

	Log *slog.Logger
}

// A Server has its addresses bound from New on.
type Server struct {
	options       Options
	log           *slog.Logger
	metrics       *metrics
	quotas        quotas
	uploads       *uploads.Store
	sandbox       sandboxCheck
	cancellations cancellations
	callers       atomic.Pointer[callers]
	certificate   atomic.Pointer[tls.Certificate]

	listener, peerListener net.Listener
	loopback               bool
	node                   *cluster.Node
	// whyOpenToAll is set when there is no token and the system cannot tell which user calls.
	whyOpenToAll error

	// draining ends when the drain starts. Each call that began before holds running for reading.
	draining   context.Context
	startDrain context.CancelFunc
	running    sync.RWMutex
	// lastRuns says that the drain now waits only for long runs, so no more may start.
	lastRuns atomic.Bool
	// lending is held for reading while another replica's job uses uploads of this one's.
	lending sync.RWMutex
	// drained is closed when the server takes no more calls.
	drained chan struct{}
}

// New checks the options and starts to listen. Call Serve next.
func New(options Options) (_ *Server, err error) {
	if (options.CertFile == "") != (options.KeyFile == "") {
		return nil, errors.New("--tls-cert and --tls-key go together")
	}
	if (options.ClusterListen == "") != (options.ClusterSecret == "") {
		return nil, errors.New("--cluster-listen and a secret (SANDPIT_CLUSTER_SECRET or --cluster-secret-file) go together")
	}
	if len(options.ClusterPeers) > 0 && options.ClusterListen == "" {
		return nil, errors.New("--cluster-peer needs --cluster-listen")
	}
	s := &Server{options: options, log: cmp.Or(options.Log, slog.New(slog.DiscardHandler)), metrics: newMetrics()}
	if err := s.Reload(); err != nil {
		return nil, err
	}

	listen := cmp.Or(options.Listen, DefaultListen)
	address, err := net.ResolveTCPAddr("tcp", listen)
	if err != nil {
		return nil, fmt.Errorf("--listen needs HOST:PORT, such as %s: %w", DefaultListen, err)
	}
	if s.loopback = address.IP.IsLoopback(); !s.loopback && !s.needsToken() {
		return nil, fmt.Errorf("other machines could run code through %s; "+
			"set SANDPIT_TOKEN or --token-file, or listen on 127.0.0.1", listen)
	}
	bound, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, err
	}
	if s.listener = bound; !s.needsToken() {
		if s.listener, err = s.guardListener(bound); err != nil {
			bound.Close()
			return nil, err
		}
	}
	if options.ClusterListen != "" {
		if err := s.join(); err != nil {
			s.listener.Close()
			return nil, err
		}
	}
	s.draining, s.startDrain = context.WithCancel(context.Background())
	s.drained = make(chan struct{})
	s.uploads = uploads.NewStore(options.Runner.Policy().CacheDir)
	s.metrics.watchUploads(s.uploads)
	return s, nil
}

func (s *Server) join() (err error) {
	if s.peerListener, err = net.Listen("tcp", s.options.ClusterListen); err != nil {
		return fmt.Errorf("--cluster-listen: %w", err)
	}
	if s.node, err = cluster.New(s.options.ClusterSecret, s.peerListener.Addr().(*net.TCPAddr).AddrPort()); err == nil {
		err = s.node.SetPeers(s.options.ClusterPeers)
	}
	if err != nil {
		s.peerListener.Close()
	}
	return err
}

// URL is the server's base address, with the port that it really got.
func (s *Server) URL() string {
	if s.options.CertFile != "" {
		return "https://" + s.listener.Addr().String()
	}
	return "http://" + s.listener.Addr().String()
}

// Reload reads the tokens with the policies again, and apart from them the certificate.
// What cannot be read stays as it was. It is not for concurrent use.
func (s *Server) Reload() error {
	callersErr := s.loadCallers()
	if s.options.CertFile == "" {
		return callersErr
	}
	certificate, err := tls.LoadX509KeyPair(s.options.CertFile, s.options.KeyFile)
	if err != nil {
		return errors.Join(callersErr, fmt.Errorf("load --tls-cert and --tls-key: %w", err))
	}
	s.certificate.Store(&certificate)
	return callersErr
}

// Serve answers requests until ctx ends. It then drains: /readyz fails and no
// session starts, but calls are served until those that were running have finished
// and DrainDelay has passed, and then until the long runs have ended. It returns when the last call has its reply.
func (s *Server) Serve(ctx context.Context) error {
	// Making it warms the sandboxes of the server's own policy. Whoever calls /mcp gets its error.
	_, _ = s.callers.Load().offers[""].mcp()
	var public *tls.Config
	if s.options.CertFile != "" {
		public = &tls.Config{
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.certificate.Load(), nil },
		}
	}
	defer s.uploads.Close()
	failed := make(chan error, 2)
	servers := []*http.Server{s.start(s.listener, public, s.publicRoutes(), failed)}
	if s.node != nil {
		defer s.node.Close()
		servers = append(servers, s.start(s.peerListener, s.node.TLSConfig(), s.peerRoutes(), failed))
	}
	s.log.Info("listening", "url", s.URL())
	if s.whyOpenToAll != nil {
		s.log.Warn("every local user can run code here; set SANDPIT_TOKEN to prevent that", "cause", s.whyOpenToAll.Error())
	}

	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	s.startDrain()
	s.log.Info("draining")
	delay := time.After(s.options.DrainDelay)
	s.running.Lock()
	defer s.running.Unlock()
	<-delay
	s.lastRuns.Store(true)
	engine.Of(s.options.Runner).AwaitLongRuns()
	s.lending.Lock()
	defer s.lending.Unlock()
	// Shutdown drops a connection whose request is still on its way.
	s.listener.Close()
	time.Sleep(lastCallGrace)
	close(s.drained)
	for _, server := range servers {
		err = errors.Join(err, server.Shutdown(context.Background()))
	}
	return err
}

func (s *Server) start(listener net.Listener, secure *tls.Config, routes http.Handler, failed chan<- error) *http.Server {
	server := &http.Server{
		Handler:           boundWrites(routes),
		TLSConfig:         secure,
		ConnContext:       withOwnUser,
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       requestTimeout,
		IdleTimeout:       idleTimeout,
		HTTP2:             &http.HTTP2Config{WriteByteTimeout: writeTimeout},
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	listener = netutil.LimitListener(listener, maxConnections)
	go func() {
		if secure != nil {
			failed <- server.ServeTLS(listener, "", "")
		} else {
			failed <- server.Serve(listener)
		}
	}()
	return server
}
