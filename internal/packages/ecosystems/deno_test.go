//go:build slow

package ecosystems_test

import (
	"encoding/pem"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// denoRunner has Deno, which may have to come from the real registry.
func denoRunner(t *testing.T, policy sandpit.Policy) *sandpit.Runner {
	runner := sandpittest.Runner(t, policy)
	result, _ := runner.Run(t.Context(), sandpit.Request{Language: "deno", Code: "console.log(1)"})
	prints(t, result, "1")
	return runner
}

func TestDenoGetsNPMAndJSRPackages(t *testing.T) {
	runner := denoRunner(t, sandpit.Policy{})
	x := startIndex(t)
	for _, version := range []string{"1.0.0", "2.0.0"} {
		x.npm("§", version, nil, nil)
		x.jsr("@§/lib", version)
	}
	const code = "import a from 'npm:§'; import b from 'jsr:@§/lib'; console.log(a, b)"
	prints(t, x.run(runner, "typescript", code), "2.0.0 2.0.0")
	prints(t, x.run(runner, "deno", code, with("§@1", "jsr:@§/lib@1")), "1.0.0 1.0.0")
	fails(t, x.run(runner, "deno", "import 'jsr:@§/absent'"), sandpit.StatusError, "jsr:@§/absent was not installed")

	x.jsr("@§/new", "1.0.0")
	x.put("/jsr/@§/new/meta.json", []byte(encode(object{"versions": object{"1.0.0": object{"createdAt": time.Now().UTC()}}})))
	fails(t, x.run(runner, "deno", "import 'jsr:@§/new@1.0.0'"), sandpit.StatusInstallError, "less than a day old")

	x.npm("§addon", "1.0.0", nil, map[string]string{"binding.gyp": "{}"})
	fails(t, x.run(runner, "deno", "import 'npm:§addon'"), sandpit.StatusInstallError, "needs an install script")

	x.npm("§warm", "1.0.0", nil, nil)
	x.jsr("@§/warm", "1.2.0")
	outcomes, err := runner.Warm(t.Context(), sandpit.WarmRequest{Dependencies: map[string][]string{"deno": {x.name("§warm"), x.name("jsr:@§/warm")}}})
	for _, o := range outcomes {
		must(t, o.Err)
	}
	must(t, err)
	x.Close()
	prints(t, x.run(runner, "deno", "import a from '§warm'; import b from 'jsr:@§/warm@^1.1/more'; console.log(a, b)"), "1.0.0 1.2.0")
}

func TestURLImportsComeOnlyFromListedHosts(t *testing.T) {
	host, unlisted := newIndex(t), newIndex(t)
	host.StartTLS()
	unlisted.StartTLS()
	runner := denoRunner(t, sandpit.Policy{ImportHosts: []string{host.Listener.Addr().String()}})
	x := startIndex(t)
	host.unique, unlisted.unique = x.unique, x.unique
	x.jsr("@§/lib", "1.0.0")
	host.put("/§/a.ts", []byte(x.name("import b from './b.ts'; import v from 'jsr:@§/lib'; export default b + v;")))
	host.put("/§/b.ts", []byte("export default 'b' as string;"))
	host.put("/§/indirect.ts", []byte(x.name("import '"+unlisted.URL+"/§.ts';")))
	unlisted.put("/§.ts", nil)
	host.answer(func(w http.ResponseWriter, r *http.Request) bool {
		to := map[string]string{x.name("/§/latest"): x.name("/§/a.ts"), x.name("/§/away"): x.name(unlisted.URL + "/§.ts")}[r.URL.Path]
		if to != "" {
			http.Redirect(w, r, to, http.StatusFound)
		}
		return to != ""
	})
	code := "import a from '" + host.URL + "/§/latest'; console.log(a)"
	fails(t, x.run(runner, "deno", code), sandpit.StatusInstallError, "certificate")

	certificate := filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: host.Certificate().Raw}), 0o600))
	t.Setenv("DENO_CERT", certificate)
	prints(t, x.run(runner, "deno", code), "b1.0.0")

	fails(t, x.run(runner, "deno", "import '"+unlisted.URL+"/§.ts'"), sandpit.StatusRefused, "--import-host")
	fails(t, x.run(runner, "deno", "import '"+host.URL+"/§/indirect.ts'"), sandpit.StatusInstallError, "--import-host")
	fails(t, x.run(runner, "deno", "import '"+host.URL+"/§/away'"), sandpit.StatusInstallError, "--import-host")
	if unlisted.count("") != 0 {
		t.Error("a host that is not listed was reached")
	}
}
