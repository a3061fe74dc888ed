//go:build slow

package ecosystems_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

func asOf(t *testing.T, daysAgo int) *sandpit.Runner {
	return sandpittest.Runner(t, sandpit.Policy{PackagesAsOf: time.Now().AddDate(0, 0, -daysAgo)})
}

func TestAsOfChoosesAnOlderVersionThanTheWarmedOne(t *testing.T) {
	need(t, "npm")
	x := startIndex(t)
	x.npmDated("§", 400, 200)
	warmed, err := sandpittest.Runner(t, sandpit.Policy{}).Warm(t.Context(), sandpit.WarmRequest{
		Dependencies: map[string][]string{"javascript": {x.name("§")}},
	})
	must(t, err)
	must(t, warmed[0].Err)
	prints(t, x.run(asOf(t, 300), "javascript", `console.log(require("§"))`), "1.0.0")
}

func TestAsOfRefusesSourcesWithoutDates(t *testing.T) {
	denoRunner(t, sandpit.Policy{})
	x := startIndex(t)
	x.wheel("§", "1.0")
	x.jsr("@§/a", "1.0.0")
	runner := asOf(t, 1)
	fails(t, x.run(runner, "python", "import §"), sandpit.StatusInstallError, "no dates for §", "--packages-as-of")

	links, wheel := t.TempDir(), x.name("§-1.0-py3-none-any.whl")
	must(t, os.WriteFile(filepath.Join(links, wheel), x.pages["/files/"+wheel], 0o600))
	t.Setenv("UV_FIND_LINKS", links)
	fails(t, x.run(runner, "python", "import §"), sandpit.StatusInstallError, "no dates for §", "--packages-as-of")

	fails(t, x.run(runner, "deno", `import "jsr:@§/a"`), sandpit.StatusInstallError, "no dates for jsr:@§/a")
	runner = sandpittest.Runner(t, sandpit.Policy{PackagesAsOf: time.Now(), ImportHosts: []string{x.Listener.Addr().String()}})
	fails(t, x.run(runner, "deno", `import "`+x.URL+`/jsr/@§/a/1.0.0/mod.ts"`), sandpit.StatusInstallError, "by URL has no date")
}
