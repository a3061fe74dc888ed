package egress

import (
	"bufio"
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	// methodForward is a CONNECT that gets no reply. The guest puts it before a
	// connection made straight to a listed loopback port.
	methodForward = "FORWARD"

	maxHeadBytes = 64 << 10
	headTimeout  = 30 * time.Second
)

// A Witness hears of each HOST:PORT that a sandbox asks for, before the program has its answer.
type Witness interface {
	// Asked comes before even a look-up, which can carry data. If it is false, the connection goes no further.
	Asked(host string) bool
	// Denied follows for one that the rules refuse, with the allow-list entry that would have let it through.
	Denied(host, missing string)
}

// Serve handles one connection from a sandbox, which carries one HTTP request or one tunnel, and closes it. witness may be nil.
func (p *Proxy) Serve(conn io.ReadWriteCloser, witness Witness) {
	defer conn.Close()
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	default:
		reject(conn, http.StatusServiceUnavailable, errors.New("too many connections are open"))
		return
	}

	head := &io.LimitedReader{R: conn, N: maxHeadBytes}
	client := bufio.NewReader(head)
	timer := time.AfterFunc(headTimeout, func() { conn.Close() })
	request, err := http.ReadRequest(client)
	timer.Stop()
	head.N = math.MaxInt64
	if err != nil {
		reject(conn, http.StatusBadRequest, errors.New("expected an HTTP request or CONNECT, with at most 64 KiB of headers"))
		return
	}
	to, err := targetOf(request)
	if err != nil {
		reject(conn, http.StatusBadRequest, err)
		return
	}

	asked := to.String()
	if witness != nil && !witness.Asked(asked) {
		return
	}
	// A client that finds one of the sandbox's two loopback addresses open does
	// not try the other, so the proxy does.
	if request.Method == methodForward && slices.Contains(loopbacks(), to.addr) {
		to.host = host{name: localhost}
	}
	upstream, err := p.connect(to)
	refusal, refused := errors.AsType[*denial](err)
	if witness != nil && refused {
		witness.Denied(asked, refusal.missing)
	}
	if err != nil {
		status := http.StatusBadGateway
		if refused {
			status = http.StatusForbidden
		}
		if request.Method != methodForward {
			reject(conn, status, err)
			discardBody(conn, request)
		}
		return
	}
	defer closeWith(conn, upstream)()

	switch request.Method {
	case http.MethodConnect:
		if _, err := io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n"); err == nil {
			tunnel(conn, client, upstream)
		}
	case methodForward:
		tunnel(conn, client, upstream)
	default:
		// Some clients, axios for one, leave TLS to the proxy.
		if request.URL.Scheme == "https" {
			upstream = tls.Client(upstream, &tls.Config{ServerName: to.host.String()})
		}
		exchange(conn, client, request, upstream)
	}
}

func targetOf(request *http.Request) (t target, err error) {
	name, port := request.URL.Hostname(), request.URL.Port()
	switch scheme := request.URL.Scheme; {
	case request.Method == http.MethodConnect:
	case scheme == "http":
		port = cmp.Or(port, "80")
	case scheme == "https":
		port = cmp.Or(port, "443")
	default:
		return t, errors.New("expected an absolute http or https URL")
	}
	if t.host, err = parseHost(name); err == nil {
		t.port, err = parsePort(port)
	}
	if err != nil {
		return t, fmt.Errorf("bad host %.300q: %w", request.URL.Host, err)
	}
	return t, nil
}

// reject gives the reason in the status line too: of a refused CONNECT, that is
// all that most clients show.
func reject(w io.Writer, status int, reason error) {
	text := "Sandpit: " + strings.Join(strings.Fields(reason.Error()), " ")
	fmt.Fprintf(w, "HTTP/1.1 %d %s\r\nContent-Type: text/plain; charset=utf-8\r\n"+
		"Content-Length: %d\r\nConnection: close\r\n\r\n%s\n",
		status, text, len(text)+1, text)
}

// discardBody lets a client finish an upload, so that it sees the refusal and
// not a broken pipe.
func discardBody(conn io.Closer, request *http.Request) {
	defer time.AfterFunc(headTimeout, func() { conn.Close() }).Stop()
	_, _ = io.Copy(io.Discard, request.Body)
}

// closeWith closes upstream when the returned function is called, or earlier if conn says that its sandbox has ended.
func closeWith(conn any, upstream io.Closer) func() {
	var ended <-chan struct{}
	if sandboxed, ok := conn.(interface{ Done() <-chan struct{} }); ok {
		ended = sandboxed.Done()
	}
	served := make(chan struct{})
	go func() {
		select {
		case <-ended:
		case <-served:
		}
		upstream.Close()
	}()
	return func() { close(served) }
}

// closeWrite tells the other side that nothing more follows.
func closeWrite(conn io.Closer) {
	if half, ok := conn.(interface{ CloseWrite() error }); !ok || half.CloseWrite() != nil {
		conn.Close()
	}
}
