package service

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

const secret = "s3cr3t"

// A fixture is a Gateway on the loopback, in front of a server of the test's.
type fixture struct {
	*testing.T
	upstream *httptest.Server
	// own is the program's API_URL, and got has each request that the server received.
	own *url.URL
	got chan *http.Request
}

func newFixture(t *testing.T, suffix string, serve http.HandlerFunc) *fixture {
	f := &fixture{T: t, got: make(chan *http.Request, 100)}
	f.upstream = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if f.got <- r; serve != nil {
			serve(w, r)
		}
	}))
	t.Cleanup(f.upstream.Close)
	t.Setenv("SERVICE_KEY", secret+"\n")
	set, err := NewSet(map[string]Config{"api": {f.upstream.URL + suffix, map[string]string{"x-api-key": "${SERVICE_KEY}"}}})
	if err != nil {
		t.Fatal(err)
	}
	g := NewGateway(set, func(string, string) bool { return true })
	g.Open(set)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go g.Serve(t.Context(), conn)
		}
	}()
	f.own, _ = url.Parse(strings.TrimPrefix(g.Env(listener.Addr().(*net.TCPAddr).Port)[0], "API_URL="))
	return f
}

// send writes a request as it is given, with @@ for the path of API_URL. It returns
// the reply, which must not hold the secret, and what the server got, if anything.
func (f *fixture) send(line string, headers ...string) (*http.Response, *http.Request) {
	f.Helper()
	conn, err := net.Dial("tcp", f.own.Host)
	if err != nil {
		f.Fatal(err)
	}
	defer conn.Close()
	if len(headers) == 0 || !strings.HasPrefix(headers[0], "Host:") {
		headers = append(headers, "Host: "+f.own.Host)
	}
	fmt.Fprintf(conn, "%s HTTP/1.1\r\n%s\r\n\r\n", strings.ReplaceAll(line, "@@", f.own.Path), strings.Join(headers, "\r\n"))
	reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		f.Fatalf("%s: %v", line, err)
	}
	defer reply.Body.Close()
	if body, _ := io.ReadAll(reply.Body); strings.Contains(fmt.Sprint(reply.Header, string(body)), secret) {
		f.Errorf("%s: the reply has the secret: %v %s", line, reply.Header, body)
	}
	select {
	case got := <-f.got:
		return reply, got
	default:
		return reply, nil
	}
}

func TestARequestStaysBeneathTheServicesPath(t *testing.T) {
	f := newFixture(t, "/v1", nil)
	for asked, want := range map[string]string{
		"": "/v1", "/": "/v1/", "?a=1": "/v1?a=1", "/a/b?c=../d;e": "/v1/a/b?c=../d;e", "/group%2Fproject": "/v1/group%2Fproject",
		"/a...b/.well-known/c;d": "/v1/a...b/.well-known/c;d", "/100%25": "/v1/100%25", "//x": "/v1//x", "/caf%C3%A9": "/v1/caf%C3%A9",
		"/a%2Fb/{c|é}": "/v1/a%2Fb/%7Bc%7C%C3%A9%7D",
	} {
		if _, got := f.send("GET @@" + asked); got == nil || got.RequestURI != want || got.Header.Get("X-Api-Key") != secret {
			t.Errorf("%q arrived as %+v, want %s with the secret", asked, got, want)
		}
	}
	for asked := range strings.FieldsSeq(`/.. /../admin /a/../../admin /./a /%2e%2e/admin /.%2E/admin /..%2fadmin /a%2f..%2f..%2fb
		/%252e%252e/admin /..%252fadmin /%25%32%65%25%32%65/a /%25252525252525252e. /..\admin /..%5cadmin /..;/admin /..;a=b/admin
		/..%3b/admin /..%20/admin /.%09./admin /..%00/admin /%c0%ae%c0%ae/admin /%25u002e%25u002e/admin /%ef%bc%8e%ef%bc%8e/admin
		/..%3f /..#a /a?b#c /%zz 0 0/a ;x @evil.test/ .evil.test/ %2f..`) {
		if reply, got := f.send("GET @@" + asked); got != nil || reply.StatusCode/100 != 4 {
			t.Errorf("%q got %s, and arrived as %+v", asked, reply.Status, got)
		}
	}
	for _, line := range []string{
		"GET " + f.upstream.URL + "@@/a", "GET http://user@evil.test@@/a", "GET /api/a", "GET /wrong/api/a", "GET /@@/a",
		"CONNECT " + f.upstream.Listener.Addr().String(), "CONNECT @@/a", "TRACE @@/a", "TRACK @@/a", "trace @@/a", "MOVE @@/a",
	} {
		if reply, got := f.send(line); got != nil || reply.StatusCode/100 != 4 {
			t.Errorf("%q got %s, and arrived as %+v", line, reply.Status, got)
		}
	}
	for _, header := range []string{"X-HTTP-Method-Override: TRACE", "Upgrade: websocket"} {
		if reply, got := f.send("GET @@/a", "Connection: Upgrade", header); got != nil || reply.StatusCode < 400 {
			t.Errorf("%q got %s, and arrived as %+v", header, reply.Status, got)
		}
	}
}

