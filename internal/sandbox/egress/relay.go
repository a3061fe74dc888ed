package egress

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/textproto"
	"strings"
	"time"
)

// lingerTimeout bounds a connection whose client has stopped sending. That
// looks the same as a client that is gone, and a silent server would never end it.
const lingerTimeout = time.Minute

// tunnel copies both ways until each side has finished.
func tunnel(conn io.WriteCloser, client io.Reader, upstream net.Conn) {
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		if _, err := io.Copy(upstream, client); err != nil {
			// What the server said before it stopped reading is still to be passed on.
			_ = upstream.SetReadDeadline(time.Now().Add(time.Second))
			return
		}
		closeWrite(upstream)
		_ = upstream.SetReadDeadline(time.Now().Add(lingerTimeout))
	}()
	if _, err := io.Copy(conn, upstream); err != nil {
		return
	}
	closeWrite(conn)
	select {
	case <-sent:
	case <-time.After(lingerTimeout):
	}
}

// exchange passes on one request and its response. The connection then closes, so
// that the client's next request, a redirect included, is checked afresh.
func exchange(conn io.Writer, client io.Reader, request *http.Request, upstream net.Conn) {
	upgrade := request.Header.Get("Upgrade") != ""
	for _, name := range []string{"Proxy-Connection", "Proxy-Authorization", "Connection", "Keep-Alive"} {
		request.Header.Del(name)
	}
	if request.Close = !upgrade; upgrade {
		request.Header.Set("Connection", "Upgrade")
	}
	if request.UserAgent() == "" {
		request.Header.Set("User-Agent", "") // or Write adds Go's
	}

	go func() {
		if request.Write(upstream) != nil {
			_ = upstream.SetReadDeadline(time.Now().Add(time.Second))
			return
		}
		rest := io.Discard
		if upgrade {
			rest = upstream
		}
		_, _ = io.Copy(rest, client)
		_ = upstream.SetReadDeadline(time.Now().Add(lingerTimeout))
	}()

	head := &io.LimitedReader{R: upstream, N: 4 * maxHeadBytes}
	server := bufio.NewReader(head)
	if err := copyHead(conn, server); err != nil {
		reject(conn, http.StatusBadGateway, fmt.Errorf("no HTTP response from %s: %w", request.URL.Host, err))
		return
	}
	head.N = math.MaxInt64
	_, _ = io.Copy(conn, server)
}

// copyHead passes on interim responses and the final one's headers. The body
// follows as it comes, in the server's own framing.
func copyHead(conn io.Writer, server *bufio.Reader) error {
	for lines := textproto.NewReader(server); ; {
		status, err := lines.ReadLine()
		if err != nil {
			return err
		}
		fields, err := lines.ReadMIMEHeader()
		if err != nil {
			return err
		}
		header := http.Header(fields)
		_, code, _ := strings.Cut(status, " ")
		informational := strings.HasPrefix(code, "1")
		if !informational {
			header.Set("Connection", "close")
			header.Del("Keep-Alive")
		}
		var head strings.Builder
		_ = header.Write(&head)
		if _, err := fmt.Fprintf(conn, "%s\r\n%s\r\n", status, &head); err != nil {
			return err
		}
		if !informational || strings.HasPrefix(code, "101") {
			return nil
		}
	}
}
