package httpserver

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// checkBrowser refuses what a web page can make its visitor's browser send.
func (s *Server) checkBrowser(r *http.Request) error {
	if !s.answersTo((&url.URL{Host: r.Host}).Hostname()) {
		return fmt.Errorf("this server does not answer to the host %.100q; add the name with --server-name", r.Host)
	}
	// The check passes any GET, so it is given the request as a POST.
	unsafe := *r
	unsafe.Method = http.MethodPost
	if new(http.CrossOriginProtection).Check(&unsafe) != nil {
		return errors.New("a web page of another origin may not call this server")
	}
	return nil
}

// answersTo guards against DNS rebinding, in which a page's own name comes to resolve to this server.
func (s *Server) answersTo(host string) bool {
	host = strings.TrimSuffix(host, ".")
	named := func(name string) bool { return strings.EqualFold((&url.URL{Host: name}).Hostname(), host) }
	if named("localhost") || slices.ContainsFunc(s.options.ServerNames, named) {
		return true
	}
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.IsLoopback() || !s.loopback
	}
	// Such a server cannot know its names, and has a token that no page can send.
	return !s.loopback && len(s.options.ServerNames) == 0
}
