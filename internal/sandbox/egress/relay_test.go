package egress

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	// No test can then reach anything but its own servers, whatever the rules let through.
	lookUp = func(context.Context, string) ([]netip.Addr, error) { return loopbacks()[:1], nil }
	m.Run()
}

// listen serves each connection to a new loopback port with handle.
func listen(t *testing.T, handle func(net.Conn)) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return listener.Addr().String()
}

func proxyTo(t *testing.T, allow ...string) (*Proxy, string) {
	t.Helper()
	p, err := New(Rules{Allow: allow})
	if err != nil {
		t.Fatal(err)
	}
	return p, listen(t, func(conn net.Conn) { p.Serve(conn, nil) })
}

func send(t *testing.T, address, format string, args ...any) *net.TCPConn {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	fmt.Fprintf(conn, format, args...)
	return conn.(*net.TCPConn)
}

func TestATunnelKeepsEarlyBytesAndAHalfClose(t *testing.T) {
	server := listen(t, func(conn net.Conn) {
		all, _ := io.ReadAll(conn)
		fmt.Fprintf(conn, "got %s", all)
	})
	_, proxy := proxyTo(t, server)
	for head, want := range map[string]string{
		"CONNECT %s":        "HTTP/1.1 200 Connection established\r\n\r\ngot early",
		"FORWARD http://%s": "got early",
	} {
		conn := send(t, proxy, head+" HTTP/1.1\r\n\r\nearly", server)
		_ = conn.CloseWrite()
		if got, err := io.ReadAll(conn); string(got) != want {
			t.Errorf("%s: got %q, %v", head, got, err)
		}
	}
}

func TestARequestArrivesAsItWasSent(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := io.Copy(io.Discard, r.Body)
		fmt.Fprintln(w, r.Method, r.RequestURI, size, r.Header)
	}))
	defer server.Close()
	_, proxy := proxyTo(t, server.Listener.Addr().String())
	client := &http.Client{Transport: &http.Transport{
		Proxy:                 http.ProxyURL(&url.URL{Host: proxy, User: url.User("secret")}),
		DisableCompression:    true,
		ExpectContinueTimeout: time.Hour,
	}}
	request, _ := http.NewRequest("PUT", server.URL+"/a%2Fb?q=1;2", struct{ io.Reader }{bytes.NewReader(make([]byte, 1<<20))})
	request.Header = http.Header{"User-Agent": {""}, "Expect": {"100-continue"}}
	response, err := client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	got, _ := io.ReadAll(response.Body)
	if want := "PUT /a%2Fb?q=1;2 1048576 map[Connection:[close] Expect:[100-continue]]\n"; string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestASecondRequestDoesNotRideOnTheFirstOnesConnection(t *testing.T) {
	received := make(chan string, 1)
	server := listen(t, func(conn net.Conn) {
		reader := bufio.NewReader(conn)
		_, _ = http.ReadRequest(reader)
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\nConnection: keep-alive\r\nContent-Length: 0\r\n\r\n")
		_ = conn.(*net.TCPConn).CloseWrite()
		rest, _ := io.ReadAll(reader)
		received <- string(rest)
	})
	_, proxy := proxyTo(t, server)
	reply, _ := io.ReadAll(send(t, proxy, "GET http://%s/ HTTP/1.1\r\n\r\nGET /second HTTP/1.1\r\nHost: other.invalid\r\n\r\n", server))
	if !strings.Contains(string(reply), "Connection: close\r\n") {
		t.Errorf("the reply invites reuse: %q", reply)
	}
	if rest := <-received; rest != "" {
		t.Errorf("the server also got %q", rest)
	}
}

func TestAnUpgradeBecomesATunnel(t *testing.T) {
	server := listen(t, func(conn net.Conn) {
		reader := bufio.NewReader(conn)
		request, _ := http.ReadRequest(reader)
		fmt.Fprintf(conn, "HTTP/1.1 101 Switching\r\nConnection: %s\r\n\r\n", request.Header.Get("Connection"))
		_, _ = io.CopyN(conn, reader, 4)
	})
	_, proxy := proxyTo(t, server)
	got, _ := io.ReadAll(send(t, proxy, "GET http://%s/ HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\nping", server))
	if want := "HTTP/1.1 101 Switching\r\nConnection: Upgrade\r\n\r\nping"; string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTLSLeftToTheProxyIsVerified(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	_, proxy := proxyTo(t, server.Listener.Addr().String())
	got, _ := io.ReadAll(send(t, proxy, "GET %s/ HTTP/1.1\r\n\r\n", server.URL))
	if !strings.HasPrefix(string(got), "HTTP/1.1 502") || !strings.Contains(string(got), "certificate") {
		t.Errorf("got %q", got)
	}
}

func TestConnectionsAreCapped(t *testing.T) {
	server := listen(t, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
	p, err := New(Rules{Allow: []string{server}})
	if err != nil {
		t.Fatal(err)
	}
	p.slots = make(chan struct{}, 1)
	finished := make(chan struct{}, 3)
	proxy := listen(t, func(conn net.Conn) {
		p.Serve(conn, nil)
		finished <- struct{}{}
	})
	status := func(conn net.Conn) string {
		line, _ := bufio.NewReader(conn).ReadString('\n')
		return line
	}

	first := send(t, proxy, "CONNECT %s HTTP/1.1\r\n\r\n", server)
	if got := status(first); !strings.Contains(got, " 200 ") {
		t.Fatalf("the first got %q", got)
	}
	if got := status(send(t, proxy, "")); !strings.Contains(got, " 503 ") {
		t.Errorf("one past the cap got %q", got)
	}
	first.Close()
	<-finished
	<-finished
	if got := status(send(t, proxy, "CONNECT %s HTTP/1.1\r\n\r\n", server)); !strings.Contains(got, " 200 ") {
		t.Errorf("one after the first closed got %q", got)
	}
}

type sandboxed struct {
	net.Conn
	ended chan struct{}
}

func (s sandboxed) Done() <-chan struct{} { return s.ended }

func TestAConnectionEndsWithItsSandbox(t *testing.T) {
	ended, dropped := make(chan struct{}), make(chan struct{})
	server := listen(t, func(conn net.Conn) {
		close(ended)
		_, _ = io.Copy(io.Discard, conn)
		close(dropped)
	})
	p, _ := proxyTo(t, server)
	send(t, listen(t, func(conn net.Conn) { p.Serve(sandboxed{conn, ended}, nil) }), "GET http://%s/ HTTP/1.1\r\n\r\n", server)
	select {
	case <-dropped:
	case <-time.After(time.Minute):
		t.Error("the server still has the connection")
	}
}
