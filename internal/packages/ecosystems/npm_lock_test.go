//go:build slow

package ecosystems_test

import (
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

func lockOf(entries object) func(*sandpit.Request) {
	return file("package-lock.json", encode(object{"lockfileVersion": 3, "packages": entries}))
}

// lockedIndex has two versions of §, which needs §dep by its own name and by an alias, and of §other.
func lockedIndex(t *testing.T) *index {
	need(t, "npm")
	x := startIndex(t)
	for _, version := range []string{"1.0.0", "1.1.0"} {
		x.npm("§dep", version, nil, nil)
		x.npm("§other", version, nil, nil)
		x.npm("§", version, object{"dependencies": object{"§dep": "^1", "alias": "npm:§dep@^1"}}, map[string]string{
			"index.js": "module.exports = ['" + version + "', require('§dep'), require('alias')].join(' ')",
		})
	}
	return x
}

var needsLocked = file("package.json", `{"dependencies": {"§": "^1"}}`)

func TestNpmsLockDecidesTheVersions(t *testing.T) {
	x, runner := lockedIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	integrity := x.releases["§dep"]["1.0.0"].(object)["dist"].(object)["integrity"]
	const code = "console.log(require('§'), require('§other'))"
	prints(t, x.run(runner, "javascript", code, needsLocked, lockOf(object{
		"node_modules/§": object{"version": "1.0.0", "resolved": "https://registry.npmjs.org/§/-/§-1.0.0.tgz"},
		"node_modules/§/node_modules/§dep": object{
			"version": "1.0.0", "resolved": "https://mirror.test/npm/§dep/-/§dep-1.0.0.tgz", "integrity": integrity,
		},
		"node_modules/alias":   object{"name": "§dep", "version": "1.0.0"},
		"node_modules/§member": object{"link": true, "resolved": "member"},
	})), "1.0.0 1.0.0 1.0.0 1.1.0")

	// The shrinkwrap comes first. As with npm install, package.json wins where the two are out of step.
	first := "\ufeff" + encode(object{"lockfileVersion": 1, "dependencies": object{
		"§":      object{"version": "1.0.0", "dependencies": object{"§dep": object{"version": "1.0.0", "resolved": false}}},
		"alias":  object{"version": "npm:§dep@1.0.0"},
		"§other": object{"version": "1.0.0"},
	}}) + "\r\n"
	prints(t, x.run(runner, "javascript", code, file("package.json", `{"dependencies": {"§": "^1", "§other": "^1.1"}}`),
		file("npm-shrinkwrap.json", first), file("package-lock.json", "{")), "1.0.0 1.0.0 1.0.0 1.1.0")
}

func TestALockThatCannotBeHonouredSaysWhy(t *testing.T) {
	x, runner := lockedIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	for _, c := range []struct {
		entry  object
		status sandpit.Status
		phrase string
	}{
		{object{"version": "1.0.0", "integrity": "sha512-AAAA"}, sandpit.StatusInstallError, "§dep@1.0.0 does not match its integrity"},
		{object{"version": "1.0.0", "integrity": "md5-AAAA"}, sandpit.StatusInstallError, "§dep@1.0.0 does not match its integrity"},
		{object{"version": "1.0.7"}, sandpit.StatusInstallError, "§dep@1.0.7, which package-lock.json asks for"},
		{object{"version": "1.0.0", "resolved": "git+ssh://git@git.test/a.git#1"}, sandpit.StatusRefused, "takes §dep from outside"},
		{object{"link": true, "resolved": "../dep"}, sandpit.StatusRefused, "takes §dep from outside"},
		{object{"version": "1.0.0", "resolved": "https://files.test/a.tgz"}, sandpit.StatusRefused, "§dep from a URL on files.test"},
		{object{"version": "1.0.0", "resolved": "https://private.test/§dep/-/§dep-1.0.0.tgz"}, sandpit.StatusRefused, "no integrity"},
	} {
		lock := lockOf(object{"node_modules/§": object{"version": "1.0.0"}, "node_modules/§dep": c.entry})
		fails(t, x.run(runner, "javascript", "1", needsLocked, lock), c.status, c.phrase)
	}
	for name, content := range map[string]string{
		"package-lock.json": "{\r\n\"packages\": {\r\n<<<<<<< HEAD\r\n}}", "package.json": "{\n\"dependencies\": {\n\"§\": 1}}",
	} {
		fails(t, x.run(runner, "javascript", "require('§')", file(name, content)), sandpit.StatusRefused, name+" is not valid: line 3")
	}
	result := x.run(runner, "bash", "echo mended", needsLocked, file("package-lock.json", "<<<<<<< HEAD"))
	prints(t, result, "mended")
	notesSay(t, result, "the project's packages were left out: package-lock.json is not valid")
	if x.count("/tarballs/") != 0 {
		t.Errorf("something was downloaded: %q", x.asked)
	}
}

func TestALockBringsInNoPackageThatPolicyForbids(t *testing.T) {
	x := lockedIndex(t)
	runner := sandpittest.Runner(t, sandpit.Policy{AllowPackages: []string{x.name("§dep")}})
	for want, entry := range map[string]object{
		"1.1.0": {"name": "§other", "version": "1.0.0"}, "1.0.0": {"version": "1.0.0", "dependencies": object{"§other": "*"}},
	} {
		lock := lockOf(object{"node_modules/§dep": entry, "node_modules/§other": object{"version": "1.0.0"}})
		prints(t, x.run(runner, "javascript", "console.log(require('§dep'))", lock), want)
	}
	if x.count("§other") != 0 {
		t.Errorf("the registry was asked for it: %q", x.asked)
	}
}
