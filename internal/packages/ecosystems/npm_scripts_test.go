//go:build slow

package ecosystems_test

import (
	"net/url"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

func TestInstallScriptsRunWithNoNetwork(t *testing.T) {
	need(t, "npm")
	x, runner := startIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	address, err := url.Parse(x.URL)
	must(t, err)
	x.npm("§made", "1.0.0", object{"scripts": object{"postinstall": `echo "module.exports = '[$HTTP_PROXY]'" > made.js`}}, nil)
	x.npm("§fetched", "1.0.0", object{"scripts": object{"install": "node fetch.js"}}, map[string]string{
		"fetch.js": "require('http').get({host: '127.0.0.1', port: " + address.Port() + ", path: '/§binary'}, r => r.resume())",
		"load.js":  "require('./binary.js')",
	})
	both := with("§made", "§fetched")
	prints(t, x.run(runner, "javascript", "console.log(require('§made/made.js'), require('§fetched'))", both), "[] 1.0.0")
	if x.count("§binary") != 0 {
		t.Error("a script reached the host's loopback")
	}
	fails(t, x.run(runner, "typescript", "import '§fetched/load.js'", both), sandpit.StatusInstallError,
		"§fetched needs its install script, which failed: Error: connect E")
	fails(t, x.run(runner, "javascript", "throw 1", both), sandpit.StatusError, "the install script of §fetched failed")

	t.Setenv("npm_config_ignore_scripts", "true")
	fails(t, x.run(runner, "javascript", "require('§made/made.js')", both, file(".npmrc", "ignore-scripts=false")),
		sandpit.StatusInstallError, "§made needs its install script, which was not run, because of npm's setting ignore-scripts")
}
