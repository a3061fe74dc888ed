package cluster

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
)

const secret = "a secret of some length"

func node(t *testing.T, secret, address string) *Node {
	t.Helper()
	n, err := New(secret, netip.MustParseAddrPort(address))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(n.Close)
	return n
}

func TestAnIDNamesItsOwner(t *testing.T) {
	other := node(t, secret, "127.0.0.1:1")
	for _, address := range []string{"127.0.0.1:2", "[::1]:65535"} {
		owner := node(t, secret, address)
		id := owner.NewID("ann")
		if got, err := other.Owner(id, "ann"); err != nil || got.String() != address {
			t.Errorf("another replica finds %v, %v; want %s", got, err, address)
		}
		if got, err := owner.Owner(id, "ann"); err != nil || got.IsValid() {
			t.Errorf("the owner finds %v, %v", got, err)
		}
		if _, err := node(t, secret, address).Owner(id, "ann"); !errors.Is(err, ErrGone) {
			t.Errorf("a restarted owner says %v", err)
		}
		if id == owner.NewID("ann") {
			t.Error("two ids are the same")
		}
	}
}

func TestAnIDOfTheFirstReleaseIsStillRead(t *testing.T) {
	got, err := node(t, secret, "127.0.0.1:1").Owner("q4dp45xd775wpd4ipu7axet7aaaacvbc2tu5zesh6yizkgvybpmq", "ann")
	if err != nil || got.String() != "127.0.0.1:8788" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAnAlteredIDIsRefused(t *testing.T) {
	id := node(t, secret, "127.0.0.1:2").NewID("ann")
	other := node(t, secret, "127.0.0.1:1")
	altered := []string{"", id[1:], id[:len(id)-1], id + "a", id + "\n", strings.ToUpper(id), strings.Repeat(id, 100), node(t, secret+"2", "127.0.0.1:2").NewID("ann")}
	for i := range id {
		for _, c := range "abcdefghijklmnopqrstuvwxyz234567" {
			if c != rune(id[i]) {
				altered = append(altered, id[:i]+string(c)+id[i+1:])
			}
		}
	}
	for _, bad := range altered {
		if got, err := other.Owner(bad, "ann"); !errors.Is(err, ErrForeign) || got.IsValid() {
			t.Errorf("%q gives %v, %v", bad, got, err)
		}
	}
	if _, err := other.Owner(id, "bob"); !errors.Is(err, ErrForeign) {
		t.Errorf("another caller gets %v", err)
	}
}

func TestOnlyHoldersOfTheSecretSendOrReceiveCalls(t *testing.T) {
	var served atomic.Int32
	start := func(config *tls.Config) netip.AddrPort {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			served.Add(1)
			fmt.Fprintf(w, "%s %q", Caller(r), r.Header.Get("Authorization"))
		}))
		server.TLS, server.Config.ErrorLog = config, log.New(io.Discard, "", 0)
		server.StartTLS()
		t.Cleanup(server.Close)
		return server.Listener.Addr().(*net.TCPAddr).AddrPort()
	}
	forward := func(from *Node, to netip.AddrPort) (string, error) {
		w, r := httptest.NewRecorder(), httptest.NewRequest("POST", "/v1/run", nil)
		r.Header.Set("Authorization", "Bearer token")
		r.Header.Set(callerHeader, "somebody else")
		err := from.Forward(w, r, to, "zoë")
		return w.Body.String(), err
	}
	member := node(t, secret, "127.0.0.1:1")
	owner := start(node(t, secret, "127.0.0.1:2").TLSConfig())

	eager := node(t, secret+"2", "127.0.0.1:3")
	eager.transport.TLSClientConfig.VerifyConnection = nil
	if _, err := forward(eager, owner); err == nil {
		t.Error("a stranger sent a call")
	}
	welcoming := eager.TLSConfig()
	welcoming.VerifyConnection = nil
	if _, err := forward(member, start(welcoming)); err == nil {
		t.Error("a stranger received a call")
	}
	if got, err := forward(member, owner); got != `zoë ""` || err != nil || served.Load() != 1 {
		t.Errorf("a member got %q, %v, and %d calls were served", got, err, served.Load())
	}
}
