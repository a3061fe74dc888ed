//go:build slow

package ecosystems_test

import (
	"bytes"
	"encoding/pem"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

const npmPrint = "console.log(require('§'))"

func npmStart(t *testing.T) (first, second *index, runner *sandpit.Runner) {
	need(t, "npm")
	first, second = npmIndexes(t)
	return first, second, sandpittest.Runner(t, sandpit.Policy{})
}

func TestNpmTakesARequestsRegistryOnlyIfTheOperatorHasIt(t *testing.T) {
	usual, other, runner := npmStart(t)
	usual.npm("§", "9.0.0", nil, nil)
	other.npm("§", "1.0.0", nil, nil)
	chosen := file(".npmrc", "\ufeffregistry = "+other.URL+"/ # ours\r\n")
	fails(t, usual.run(runner, "javascript", npmPrint, chosen), sandpit.StatusRefused, "operator has not configured")
	for content, phrase := range map[string]string{
		"@§:registry=" + other.URL:        "operator has not configured",
		"registry=${OUR_REGISTRY}":        "${OUR_REGISTRY}",
		"@${SCOPE}:registry=" + usual.URL: "by a variable",
		"userconfig=ci/npmrc":             "userconfig",
	} {
		fails(t, usual.run(runner, "bash", "true", with("npm:§"), file(".npmrc", content)), sandpit.StatusRefused, phrase)
	}
	usual.npmrc("@ours:registry=" + other.URL)
	prints(t, usual.run(runner, "javascript", npmPrint, chosen), "1.0.0")
	if usual.count("") != 0 {
		t.Errorf("the usual registry was asked: %q", usual.asked)
	}
}

func TestNpmCountsALoginAsAConfiguredRegistry(t *testing.T) {
	usual, _, runner := npmStart(t)
	private := newIndex(t)
	private.unique = usual.unique
	private.StartTLS()
	private.npm("@§/lib", "1.0.0", nil, nil)
	usual.npm("@§/lib", "9.0.0", nil, nil)
	private.answer(func(w http.ResponseWriter, r *http.Request) bool {
		stranger := r.Header.Get("Authorization") != "Bearer operator"
		if stranger {
			http.NotFound(w, r)
		}
		return stranger
	})
	certificate := filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: private.Certificate().Raw}), 0o600))
	login := strings.TrimPrefix(private.URL, "https:") + "/:_authToken="
	usual.npmrc("cafile="+certificate, login+"operator")
	const code = "console.log(require('@§/lib'))"
	prints(t, usual.run(runner, "javascript", code, file(".npmrc", "@§:registry="+private.URL+"\n"+login+"${TOKEN}")), "1.0.0")
	fails(t, usual.run(runner, "javascript", code, file(".npmrc", "@§:registry="+private.URL+"/admin")), sandpit.StatusRefused, "not configured")
}

func TestNpmStopsAtAVariableThatIsNotSet(t *testing.T) {
	x, _, runner := npmStart(t)
	x.npm("@§/lib", "9.0.0", nil, nil)
	for _, line := range []string{"@§:registry=${SANDPIT_UNSET}", "registry=${SANDPIT_UNSET}", "@${SANDPIT_UNSET}:registry=" + x.URL} {
		x.npmrc(line)
		npmStops(t, x.run(runner, "javascript", "require('@§/lib')"), true, "${SANDPIT_UNSET}")
	}
	// Another scope's variable, or a token's, does not stop npm either.
	x.npmrc("@other:registry=${SANDPIT_UNSET}", "//other.test/:_authToken=${SANDPIT_UNSET}")
	npmStops(t, x.run(runner, "javascript", "1", with("§absent")), false, "no package named")
}

func TestNpmKeepsToMinReleaseAgeAndBefore(t *testing.T) {
	x, _, runner := npmStart(t)
	x.npmDated("§", 200, 20, 2)
	x.npmDated("§ours", 200, 2)
	const code = "console.log(require('§'), require('§ours'))"
	x.npmrc("min-release-age=7", "min-release-age-exclude[]=§o*")
	// A request cannot loosen the operator's rule, but it can tighten it.
	prints(t, x.run(runner, "javascript", code, file(".npmrc", "min-release-age=0")), "2.0.0 2.0.0")
	prints(t, x.run(runner, "javascript", code, file(".npmrc", "before="+npmDaysAgo(30)[:10])), "1.0.0 1.0.0")
	x.npmrc("before=" + npmDaysAgo(30))
	npmStops(t, x.run(runner, "javascript", "1", with("§@2.0.0")), false, "the setting before")
	x.npmrc("min-release-age=a week")
	npmStops(t, x.run(runner, "javascript", code), true, "min-release-age is not a number")
}

