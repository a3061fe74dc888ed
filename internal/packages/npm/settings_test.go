package npm

import (
	"fmt"
	"testing"

	"github.com/sandpit/sandpit/internal/packages/gateway"
	"github.com/sandpit/sandpit/internal/packages/packagetest"
)

// check reads the settings, and compares their sources and the Authorization header for each address.
func check(t *testing.T, sources string, headers map[string]string) Settings {
	t.Helper()
	s, err := ReadSettings(&gateway.Host{})
	packagetest.Must(t, err)
	packagetest.CheckSettings(t, s.Settings, sources, headers)
	return s
}

func TestNpmrcGivesRegistriesAndTokens(t *testing.T) {
	packagetest.Home(t, ".npmrc", "registry=https://npm.test/all/ ; the mirror\r\n@us:registry = \"https://npm.test/us/\"\r\n"+
		"//npm.test/all/:_authToken=${OUR_TOKEN}\r\n//npm.test/us/:username=me\r\n//npm.test/us/:_password=cGFzcw==\r\nproxy=null\r\n")
	t.Setenv("OUR_TOKEN", "token")
	s := check(t, "https://npm.test/all/", map[string]string{
		"https://npm.test/all/a": "Bearer token", "https://npm.test/us/@us%2Fa": gateway.Basic("me", "pass"), "https://files.test/a.tgz": "",
	})
	if s.Named["@us"].String() != "https://npm.test/us/" || s.Proxy != "" {
		t.Errorf("scopes %v, proxy %q", s.Named, s.Proxy)
	}
	t.Setenv("NPM_CONFIG_REGISTRY", "https://variable.test")
	check(t, "https://variable.test/", nil)
}

func TestNpmrcIsReadAsNpmReadsIt(t *testing.T) {
	dir := packagetest.Home(t, "global/etc/npmrc", "registry=https://NPM.test:443/\nhttps-proxy=http://old.test\nproxy=http://proxy.test", "ca/one.pem", "", ".npmrc", `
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
	s := check(t, "https://NPM.test:443/", map[string]string{
		"https://NPM.test:443/a": "Bearer a#b", "https://npm.test:80/a": "", "https://sub.npm.test/a": "",
		"https://quoted.test/a": `Bearer a"#b`, "https://variable.test/a": "Bearer token",
	})
	if want := dir + "/ca/one.pem"; fmt.Sprint(s.CertificateFiles()) != fmt.Sprint([]string{want, want}) {
		t.Errorf("the certificates are %q", s.CertificateFiles())
	}
	packagetest.CheckProxies(t, s.Connection, map[string]string{"https://far.test": "http://proxy.test", "https://a.test": "<nil>", "https://b.test": "<nil>"})
}