func TestAProgramCannotChangeWhatTheOperatorSet(t *testing.T) {
	f := newFixture(t, "/v1/?key=${SERVICE_KEY}", nil)
	_, got := f.send("POST @@/a?key=1&b=2&K%45Y=3&key[]=4&c=5;key=6",
		"Host: evil.test", "X-Api-Key: mine", "X_Api_Key: mine", "Connection: X-Api-Key, Upgrade", "Upgrade: h2c",
		"Forwarded: host=evil.test", "X-Forwarded-Host: evil.test", "X-Original-URL: /admin", "X_Rewrite_URL: /admin",
		"X-Forwarded-Prefix: /admin", "Proxy: evil.test", "Accept: text/plain")
	const want = "/v1/a?key=s3cr3t&b=2 map[Accept:[text/plain] Connection:[close] Content-Length:[0] X-Api-Key:[s3cr3t]]"
	if seen := fmt.Sprint(got.RequestURI, " ", got.Header); seen != want || got.Host != f.upstream.Listener.Addr().String() {
		t.Errorf("%s got %s\nwant %s", got.Host, seen, want)
	}
}

func TestOnlyARedirectWithinTheServiceLeadsBackToIt(t *testing.T) {
	f := newFixture(t, "/v1?key="+secret, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", r.Header.Get("To"))
		w.Header().Set("Link", "<"+r.Header.Get("To")+`>; rel="next"`)
		w.WriteHeader(http.StatusFound)
	})
	own, origin := f.own.String(), f.upstream.URL
	for to, want := range map[string]string{
		"c": own + "/a/c", "/v1": own, origin + "/v1/c?key=s3cr3t&page=2#top": own + "/c?page=2#top", "#top": own + "/a/b#top",
		"/v10/c": origin + "/v10/c", "../../admin?key=s3cr3t": origin + "/admin",
		"//other.test/v1/c?key=theirs":           "http://other.test/v1/c?key=theirs",
		"https" + origin[len("http"):] + "/v1/c": "https" + origin[len("http"):] + "/v1/c",
	} {
		reply, _ := f.send("GET @@/a/b", "To: "+to)
		if reply.Header.Get("Location") != want || reply.Header.Get("Link") != "<"+want+`>; rel="next"` || len(f.got) > 0 {
			t.Errorf("%s became %v, want %s", to, reply.Header, want)
		}
	}
	if reply, _ := f.send("GET @@", "To: /login?next=%2Fv1%3Fkey%3Ds3cr3t"); reply.StatusCode != http.StatusBadGateway {
		t.Errorf("a redirect that repeats the query got %s", reply.Status)
	}
}

func TestARedirectDoesNotSpellOutAVariableInThePath(t *testing.T) {
	f := newFixture(t, "/hooks/${SERVICE_KEY}/team", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", r.Header.Get("To"))
		w.WriteHeader(http.StatusFound)
	})
	for to, want := range map[string]int{"b": http.StatusFound, "/login": http.StatusFound, "../login": http.StatusBadGateway} {
		if reply, _ := f.send("GET @@/a", "To: "+to); reply.StatusCode != want {
			t.Errorf("%s got %s", to, reply.Status)
		}
	}
}

func TestAFailureQuotesNothingOfTheService(t *testing.T) {
	f := newFixture(t, "/?key="+secret, func(w http.ResponseWriter, r *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprintf(conn, "%s\r\n\r\n", r.Header.Get("X-Api-Key"))
	})
	garbled, _ := f.send("GET @@")
	f.upstream.Close()
	if down, _ := f.send("GET @@"); garbled.StatusCode != http.StatusBadGateway || down.StatusCode != http.StatusBadGateway {
		t.Errorf("got %s and %s", garbled.Status, down.Status)
	}
}

func TestAReplyStreamsAndEndsWithItsReader(t *testing.T) {
	ended := make(chan struct{})
	f := newFixture(t, "", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, "data: first")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
		close(ended)
	})
	reply, err := http.Get(f.own.String())
	if err != nil {
		t.Fatal(err)
	}
	if line, err := bufio.NewReader(reply.Body).ReadString('\n'); line != "data: first\n" {
		t.Errorf("got %q, %v", line, err)
	}
	reply.Body.Close()
	<-ended
}

func TestOnlyBracesNameAVariable(t *testing.T) {
	t.Setenv("A", "${B}")
	if got, err := expand("$A ${A} $${A} $$", fromEnvironment); got != "$A ${B} ${A} $$" {
		t.Errorf("got %q, %v", got, err)
	}
}
