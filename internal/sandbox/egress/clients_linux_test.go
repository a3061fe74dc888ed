package egress_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/sandbox/tiers"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

const fetchEach = `for (const url of URLS) {
  console.log(await fetch(url).then((r) => (r.ok ? r.text() : "failed"), () => "failed"));
}`

// clients print the body of each URL in their arguments, or "failed". None knows of a proxy.
var clients = []struct{ name, language, code string }{
	{"urllib", "python", `import sys, urllib.request
for url in sys.argv[1:]:
    try: print(urllib.request.urlopen(url).read().decode())
    except OSError: print("failed")`},
	{"requests", "python", `import sys, requests
with requests.Session() as session:
    for url in sys.argv[1:]:
        try: r = session.get(url); print(r.text if r.ok else "failed")
        except OSError: print("failed")`},
	{"node", "javascript", strings.Replace(fetchEach, "URLS", "process.argv.slice(2)", 1)},
	{"deno", "deno", strings.Replace(fetchEach, "URLS", "Deno.args", 1)},
	{"curl", "bash", `for url; do curl -fsL "$url" || printf failed; echo; done`},
	{"go", "go", `package main
import ("fmt"; "io"; "net/http"; "os")
func main() {
	for _, url := range os.Args[1:] {
		body := []byte("failed")
		if r, err := http.Get(url); err == nil && r.StatusCode == 200 { body, _ = io.ReadAll(r.Body) }
		fmt.Println(string(body))
	}
}`},
}

// site answers with its name, or redirects to ?to=.
func site(t *testing.T, name string, start func(http.Handler) *httptest.Server) (*httptest.Server, *atomic.Int32) {
	var hits atomic.Int32
	server := start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hits.Add(1)
		if to := r.FormValue("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
			return
		}
		fmt.Fprint(w, name)
	}))
	t.Cleanup(server.Close)
	return server, &hits
}

// newTLSServer has a self-signed certificate that, unlike httptest's, does not claim to be an authority's, which Deno refuses.
func newTLSServer(handler http.Handler) *httptest.Server {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test"}, DNSNames: []string{"example.com"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	der, _ := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	server := httptest.NewUnstartedServer(handler)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}
	server.StartTLS()
	return server
}

func port(server *httptest.Server) int { return server.Listener.Addr().(*net.TCPAddr).Port }

func run(t *testing.T, runner *sandpit.Runner, request sandpit.Request) *sandpit.Result {
	t.Helper()
	result, err := runner.Run(t.Context(), request)
	if tier, named := tiers.Lookup(sandpittest.Isolation()); err != nil && named && !tier.OwnNetwork {
		t.Skipf("this tier has no proxy: %v", err)
	} else if errors.Is(err, sandpit.ErrUnavailable) {
		sandpittest.Missing(t, err.Error())
	}
	return result
}

// Every name resolves to 127.0.0.1 here: see TestMain.
func TestClientsNeedNoChange(t *testing.T) {
	t.Parallel()
	plain, _ := site(t, "plain", httptest.NewServer)
	secure, _ := site(t, "secure", newTLSServer)
	unlisted, unlistedHits := site(t, "unlisted", httptest.NewServer)
	url := func(origin string, server *httptest.Server) string {
		return fmt.Sprintf("%s:%d/", origin, port(server))
	}

	dir, err := os.MkdirTemp("", "ca")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	authority := filepath.Join(dir, "ca.pem")
	if err := errors.Join(os.Chmod(dir, 0o755),
		os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o644)); err != nil {
		t.Fatal(err)
	}
	policy := sandpit.Policy{
		AllowHosts: []string{"example.com", plain.Listener.Addr().String(), secure.Listener.Addr().String()},
		Mounts:     []sandpit.Mount{{Path: dir}},
		Timeout:    2 * time.Minute,
	}
	for name := range strings.FieldsSeq("SSL_CERT_FILE REQUESTS_CA_BUNDLE CURL_CA_BUNDLE DENO_CERT NODE_EXTRA_CA_CERTS") {
		policy.Env = append(policy.Env, name+"="+authority)
	}
	runner := sandpittest.Runner(t, policy)

	var urls []string
	var want string
	for _, c := range [][2]string{
		{url("http://example.com", plain), "plain"},
		{url("https://example.com", secure), "secure"},
		{url("http://example.com", plain) + "?to=" + url("https://example.com", secure), "secure"},
		{url("http://127.0.0.1", plain), "plain"},
		{url("http://localhost", plain), "plain"},
		{url("https://127.0.0.1", secure), "secure"},
		{url("http://other.example.com", plain), "failed"},
		{url("https://other.example.com", secure), "failed"},
		{url("http://example.com", plain) + "?to=" + url("http://other.example.com", plain), "failed"},
		{url("https://example.com", secure) + "?to=" + url("http://example.com", unlisted), "failed"},
		{url("http://127.0.0.1", plain) + "?to=" + unlisted.URL, "failed"},
		{unlisted.URL, "failed"},
	} {
		urls, want = append(urls, c[0]), want+c[1]+"\n"
	}
	for _, client := range clients {
		t.Run(client.name, func(t *testing.T) {
			result := run(t, runner, sandpit.Request{Language: client.language, Code: client.code, Args: urls})
			if result.Stdout != want || result.Stderr != "" {
				t.Errorf("got %+v\nwant %q", result, want)
			}
			if hits := unlistedHits.Swap(0); hits > 0 {
				t.Errorf("the unlisted server got %d requests", hits)
			}
		})
	}

	t.Run("a refusal names the flag", func(t *testing.T) {
		result := run(t, runner, sandpit.Request{Language: "bash", Code: "curl -fs https://other.example.com/"})
		if want := "--allow-host other.example.com:443"; !strings.Contains(result.Error, want) {
			t.Errorf("got %+v, want %q", result, want)
		}
	})
}

func TestTheProgramsOwnServerAndTheHostsAreBothReached(t *testing.T) {
	t.Parallel()
	host, _ := site(t, "host", httptest.NewServer)
	const code = `import http.client, http.server, os, sys, threading, urllib.request
class Own(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.send_response(200); self.end_headers()
        self.wfile.write(self.path.encode() + self.rfile.read(int(self.headers["Content-Length"])))
own = http.server.HTTPServer(("127.0.0.1", 0), Own)
threading.Thread(target=own.serve_forever, daemon=True).start()
for name in "127.0.0.1", "localhost":
    for port in own.server_port, sys.argv[1]:
        try: print(urllib.request.urlopen(f"http://{name}:{port}/own?q", b"!").read().decode())
        except OSError: print("failed")
os.system(f"curl -s --proxytunnel -d '!' http://localhost:{own.server_port}/tunnel")`
	const reached, denied = "/own?q!\nhost\n/own?q!\nhost\n/tunnel!", "/own?q!\nfailed\n/own?q!\nfailed\n/tunnel!"
	for _, c := range []struct {
		policy sandpit.Policy
		want   string
	}{
		{sandpit.Policy{AllowHosts: []string{fmt.Sprint("localhost:", port(host))}}, reached},
		{sandpit.Policy{AllowHosts: []string{"127.0.0.1"}}, reached},
		{sandpit.Policy{AllowHosts: []string{"example.com"}}, denied},
		{sandpit.Policy{Network: "public"}, denied},
	} {
		result := run(t, sandpittest.Runner(t, c.policy), sandpit.Request{Language: "python", Code: code, Args: []string{fmt.Sprint(port(host))}})
		if result.Stdout != c.want {
			t.Errorf("%v %s: got %+v", c.policy.AllowHosts, c.policy.Network, result)
		}
	}
}
