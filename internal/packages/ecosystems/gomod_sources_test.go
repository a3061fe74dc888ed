package ecosystems_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb"
	"golang.org/x/mod/sumdb/note"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

const golangPrint = "package main\nimport (\"fmt\"; \"modules.test/§/lib\")\nfunc main() { fmt.Println(lib.From) }"

// golangStart sets GOPROXY to two proxies with a separator between them.
func golangStart(t *testing.T, separator string) (private, public *index, runner *sandpit.Runner) {
	need(t, "go")
	private, public = npmIndexes(t)
	for _, name := range []string{"GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOAUTH"} {
		t.Setenv(name, "")
	}
	t.Setenv("GOENV", "off")
	t.Setenv("GOSUMDB", "off")
	t.Setenv("GOPROXY", private.URL+separator+public.URL)
	return private, public, sandpittest.Runner(t, sandpit.Policy{})
}

// golangModule publishes v1.0.0 of a module, some days old, with a package lib in one of its folders.
func (x *index) golangModule(module, folder, from string, age float64) {
	goMod := "module " + module + "\n"
	x.put("/"+module+"/@v/list", []byte("v1.0.0\n"))
	x.put("/"+module+"/@v/v1.0.0.info", []byte(encode(object{"Version": "v1.0.0", "Time": npmDaysAgo(age)})))
	x.put("/"+module+"/@v/v1.0.0.mod", []byte(x.name(goMod)))
	x.put("/"+module+"/@v/v1.0.0.zip", x.zip(map[string]string{
		module + "@v1.0.0/go.mod": goMod, module + "@v1.0.0/" + folder + "lib.go": golangLibrary(from),
	}))
}

func golangLibrary(from string) string { return fmt.Sprintf("package lib\nconst From = %q\n", from) }

func TestGoPassesACommaOnlyForWhatAProxyLacks(t *testing.T) {
	private, public, runner := golangStart(t, ",")
	private.golangModule("modules.test/§", "lib/", "private", 200)
	public.golangModule("modules.test/§", "lib/", "public", 200)
	for _, part := range []string{private.name("§/@v/"), ".zip"} {
		private.npmFail(http.StatusForbidden, part)
		npmStops(t, private.run(runner, "go", golangPrint), false, "HTTP 403")
		private.npmFail(http.StatusServiceUnavailable, part)
		npmStops(t, private.run(runner, "go", golangPrint), true, "HTTP 503")
	}
	if public.count("") != 0 {
		t.Errorf("the second proxy was asked: %q", public.asked)
	}
	private.npmFail(http.StatusGone, "")
	prints(t, private.run(runner, "go", golangPrint), "public")
	npmStops(t, private.run(runner, "go", golangPrint, with("modules.test/§absent")), false, "no package named")
}

func TestGoPassesAPipeOnAnyFailure(t *testing.T) {
	private, public, runner := golangStart(t, "|")
	private.npmFail(http.StatusServiceUnavailable, "")
	// Nobody has said that the module does not exist.
	npmStops(t, private.run(runner, "go", golangPrint), true, "HTTP 503")
	public.golangModule("modules.test/§", "lib/", "public", 200)
	prints(t, private.run(runner, "go", golangPrint), "public")
}

func TestGoPrefersTheFirstProxyToALongerModulePath(t *testing.T) {
	private, public, runner := golangStart(t, ",")
	private.golangModule("modules.test/§", "lib/", "private", 200)
	public.golangModule("modules.test/§/lib", "", "public", 200)
	prints(t, private.run(runner, "go", golangPrint), "private")
	if public.count("§") != 0 {
		t.Errorf("the second proxy was asked: %q", public.asked)
	}
	wrong := "modules.test/§ v1.0.0 h1:" + strings.Repeat("A", 43) + "=\r\n"
	npmStops(t, private.run(runner, "go", golangPrint, file("go.sum", wrong)), false, "checksum in go.sum")
	fails(t, private.run(runner, "go", golangPrint, file("go.sum", "\r\n<<<<<<< HEAD\r\n")), sandpit.StatusRefused, "go.sum:2:")
	npmStops(t, private.run(runner, "go", golangPrint, file("go.mod", "module main\nexclude modules.test/§ v1.0.0")), false, "go.mod excludes")
}

