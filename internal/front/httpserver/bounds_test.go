package httpserver

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sandpit/sandpit/internal/front/api"
)

func TestOneCallersOpenRequestsLeaveRoomForAnother(t *testing.T) {
	var all quotas
	read := func(caller, body string) (*reservation, error) {
		c := &reservation{quotas: &all, caller: caller}
		if !c.open() {
			return c, errCallerBusy
		}
		_, err := c.readBody(httptest.NewRequest("POST", "/", strings.NewReader(body)))
		return c, err
	}
	for _, nearlyAll := range []usage{{requests: maxCallerRequests - 1}, {bytes: maxCallerBytes - 2}} {
		caller := fmt.Sprint(nearlyAll)
		all.add(caller, nearlyAll)
		last, err := read(caller, "{}")
		if err != nil {
			t.Errorf("%v: the last that fits: %v", nearlyAll, err)
		}
		past, err := read(caller, "{}")
		if !errors.Is(err, errCallerBusy) {
			t.Errorf("%v: one past the quota: %v", nearlyAll, err)
		}
		if _, err := read("another", "{}"); err != nil {
			t.Errorf("%v: another caller: %v", nearlyAll, err)
		}
		last.release()
		past.release()
		if all.open[caller] != nearlyAll {
			t.Errorf("%v: %v is held after release", nearlyAll, all.open[caller])
		}
	}
}

// pipes is a listener in memory, so that a test's clock can skip the timeouts.
type pipes chan net.Conn

func (p pipes) Addr() net.Addr { return new(net.TCPAddr) }
func (p pipes) Close() error   { close(p); return nil }
func (p pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func TestSlowClientsAreDroppedAndSlowRunsAreNot(t *testing.T) {
	for _, c := range []struct {
		name, sends string
		readsAfter  time.Duration
		want        string
	}{
		{"headers that never end", "POST / HTTP/1.1\r\nHost: a\r\n", 0, ""},
		{"a body that never ends", "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\n\r\n{", 0, "HTTP/1.1 408"},
		{"a client that does not read", "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\n\r\n{}", 2 * time.Hour, ""},
		{"a run of an hour", "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\n\r\n{}", 0, "HTTP/1.1 200"},
	} {
		synctest.Test(t, func(t *testing.T) {
			s, listener := &Server{log: slog.New(slog.DiscardHandler)}, make(pipes)
			server := s.start(listener, nil, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if _, err := (&reservation{quotas: &s.quotas}).readBody(r); err != nil {
					refuseBody(w, r, err)
					return
				}
				select {
				case <-time.After(time.Hour):
					api.WriteJSON(w, http.StatusOK, "done")
				case <-r.Context().Done():
					api.WriteJSON(w, http.StatusInternalServerError, "cancelled")
				}
			}), make(chan error, 1))
			defer server.Close()

			client, accepted := net.Pipe()
			defer client.Close()
			listener <- accepted
			_, _ = io.WriteString(client, c.sends)
			time.Sleep(c.readsAfter)
			_ = client.SetReadDeadline(time.Now().Add(2 * time.Hour))
			got, err := io.ReadAll(client)
			if errors.Is(err, os.ErrDeadlineExceeded) || string(got[:min(len(got), len("HTTP/1.1 200"))]) != c.want {
				t.Errorf("%s: got %q, %v; want %q and a closed connection", c.name, got, err, c.want)
			}
		})
	}
}

type stalledClient struct {
	http.ResponseWriter
	reads chan struct{}
}

func (c stalledClient) Write(p []byte) (int, error) {
	<-c.reads
	return len(p), nil
}

func TestUnsentRepliesCountTowardsTheShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var all quotas
		large, client := make([]byte, 2*uncountedReplyBytes), stalledClient{reads: make(chan struct{})}
		all.add("ann", usage{bytes: maxCallerBytes - len(large)})
		writer := func() *quotaWriter {
			return &quotaWriter{ResponseWriter: client, reservation: &reservation{quotas: &all, caller: "ann"}}
		}
		go func() { _, _ = writer().Write(large) }()
		synctest.Wait()
		second := writer()
		if _, err := second.Write(large); err == nil || !second.dropped.Load() {
			t.Error("a reply past the quota was held")
		}
		close(client.reads)
		synctest.Wait()
		if _, err := writer().Write(large); err != nil {
			t.Errorf("once the first was taken: %v", err)
		}
	})
}
