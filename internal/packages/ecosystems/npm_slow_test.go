//go:build slow

package ecosystems_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

func (x *index) addon(name, source string) {
	x.npm(name, "1.0.0", nil, map[string]string{
		"binding.gyp": "{'targets': [{'target_name': 'addon', 'sources': ['addon.c']}]}", "addon.c": source,
		"index.js": "module.exports = require('./build/Release/addon.node')", "prebuilds/darwin-arm64/addon.node": "",
	})
}

func TestANativeAddonIsBuilt(t *testing.T) {
	for _, tool := range []string{"npm", "make", "g++"} {
		need(t, tool)
	}
	x, runner := startIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	x.addon("§", "#include <node_api.h>\nNAPI_MODULE_INIT() { napi_value v; napi_create_int32(env, 42, &v); return v; }")
	prints(t, x.run(runner, "javascript", "console.log(require('§'))"), "42")

	x.addon("§broken", "#include <§absent.h>")
	result := x.run(runner, "javascript", "require('§broken')")
	fails(t, result, sandpit.StatusInstallError, "cannot install §broken: its native code did not build", "§absent.h")
	if !strings.Contains(result.Stderr, "#include <§absent.h>") || strings.Contains(result.Stderr, "gyp ERR!") {
		t.Errorf("want the compiler's lines alone, got %q", result.Stderr)
	}
}

func TestNodeModulesServesToolsAndMakesWayForNpm(t *testing.T) {
	need(t, "npm")
	x, runner := startIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	x.npm("§", "1.0.0", object{"bin": object{"§": "cli.js"}}, map[string]string{"cli.js": "#!/usr/bin/env node\nconsole.log('ran')"})
	x.npm("@§/own", "1.0.0", nil, nil)
	x.npm("§late", "1.0.0", nil, nil)
	first := x.run(runner, "bash", "node_modules/.bin/§; cat node_modules/@§/own/index.js; cd ~; npx §", in("new"),
		with("npm:§", "npm:@§/own"), file("node_modules/@§/own/index.js", "mine\n"))
	prints(t, first, "ran\nmine\nran")
	if len(first.Files) > 0 || len(first.Notes) > 0 {
		t.Errorf("the links show: %s", encode(first))
	}
	prints(t, x.run(runner, "javascript", "import v from '§late'; console.log(v)", in(first.Session)), "1.0.0")

	// npm neither trips over the links nor records them, and they are back afterwards.
	const install = `cd "$OLDPWD"; mkdir package; echo '{"name": "local", "version": "1.0.0"}' > package/package.json
tar czf local.tgz package; echo {} > package.json; npm install -s --offline ./local.tgz && npm ci -s --offline
grep -o '"node_modules/[^"]*' package-lock.json; node_modules/.bin/§; ls node_modules/§late/index.js`
	prints(t, x.run(runner, "bash", install, in(first.Session)), "\"node_modules/local\nran\nnode_modules/§late/index.js")

	const child = `require('child_process').execSync('tar czf local.tgz package; npm install -s --offline ./local.tgz')
console.log(require('fs').readdirSync('node_modules').filter(name => name[0] != '.').join())`
	result := x.run(runner, "javascript", child, with("§late"), file("package/package.json", `{"name": "local", "version": "1.0.0"}`))
	prints(t, result, "local,§late")
	if !slices.ContainsFunc(result.Files, func(f sandpit.FileInfo) bool { return f.Path == "package-lock.json" }) {
		t.Errorf("npm wrote no lock: %s", encode(result))
	}
}

func TestALockThatIsNotUsedGetsANote(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{})
	notes := func(result *sandpit.Result, phrase string) {
		t.Helper()
		if result.Status != sandpit.StatusOK || !strings.Contains(strings.Join(result.Notes, "\n"), phrase) {
			t.Errorf("want a note with %q, got %s", phrase, encode(result))
		}
	}
	// Deno is fetched before the settings hide the real registry.
	notes(newIndex(t).run(runner, "deno", "1", lockOf(nil)), "package-lock.json was not used")
	x := lockedIndex(t)
	first := x.run(runner, "javascript", "require('§dep')", file("bun.lockb", "\x00\x01"), in("new"))
	notes(first, "bun.lockb was not used")
	late := lockOf(object{"node_modules/§dep": object{"version": "1.0.0"}})
	notes(x.run(runner, "javascript", "1", late, in(first.Session)), "this session keeps §dep@1.1.0")
	offline := sandpittest.Runner(t, sandpit.Policy{NoInstall: true})
	notes(x.run(offline, "javascript", "require('§dep')", late), "lock file was not used")
	notes(x.run(runner, "bash", "true", file("yarn.lock", "")), "yarn.lock was not used")
}
