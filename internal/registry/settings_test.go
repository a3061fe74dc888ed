package registry

import (
	"fmt"
	"net/http"
	"net/http/httptest"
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
		for _, prefix := range []string{"PIP_", "UV_", "NPM_", "GO", "CARGO_", "XDG_", "NETRC", "PREFIX", "VIRTUAL_ENV", "NODE_EXTRA", "JSR_", "DENO_", "HTTP", "ALL_PROXY", "NO_PROXY"} {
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
func check(t *testing.T, load func(*host) (settings, error), sources string, headers map[string]string) settings {
	t.Helper()
	s, err := load(&host{})
	must(t, err)
	c, err := newClient(s)
	must(t, err)
	s = c.settings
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

func TestUVsFileIsReadAsUVReadsIt(t *testing.T) {
	dir := home(t, ".config/uv/uv.toml", `
https-proxy = "http://proxy.test"
no-proxy = ["near.test"]
allow-insecure-host = ["https://a.test/simple", { host = "b.test", port = 8443 }]
find-links = ["wheels"]
index = [{ name = "ours", url = "https://user.test" }, { url = "local" }, { url = "https://only.test", default = true, explicit = true }]`,
		"first/uv/uv.toml", `index = [{ name = "ours", url = "https://shadowed.test" }, { url = "https://system.test" }]`,
		"second/uv/uv.toml", `extra-index-url = ["https://second.test"]`)
	t.Setenv("PIP_CONFIG_FILE", os.DevNull)
	t.Setenv("XDG_CONFIG_DIRS", dir+"/first:"+dir+"/second")
	own := "https://user.test/ file://" + dir + "/.config/uv/local"
	s := check(t, pypiSettings, own+" https://system.test/", nil)
	if got := fmt.Sprint(s.links, s.unverified); got != "[file://"+dir+"/.config/uv/wheels] [a.test b.test:8443]" {
		t.Errorf("got %s", got)
	}
	checkProxies(t, s, map[string]string{"https://far.test": "http://proxy.test", "http://far.test": "<nil>", "https://near.test": "<nil>"})
	t.Setenv("UV_NO_SYSTEM_CONFIG", "1")
	check(t, pypiSettings, own, nil)
}

func checkProxies(t *testing.T, s settings, proxies map[string]string) {
	t.Helper()
	c, err := newClient(s)
	must(t, err)
	for address, want := range proxies {
		if got, _ := c.secure.Proxy(httptest.NewRequest(http.MethodGet, address, nil)); fmt.Sprint(got) != want {
			t.Errorf("%s goes through %v, want %s", address, got, want)
		}
	}
}

func TestNpmrcIsReadAsNpmReadsIt(t *testing.T) {
	dir := home(t, "global/etc/npmrc", "registry=https://NPM.test:443/\nhttps-proxy=http://old.test\nproxy=http://proxy.test", "ca/one.pem", "", ".npmrc", `
prefix=~/global
cafile=~/ca/one.pem
https-proxy=null
noproxy[]=a.test
noproxy[]=b.test
; registry=https://comment.test
//npm.test/:_auth=b2xk
//npm.test/:_authToken=a\#b#comment
"//quoted.test/:_authToken"="a\"#b"
[section]
registry=https://section.test`)
	t.Setenv("npm_config_//variable.test/:_authToken", "${OUR_TOKEN}")
	t.Setenv("OUR_TOKEN", "token")
	t.Setenv("NODE_EXTRA_CA_CERTS", dir+"/absent.pem")
	t.Setenv("DENO_CERT", dir+"/ca")
	s := check(t, npmSettings, "https://NPM.test:443/", map[string]string{
		"https://NPM.test:443/a": "Bearer a#b", "https://npm.test:80/a": "", "https://sub.npm.test/a": "",
		"https://quoted.test/a": `Bearer a"#b`, "https://variable.test/a": "Bearer token",
	})
	if want := dir + "/ca/one.pem"; fmt.Sprint(s.caFiles) != fmt.Sprint([]string{want, want}) {
		t.Errorf("the certificates are %q", s.caFiles)
	}
	checkProxies(t, s, map[string]string{"https://far.test": "http://proxy.test", "https://a.test": "<nil>", "https://b.test": "<nil>"})
}

func TestADenoTokenCoversSubdomains(t *testing.T) {
	home(t)
	t.Setenv("DENO_AUTH_TOKENS", "token@Ours.test;me:pass@other.test:8443\n")
	check(t, denoSettings, "https://jsr.io/", map[string]string{
		"https://ours.test/a": "Bearer token", "https://cdn.ours.test/a": "Bearer token", "https://yours.test/a": "",
		"https://other.test:8443/a": basic("me", "pass"), "https://other.test/a": "",
	})
}

func TestNetrcHasCommentsAndQuotes(t *testing.T) {
	got := parseNetrc("machine a.test\n  # the default login\n  login me password \"two \\\"words\"\n#machine b.test login old\nmachine c.test login D\\me password #1")
	if fmt.Sprint(got) != `map[a.test:map[login:me password:two "words] c.test:map[login:D\me password:#1]]` {
		t.Errorf("got %v", got)
	}
}

func TestAHomeThatIsNoFolderHasNoSettings(t *testing.T) {
	home(t)
	t.Setenv("HOME", os.DevNull)
	for _, load := range []func(*host) (settings, error){pypiSettings, npmSettings} {
		_, err := load(&host{})
		must(t, err)
	}
}

func TestAnIndexPageMayNameTheBaseOfItsLinks(t *testing.T) {
	dir := home(t, "simple/a/index.html", `<base href="https://files.test/all/"/><a href="a-1-py3-none-any.whl">a</a>`)
	files, err := (&PyPI{client: &client{settings: settings{sources: []index{{URL: fileURL(dir + "/simple")}}}}}).Files(t.Context(), "a")
	must(t, err)
	if got := files[0].source.String(); got != "https://files.test/all/a-1-py3-none-any.whl" {
		t.Errorf("got %s", got)
	}
}

func TestGoAndCargoSettings(t *testing.T) {
	dir := home(t, "goenv", "GOPROXY=https://a.test/go|b.test,direct,https://never.test\n",
		".cargo/config.toml", "[source.crates-io]\nreplace-with = 'a'\n[source.a]\nreplace-with = 'b'\n[registries.b]\nindex = 'sparse+https://crates.test/i/'",
		".cargo/credentials.toml", "[registries.b]\ntoken = 'token'")
	t.Setenv("GOENV", filepath.Join(dir, "goenv"))
	check(t, goSettings, "https://a.test/go https://b.test/", nil)
	check(t, cargoSettings, "https://crates.test/i/", map[string]string{"https://crates.test/dl": "token"})
	t.Setenv("GOPROXY", "direct")
	if _, err := goSettings(&host{}); err == nil {
		t.Error("GOPROXY=direct fell back to a proxy")
	}
}

func TestErrorsInSettingsQuoteNoSecret(t *testing.T) {
	home(t, ".cargo/credentials.toml", "token = hunter", ".npmrc", "registry=https://me:hunter@bad host/")
	for _, load := range []func(*host) (settings, error){cargoSettings, npmSettings} {
		if _, err := load(&host{}); err == nil || strings.Contains(err.Error(), "hunter") {
			t.Errorf("got %v", err)
		}
	}
}
