package gateway_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/deno"
	"github.com/sandpit/sandpit/internal/packages/gateway"
	"github.com/sandpit/sandpit/internal/packages/gomod"
	"github.com/sandpit/sandpit/internal/packages/packagetest"
	"github.com/sandpit/sandpit/internal/packages/pypi"
)

// The indexes' addresses, as installers know them.
const (
	pypiAddress = "http://pypi.sandpit.invalid/simple/"
	jsrAddress  = "http://jsr.sandpit.invalid/"
	goAddress   = "http://go.sandpit.invalid/"
)

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

// installer opens a gateway, and gives its proxy's URL and a way to fetch through that.
func installer(t *testing.T, e packages.Ecosystem) (*gateway.Gateway, *url.URL, func(address string) string) {
	settings, err := e.ReadSettings(&gateway.Host{})
	packagetest.Must(t, err)
	routes, err := e.Routes(packages.Query{Settings: settings}, packages.Options{})
	packagetest.Must(t, err)
	g, _ := gateway.Open(t.Context(), routes...)
	t.Cleanup(g.Close)
	address, err := g.Listen()
	packagetest.Must(t, err)
	proxy, _ := url.Parse(address)
	return g, proxy, func(address string) string {
		response, err := (&http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(proxy)}}).Get(address)
		if err != nil {
			return err.Error()
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return fmt.Sprint(response.StatusCode, " ", string(body))
	}
}

func has(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %q, want %q in it", got, want)
	}
}

func TestTheGatewayServesOnlyItsInstallerAndOnlyIndexes(t *testing.T) {
	packagetest.Home(t)
	var reached atomic.Int32
	index := serve(t, func(w http.ResponseWriter, r *http.Request) { reached.Add(1); fmt.Fprint(w, r.URL.Path) })
	t.Setenv("JSR_URL", index.URL+"/jsr")
	g, proxy, get := installer(t, deno.Ecosystem{})
	has(t, get(jsrAddress+"a"), "200 /jsr/a")
	has(t, get(jsrAddress+"../admin"), "403")
	has(t, get(jsrAddress+"%252e%252e/admin"), "403")
	has(t, get(index.URL+"/jsr/a"), "403")
	has(t, get(strings.Replace(index.URL, "http", "https", 1)), "Forbidden")
	has(t, fmt.Sprint(g.Refused()), "127.0.0.1")
	proxy.User = url.UserPassword("sandpit", "guess")
	has(t, get(jsrAddress+"a"), "407")
	if reached.Load() != 1 {
		t.Errorf("the index got %d requests, want 1", reached.Load())
	}
}

func TestARedirectCarriesNoCredentials(t *testing.T) {
	packagetest.Home(t)
	storage := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "[%s%s]", r.Header.Get("Authorization"), r.Referer())
	})
	index := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == gateway.Basic("me", "secret") {
			http.Redirect(w, r, storage.URL, http.StatusFound)
		}
	})
	t.Setenv("GOPROXY", strings.Replace(index.URL, "//", "//me:secret@", 1)+"/token")
	_, _, get := installer(t, gomod.Ecosystem{})
	has(t, get(goAddress+"0/a.test/b/@v/v1.0.0.zip"), "200 []")
}

func TestABriefFaultIsRetried(t *testing.T) {
	packagetest.Home(t)
	var asked atomic.Int32
	t.Setenv("JSR_URL", serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if asked.Add(1) == 1 {
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}).URL)
	_, _, get := installer(t, deno.Ecosystem{})
	has(t, get(jsrAddress+"a"), "200")
}

func TestTheUsersProxyAndCertificatesAreUsed(t *testing.T) {
	dir := packagetest.Home(t)
	listing := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/vnd.pypi.simple.v1+json")
		fmt.Fprintf(w, `{"files": [{"filename": "a-1-%s.whl", "url": "a.whl"}]}`, r.URL.Hostname())
	}
	private := httptest.NewTLSServer(http.HandlerFunc(listing))
	defer private.Close()
	t.Setenv("PIP_INDEX_URL", private.URL)
	_, _, get := installer(t, pypi.Ecosystem{})
	has(t, get(pypiAddress+"a/"), "502")
	t.Setenv("PIP_CERT", filepath.Join(dir, "ca.pem"))
	packagetest.Must(t, os.WriteFile(os.Getenv("PIP_CERT"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: private.Certificate().Raw}), 0o600))
	_, _, get = installer(t, pypi.Ecosystem{})
	has(t, get(pypiAddress+"a/"), `"url":"/files/a/a-1-.whl"`)

	t.Setenv("PIP_INDEX_URL", "http://behind-the-proxy.invalid")
	t.Setenv("PIP_PROXY", serve(t, listing).URL)
	_, _, get = installer(t, pypi.Ecosystem{})
	has(t, get(pypiAddress+"a/"), "a-1-behind-the-proxy.invalid.whl")
}

func TestOnlyTheUserCanNameLocalFiles(t *testing.T) {
	dir := packagetest.Home(t, "wheels/My_Lib-1.0-py3-none-any.whl", "wheel", "private-1.txt", "private")
	t.Setenv("PIP_FIND_LINKS", filepath.Join(dir, "wheels"))
	t.Setenv("PIP_INDEX_URL", serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<h1>Links for my-lib</h1><a href="%s">x</a>`, gateway.FileURL(filepath.Join(dir, "private-1.txt")))
	}).URL)
	_, _, get := installer(t, pypi.Ecosystem{})
	has(t, get("http://pypi.sandpit.invalid/files/my-lib/My_Lib-1.0-py3-none-any.whl"), "200 wheel")
	has(t, get("http://pypi.sandpit.invalid/files/my-lib/private-1.txt"), "404")
}

func TestImportHostsMatchByNameAndPort(t *testing.T) {
	hosts := []string{"a.test", "*.B.test", "c.test:8080"}
	for address, want := range map[string]bool{
		"https://A.test/x": true, "https://x.b.test": true, "http://c.test:8080": true,
		"http://a.test": false, "https://a.test:444": false, "https://xa.test": false, "https://xb.test": false, "https://a.test@d.test": false,
	} {
		if u, _ := url.Parse(address); gateway.Listed(hosts, u) != want {
			t.Errorf("%s: want %v", address, want)
		}
	}
}