func TestNpmPackagesAreCachedByRegistry(t *testing.T) {
	old, current, runner := npmStart(t)
	old.npm("§", "1.0.0", nil, nil)
	current.npm("§", "1.0.0", nil, map[string]string{"index.js": "module.exports = 'current'"})
	prints(t, old.run(runner, "javascript", npmPrint), "1.0.0")
	current.npmrc()
	prints(t, old.run(runner, "javascript", npmPrint), "current")
	old.npmrc("offline=true")
	prints(t, old.run(runner, "javascript", npmPrint), "1.0.0")
	npmStops(t, old.run(runner, "javascript", "require('§other')"), false, "offline")
}

func TestNpmInfersNoPackageOfTheLast90Days(t *testing.T) {
	x, _, runner := npmStart(t)
	x.npmDated("§", 89)
	x.npmDated("§old", 91, 0)
	result := x.run(runner, "javascript", "console.log(require('§old')); require('§')")
	fails(t, result, sandpit.StatusError, "90 days", "declare it")
	if result.Stdout != "2.0.0\n" || x.count("/tarballs/§-") != 0 {
		t.Fatalf("want only the old package installed, got %s", encode(result))
	}
	prints(t, x.run(runner, "javascript", npmPrint, with("§")), "1.0.0")
	fails(t, x.run(runner, "javascript", npmPrint), sandpit.StatusError, "90 days")
}

func TestNpmBlamesOnlyAFailingRegistry(t *testing.T) {
	x, _, runner := npmStart(t)
	x.npm("§", "1.0.0", nil, nil)
	x.npmFaults(t, "/tarballs/", func(suffix string) *sandpit.Result { return x.run(runner, "javascript", "1", with("§"+suffix)) })
}

func TestNpmTakesAPublicTarballAddressToMeanTheRegistry(t *testing.T) {
	x, _, runner := npmStart(t)
	x.npm("§", "1.0.0", nil, nil)
	x.put("/§", bytes.ReplaceAll(x.pages[x.name("/§")], []byte(x.URL), []byte("https://registry.npmjs.org")))
	prints(t, x.run(runner, "javascript", npmPrint), "1.0.0")
}

func TestNpmKeepsToOverridesAndWorkspaces(t *testing.T) {
	x, _, runner := npmStart(t)
	x.npm("§inner", "1.0.0", nil, nil)
	x.npm("§inner", "2.0.0", nil, nil)
	x.npm("§imported", "1.1.0", nil, nil)
	x.npm("§imported", "2.0.0", nil, nil)
	x.npm("§", "1.0.0", object{"dependencies": object{"§inner": "^2"}}, map[string]string{"index.js": "module.exports = require('§inner')"})
	manifest := func(fields string) func(*sandpit.Request) {
		return file("package.json", `{"dependencies": {"§": "^1"}, `+fields+"}")
	}
	prints(t, x.run(runner, "javascript", "console.log(require('§'), require('§imported'))",
		manifest(`"overrides": {"§": {"§inner": "^1"}, "§imported": "^1", "unused": "npm:other@1"}`)), "1.0.0 1.1.0")
	npmStops(t, x.run(runner, "javascript", npmPrint, manifest(`"overrides": {"§inner@2": "npm:@ours/inner@1"}`)), false, "package.json overrides it")
	fails(t, x.run(runner, "javascript", npmPrint, manifest(`"workspaces": ["packages/*"]`), file("packages/a/package.json", `{"name": "§"}`)),
		sandpit.StatusRefused, "workspace")
}

func TestAFolderThatHoldsAllTheFilesIsTheProject(t *testing.T) {
	public, private := npmIndexes(t)
	public.npm("§", "9.0.0", nil, nil)
	runner := sandpittest.Runner(t, sandpit.Policy{})
	const code = "require('§')"
	own := file("proj/.npmrc", "registry="+private.URL)
	fails(t, public.run(runner, "javascript", code, own, file("proj/lib/a.js", "")), sandpit.StatusRefused, "the operator has not configured")
	linked := file("proj/package.json", `{"optionalDependencies": {"§": "file:./x"}}`)
	if result := public.run(runner, "javascript", code, linked); !strings.Contains(result.Error, "takes it from elsewhere") {
		t.Errorf("got %s", encode(result))
	}
}
