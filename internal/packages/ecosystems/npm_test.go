package ecosystems_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

func TestNodeGetsImportedAndListedPackages(t *testing.T) {
	need(t, "npm")
	x, runner := startIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	x.npm("§", "1.0.0", nil, nil)
	x.npm("§", "2.0.0", nil, nil)
	x.npm("@§/scoped", "3.0.0", object{"dependencies": object{"§": "*"}}, map[string]string{"sub.js": "module.exports = 'sub ' + require('§')"})
	const code = "import sub from '@§/scoped/sub.js'; console.log(sub)"
	prints(t, x.run(runner, "javascript", code), "sub 2.0.0")
	asked := x.count("")
	prints(t, x.run(runner, "typescript", code), "sub 2.0.0")
	if x.count("") != asked {
		t.Error("TypeScript did not share JavaScript's packages")
	}

	first := x.run(runner, "javascript", "console.log(require('§'))", file("package.json", "\ufeff{\"dependencies\": {\"§\": \"^1\"}}\r\n"), in("new"))
	prints(t, first, "1.0.0")
	prints(t, x.run(runner, "javascript", code, in(first.Session)), "sub 1.0.0")
	fails(t, x.run(runner, "javascript", "1", with("§@2"), in(first.Session)), sandpit.StatusInstallError, "already has §@1.0.0")

	fails(t, x.run(runner, "javascript", "require('§absent')"), sandpit.StatusError, "Cannot find module")
	fails(t, x.run(runner, "javascript", "1", with("§absent")), sandpit.StatusInstallError, "no package named §absent")
	x.answer(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusTooManyRequests)
		return true
	})
	fails(t, x.run(runner, "javascript", "require('§other')"), sandpit.StatusInstallError, "HTTP 429")
}

func TestABrokenDownloadOfAnOptionalPackageIsNotCached(t *testing.T) {
	need(t, "npm")
	x, runner := startIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	x.npm("§binary", "2.0.0", nil, nil)
	x.npm("§", "1.0.0", object{"optionalDependencies": object{"§binary": "*"}}, map[string]string{"index.js": "console.log(require('§binary'))"})
	x.answer(func(w http.ResponseWriter, r *http.Request) bool {
		broken := strings.HasPrefix(r.URL.Path, x.name("/tarballs/§binary"))
		if broken {
			w.Header().Set("Content-Length", "1000")
		}
		return broken
	})
	fails(t, x.run(runner, "javascript", "require('§')"), sandpit.StatusInstallError, "a download broke off")
	x.answer(nil)
	prints(t, x.run(runner, "javascript", "require('§')"), "2.0.0")
}

func TestAShrinkwrapUsesTheConfiguredRegistry(t *testing.T) {
	need(t, "npm")
	x, runner := startIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	x.npm("§b", "1.0.0", nil, nil)
	x.npm("§", "1.0.0", object{"_hasShrinkwrap": true, "dependencies": object{"§b": "*"}}, map[string]string{
		"index.js": "console.log(require('§b'))",
		"npm-shrinkwrap.json": encode(object{"lockfileVersion": 3, "packages": object{
			"":                object{"dependencies": object{"§b": "*"}},
			"node_modules/§b": object{"version": "1.0.0", "resolved": "https://registry.npmjs.org/§b/-/§b-1.0.0.tgz"},
		}}),
	})
	prints(t, x.run(runner, "javascript", "require('§')"), "1.0.0")
}

func TestIndirectGitAndURLDependenciesAreRefusedUnfetched(t *testing.T) {
	need(t, "npm")
	x, runner := startIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	x.npm("§far", "1.0.0", nil, nil)
	for name, place := range map[string]string{
		"§url": x.URL + "/tarballs/§far-1.0.0.tgz", "§git": "git+" + x.URL + "/§far.git", "§path": "file:../§far",
	} {
		x.npm(name, "1.0.0", object{"dependencies": object{"§far": place}}, nil)
		fails(t, x.run(runner, "javascript", "1", with(name)), sandpit.StatusInstallError, "git, URL and path dependencies are refused")
	}
	if x.count("§far") != 0 {
		t.Errorf("the dependency was fetched: %q", x.asked)
	}
}
