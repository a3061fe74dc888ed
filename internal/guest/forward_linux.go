package guest

import (
	"bufio"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/wire"
)

// The sandbox has a loopback of its own, and the operator may also allow servers
// on the host's. A port that is named gets a listener here, which works for any
// client. When every port is allowed, clients are told to use the proxy for
// localhost too, and the guest keeps back what is meant for the program's own servers.

const maxRequestHead = 64 << 10

// forward makes a port of the sandbox's loopback lead to the same one of the host's.
func (p *proxy) forward(to confine.Forward) error {
	serve := func(socket *os.File) {
		head := strings.NewReader("FORWARD http://" + to.Name + " HTTP/1.1\r\n\r\n")
		p.tunnel(socket, io.MultiReader(head, socket), wire.ProxyPort)
	}
	if len(to.IP) == 4 {
		_, err := p.listen(&unix.SockaddrInet4{Addr: [4]byte(to.IP), Port: to.Port}, serve)
		return err
	}
	// A kernel may have no IPv6, and then no program can ask for it.
	_, _ = p.listen(&unix.SockaddrInet6{Addr: [16]byte(to.IP), Port: to.Port}, serve)
	return nil
}

// preferOwnServer serves a request to the proxy from inside the sandbox if something there listens on its port.
func (p *proxy) preferOwnServer(socket *os.File) {
	client := bufio.NewReaderSize(socket, maxRequestHead)
	first, _ := client.ReadSlice('\n')
	line := string(first)
	method, rest, _ := strings.Cut(line, " ")
	target, version, _ := strings.Cut(rest, " ")
	authority, path, _ := strings.Cut(strings.TrimPrefix(target, "http://"), "/")
	server := p.dialOwn(authority)
	if server == nil {
		p.tunnel(socket, io.MultiReader(strings.NewReader(line), client), wire.ProxyPort)
		return
	}
	defer server.Close()

	// The client's next request on this connection could be for another host, so it carries one.
	head := method + " /" + path + " " + version + "Connection: close\r\n"
	for done := false; !done; {
		field, err := client.ReadSlice('\n')
		if err != nil || len(head) > maxRequestHead {
			return
		}
		name, _, _ := strings.Cut(strings.ToLower(string(field)), ":")
		done = strings.TrimSpace(name) == ""
		if name != "connection" && name != "proxy-connection" {
			head += string(field)
		}
	}
	if method == "CONNECT" {
		_, _ = socket.WriteString("HTTP/1.1 200 Connection established\r\n\r\n")
	} else {
		_, _ = server.WriteString(head)
	}
	go func() {
		_, _ = io.Copy(server, client)
		if raw, err := server.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_WR) })
		}
	}()
	_, _ = io.Copy(socket, server)
}

// dialOwn connects to HOST[:PORT] on the sandbox's loopback. It returns nil for another host or a closed port.
func (p *proxy) dialOwn(authority string) *os.File {
	host, port := authority, 80
	if i := strings.LastIndexByte(authority, ':'); i > strings.LastIndexByte(authority, ']') {
		host = authority[:i]
		port, _ = strconv.Atoi(authority[i+1:])
	}
	var server *os.File
	host = strings.ToLower(host)
	if host == "localhost" || host == "127.0.0.1" {
		server, _ = p.loopback.Dial(&unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port})
	}
	if server == nil && (host == "localhost" || host == "[::1]") {
		server, _ = p.loopback.Dial(&unix.SockaddrInet6{Addr: [16]byte{15: 1}, Port: port})
	}
	return server
}