func TestGoModulesAreCachedByProxy(t *testing.T) {
	old, current, runner := golangStart(t, ",")
	old.golangModule("modules.test/§", "lib/", "old", 200)
	prints(t, old.run(runner, "go", golangPrint), "old")
	settings := filepath.Join(t.TempDir(), "env")
	must(t, os.WriteFile(settings, []byte("\ufeffGOPROXY="+current.URL+"\r\n"), 0o600))
	t.Setenv("GOENV", settings)
	t.Setenv("GOPROXY", "")
	current.npmFail(http.StatusUnauthorized, "")
	npmStops(t, old.run(runner, "go", golangPrint), false, "HTTP 401")
	t.Setenv("GOPRIVATE", "modules.test")
	npmStops(t, old.run(runner, "go", golangPrint), false, "GOPRIVATE")
}

func TestGoInfersNoModuleOfTheLast90Days(t *testing.T) {
	x, _, runner := golangStart(t, ",")
	x.golangModule("modules.test/§", "lib/", "young", 89)
	npmStops(t, x.run(runner, "go", golangPrint), false, "90 days")
	prints(t, x.run(runner, "go", golangPrint, with("modules.test/§")), "young")
}

func TestGoAsksNoProxyForAModuleThatTheRequestBrings(t *testing.T) {
	x, _, runner := golangStart(t, ",")
	x.golangModule("modules.test/§", "lib/", "proxy", 200)
	prints(t, x.run(runner, "go", golangPrint,
		file("go.mod", "module app\ngo 1.21\nrequire modules.test/§ v1.0.0\n"),
		file("vendor/modules.txt", "# modules.test/§ v1.0.0\n## explicit\nmodules.test/§/lib\n"),
		file("vendor/modules.test/§/lib/lib.go", golangLibrary("vendor"))), "vendor")
	prints(t, x.run(runner, "go", golangPrint,
		file("go.mod", "module app\ngo 1.21\n"), file("go.work", "go 1.21\nuse .\nuse ./ours\n"),
		file("ours/go.mod", "module modules.test/§\n"), file("ours/lib/lib.go", golangLibrary("workspace"))), "workspace")
	if x.count("") != 0 {
		t.Errorf("the proxy was asked: %q", x.asked)
	}
}

func TestGoChecksModulesWithTheUsersDatabase(t *testing.T) {
	x, _, runner := golangStart(t, ",")
	x.golangModule("modules.test/§", "lib/", "tampered", 200)
	signer, key, err := note.GenerateKey(rand.Reader, "sums.test")
	must(t, err)
	database := sumdb.NewServer(sumdb.NewTestServer(signer, func(path, version string) ([]byte, error) {
		return fmt.Appendf(nil, "%s %s h1:%s=\n%[1]s %[2]s/go.mod h1:%[3]s=\n", path, version, strings.Repeat("A", 43)), nil
	}))
	direct := httptest.NewServer(database)
	t.Cleanup(direct.Close)
	t.Setenv("GOSUMDB", key+" "+direct.URL)
	fails(t, x.run(runner, "go", golangPrint), sandpit.StatusInstallError, "checksum mismatch")
	if x.count("/sumdb/") != 0 {
		t.Error("the proxy was asked in place of the database's own address")
	}
	x.put("/sumdb/sums.test/supported", nil)
	x.answer(func(w http.ResponseWriter, r *http.Request) bool {
		relayed := strings.HasPrefix(r.URL.Path, "/sumdb/") && !strings.HasSuffix(r.URL.Path, "/supported")
		if relayed {
			http.StripPrefix("/sumdb/sums.test", database).ServeHTTP(w, r)
		}
		return relayed
	})
	t.Setenv("GOSUMDB", key)
	fails(t, x.run(runner, "go", golangPrint), sandpit.StatusInstallError, "checksum mismatch")
}
