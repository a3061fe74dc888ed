package httpserver_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/httpserver"
)

const (
	ann = "Authorization: Bearer token-a"
	bob = "Authorization: bearer token-b"
)

func tokenFile(t *testing.T, content string) string {
	return write(t, filepath.Join(t.TempDir(), "tokens"), content)
}

func TestBadOptionsStopTheServerFromStarting(t *testing.T) {
	for want, options := range map[string]httpserver.Options{
		"through 0.0.0.0:0; set SANDPIT_TOKEN": {Listen: "0.0.0.0:0"},
		"through :0; set SANDPIT_TOKEN":        {Listen: ":0"},
		"through [::]:0; set SANDPIT_TOKEN":    {Listen: "[::]:0"},
		"HOST:PORT":                            {Listen: "8787"},
		"printable ASCII":                      {Token: " \n"},
		"read the token file":                  {TokenFile: filepath.Join(t.TempDir(), "missing")},
		"holds no token":                       {TokenFile: tokenFile(t, "# nobody\n")},
		"line 2 is not of the form":            {TokenFile: tokenFile(t, "ann a\nhidden\n")},
		"line 2 gives a second name":           {TokenFile: tokenFile(t, "ann hidden\nbob hidden\n")},
		"--tls-key go together":                {CertFile: "cert.pem"},
		"--cluster-secret-file) go together":   {ClusterListen: "127.0.0.1:0"},
		"at least 16":                          {Listen: "127.0.0.1:0", ClusterListen: "127.0.0.1:0", ClusterSecret: "hidden"},
	} {
		if _, err := httpserver.New(options); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hidden") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTokensAreReadAgain(t *testing.T) {
	t.Parallel()
	file := tokenFile(t, "\ufeff# as Notepad saves it\r\nann token-a\r\n\r\n")
	s := start(t, sandpit.Policy{}, httpserver.Options{TokenFile: file})
	check := func(when string, annGets, bobGets int) {
		t.Helper()
		if a, b := s.do("POST", "/v1/run", "{", ann).code, s.do("POST", "/mcp", "{", bob).code; a != annGets || b != bobGets {
			t.Errorf("%s: ann gets %d and bob %d", when, a, b)
		}
	}
	check("at the start", 400, 401)
	for _, header := range []string{"X: y", "Authorization: Bearer ", "Authorization: Bearer ann", "Authorization: Basic token-a", "Authorization: token-a"} {
		if r := s.expect(401, "Bearer", "POST", "/v1/run", bash(":"), header); r.header.Get("WWW-Authenticate") == "" {
			t.Errorf("%s: no challenge", header)
		}
	}

	write(t, file, "\xff\xfe"+strings.Join(strings.Split("bob\ttoken-b\r\n", ""), "\x00")+"\x00")
	if err := s.Reload(); err != nil {
		t.Fatal(err)
	}
	check("after a change saved as UTF-16", 401, 400)

	write(t, file, "ann token-a\nbroken")
	if s.Reload() == nil {
		t.Error("a broken file was accepted")
	}
	check("after a broken file", 401, 400)

	write(t, file, "")
	if err := s.Reload(); err != nil {
		t.Fatal(err)
	}
	check("after the last token was removed", 401, 401)
	s.expect(401, "", "POST", "/v1/run", bash(":"))
}

func TestIDsAreUselessUnderAnotherToken(t *testing.T) {
	t.Parallel()
	s := start(t, sandpit.Policy{}, httpserver.Options{TokenFile: tokenFile(t, "ann token-a\nbob token-b\n")})
	run := s.expect(200, "", "POST", "/v1/run", bash("echo mine > f"), ann).text("id")
	session := s.expect(200, "", "POST", "/v1/run", object{"language": "bash", "code": "x=mine", "session": "new"}, ann).text("session")
	next := object{"language": "bash", "code": "echo $x", "session": session}

	s.expect(404, "", "GET", "/v1/files/"+run+"?path=f", nil, bob)
	s.expect(404, "", "POST", "/v1/run", next, bob)
	s.expect(404, "", "DELETE", "/v1/sessions/"+session, nil, bob)
	s.expect(200, `"isError":true`, "POST", "/mcp", toolCall("run_code", next), bob)
	s.expect(200, `"isError":true`, "POST", "/mcp", toolCall("read_file", object{"id": run, "path": "f"}), bob)

	s.expect(200, "mine", "GET", "/v1/files/"+run+"?path=f", nil, ann)
	s.expect(200, "mine", "POST", "/mcp", toolCall("run_code", next), ann)
}

func TestAWebPageCannotCallTheServer(t *testing.T) {
	t.Parallel()
	s := start(t, sandpit.Policy{}, httpserver.Options{ServerNames: []string{"sandpit.example"}})
	for _, route := range s.GuardedRoutes() {
		method, path, _ := strings.Cut(strings.ReplaceAll(route, "{id}", "x"), " ")
		s.expect(403, "--server-name", method, path, nil, "Host: page.example:8787", "Origin: http://page.example:8787")
		s.expect(403, "--server-name", method, path, nil, "Host: localhost.page.example")
		s.expect(403, "origin", method, path, nil, "Origin: http://page.example")
		s.expect(403, "origin", method, path, nil, "Origin: null")
		s.expect(403, "origin", method, path, nil, "Sec-Fetch-Site: cross-site")
	}
	for _, header := range []string{"Host: localhost:1", "Host: [::1]:1", "Host: Sandpit.Example", "Origin: " + s.url} {
		s.expect(200, `"status":"ok"`, "POST", "/v1/run", bash(":"), header)
	}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	donor := httptest.NewTLSServer(http.NotFoundHandler())
	donor.Close()
	key, _ := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	save := func(kind string, der []byte) string {
		return write(t, filepath.Join(t.TempDir(), "pem"), string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	s := start(t, sandpit.Policy{}, httpserver.Options{CertFile: save("CERTIFICATE", donor.Certificate().Raw), KeyFile: save("PRIVATE KEY", key)})
	roots := x509.NewCertPool()
	roots.AddCert(donor.Certificate())
	s.client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
	if !strings.HasPrefix(s.url, "https://") {
		t.Errorf("the URL is %s", s.url)
	}
	s.expect(200, "42", "POST", "/v1/run", bash("echo $((6*7))"))
	s.expect(200, "42", "POST", "/mcp", toolCall("run_code", bash("echo $((6*7))")))
}
