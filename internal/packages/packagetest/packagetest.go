// Package packagetest has what the tests of the ecosystems' settings share.
package packagetest

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit/sandpit/internal/packages/gateway"
)

// Home gives the test a home folder with files, as pairs of a name and its content, and no package variables.
func Home(t *testing.T, files ...string) string {
	dir := t.TempDir()
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		for _, prefix := range []string{
			"PIP_", "UV_", "NPM_", "GO", "CARGO_", "MAVEN_", "M2_", "XDG_", "NETRC",
			"CONDA", "MAMBA", "PREFIX", "VIRTUAL_ENV", "NODE_EXTRA", "JSR_", "DENO_", "HTTP", "ALL_PROXY", "NO_PROXY",
		} {
			if strings.HasPrefix(strings.ToUpper(name), prefix) {
				t.Setenv(name, "")
			}
		}
	}
	t.Setenv("HOME", dir)
	for i := 0; i < len(files); i += 2 {
		file := filepath.Join(dir, files[i])
		Must(t, os.MkdirAll(filepath.Dir(file), 0o700))
		Must(t, os.WriteFile(file, []byte(files[i+1]), 0o600))
	}
	return dir
}

// Must ends the test on an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// CheckSettings compares the sources, and the Authorization header for each address.
func CheckSettings(t *testing.T, s gateway.Settings, sources string, headers map[string]string) {
	t.Helper()
	c, err := gateway.NewClient(s)
	Must(t, err)
	if got := fmt.Sprint(s.Sources); got != "["+sources+"]" {
		t.Errorf("sources are %s, want [%s]", got, sources)
	}
	for address, want := range headers {
		u, _ := url.Parse(address)
		if got := c.Authorization(u); got != want {
			t.Errorf("%s gets %q, want %q", address, got, want)
		}
	}
}

// CheckProxies compares the proxy for each address.
func CheckProxies(t *testing.T, c gateway.Connection, proxies map[string]string) {
	t.Helper()
	for address, want := range proxies {
		u, _ := url.Parse(address)
		if got, _ := c.ProxyFunc()(u); fmt.Sprint(got) != want {
			t.Errorf("%s goes through %v, want %s", address, got, want)
		}
	}
}
