package registry

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// home gives the test a home folder with files, as pairs of a name and its content, and no package variables.
func home(t *testing.T, files ...string) string {
	dir := t.TempDir()
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		for _, prefix := range []string{"PIP_", "UV_", "NPM_", "GO", "CARGO_", "XDG_", "NETRC", "JSR_", "DENO_", "HTTP", "ALL_PROXY", "NO_PROXY"} {
			if strings.HasPrefix(strings.ToUpper(name), prefix) {
				t.Setenv(name, "")
			}
		}
	}
	t.Setenv("HOME", dir)
	for i := 0; i < len(files); i += 2 {
		file := filepath.Join(dir, files[i])
		must(t, os.MkdirAll(filepath.Dir(file), 0o700))
		must(t, os.WriteFile(file, []byte(files[i+1]), 0o600))
	}
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// check compares the sources, and the Authorization header for each address.
func check(t *testing.T, load func() (settings, error), sources string, headers map[string]string) settings {
	t.Helper()
	s, err := load()
	must(t, err)
	if got := fmt.Sprint(s.sources); got != "["+sources+"]" {
		t.Errorf("sources are %s, want [%s]", got, sources)
	}
	for address, want := range headers {
		u, _ := url.Parse(address)
		if got := s.authorization(u); got != want {
			t.Errorf("%s gets %q, want %q", address, got, want)
		}
	}
	return s
}

func TestPipAndUVSettingsAreMerged(t *testing.T) {
	dir := home(t,
		".config/pip/pip.conf", "\ufeff[global]\r\nindex_url = https://me:p%40ss@pip.test/simple\r\n; note\r\nextra-index-url =\r\n  https://a.test\r\n  https://b.test\r\n"+
			"proxy = http://old.test\r\n[install]\r\nproxy: http://proxy.test\r\ntrusted-host = a.test\r\n",
		".netrc", "machine b.test login n password machine\nmachine unrelated.test login n password p\ndefault login d password d")
	s := check(t, pypiSettings, "https://a.test/ https://b.test/ https://pip.test/simple", map[string]string{
		"https://pip.test/files/a.whl": basic("me", "p@ss"), "https://b.test/a/": basic("n", "machine"),
		"http://pip.test/simple/": "", "https://pip.test:8443/": "", "https://a.test/": "", "https://unrelated.test/": "",
	})
	if s.proxy != "http://proxy.test" || fmt.Sprint(s.unverified) != "[a.test]" {
		t.Errorf("proxy %q, unverified %q", s.proxy, s.unverified)
	}

	file := filepath.Join(dir, "uv.toml")
	must(t, os.WriteFile(file, []byte("[[index]]\nname = 'our-own'\nurl = 'https://uv.test/simple'\ndefault = true\n[[index]]\nurl = 'https://torch.test'\nexplicit = true"), 0o600))
	t.Setenv("UV_CONFIG_FILE", file)
	t.Setenv("UV_INDEX_OUR_OWN_PASSWORD", "token")
	check(t, pypiSettings, "https://a.test/ https://b.test/ https://uv.test/simple", map[string]string{"https://uv.test/simple/a/": basic("", "token")})

	t.Setenv("PIP_CONFIG_FILE", os.DevNull)
	t.Setenv("PIP_INDEX_URL", "https://variable.test")
	check(t, pypiSettings, "https://variable.test/", nil)
}

func TestNpmrcGivesRegistriesAndTokens(t *testing.T) {
	home(t, ".npmrc", "registry=https://npm.test/all/ ; the mirror\r\n@us:registry = \"https://npm.test/us/\"\r\n"+
		"//npm.test/all/:_authToken=${OUR_TOKEN}\r\n//npm.test/us/:username=me\r\n//npm.test/us/:_password=cGFzcw==\r\nproxy=null\r\n")
	t.Setenv("OUR_TOKEN", "token")
	s := check(t, npmSettings, "https://npm.test/all/", map[string]string{
		"https://npm.test/all/a": "Bearer token", "https://npm.test/us/@us%2Fa": basic("me", "pass"), "https://files.test/a.tgz": "",
	})
	if s.scopes["@us"].String() != "https://npm.test/us/" || s.proxy != "" {
		t.Errorf("scopes %v, proxy %q", s.scopes, s.proxy)
	}
	t.Setenv("NPM_CONFIG_REGISTRY", "https://variable.test")
	check(t, npmSettings, "https://variable.test/", nil)
}

func TestGoAndCargoSettings(t *testing.T) {
	dir := home(t, "goenv", "GOPROXY=https://a.test/go|b.test,direct,https://never.test\n",
		".cargo/config.toml", "[source.crates-io]\nreplace-with = 'a'\n[source.a]\nreplace-with = 'b'\n[registries.b]\nindex = 'sparse+https://crates.test/i/'",
		".cargo/credentials.toml", "[registries.b]\ntoken = 'token'")
	t.Setenv("GOENV", filepath.Join(dir, "goenv"))
	check(t, goSettings, "https://a.test/go https://b.test/", nil)
	check(t, cargoSettings, "https://crates.test/i/", map[string]string{"https://crates.test/dl": "token"})
	t.Setenv("GOPROXY", "direct")
	if _, err := goSettings(); err == nil {
		t.Error("GOPROXY=direct fell back to a proxy")
	}
}

func TestErrorsInSettingsQuoteNoSecret(t *testing.T) {
	home(t, ".cargo/credentials.toml", "token = hunter", ".npmrc", "registry=https://me:hunter@bad host/")
	for _, load := range []func() (settings, error){cargoSettings, npmSettings} {
		if _, err := load(); err == nil || strings.Contains(err.Error(), "hunter") {
			t.Errorf("got %v", err)
		}
	}
}
