//go:build slow

package ecosystems_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sandpit/sandpit"
)

// wheelAged publishes a wheel that was uploaded some days ago.
func (x *index) wheelAged(project, version string, days int, requires ...string) {
	x.wheel(project, version, requires...)
	name, _ := x.wheelOf(project, version)
	x.mu.Lock()
	defer x.mu.Unlock()
	page, uploaded := x.name("/simple/"+project+"/"), time.Now().AddDate(0, 0, -days).UTC().Format(time.RFC3339)
	x.pages[page] = bytes.Replace(x.pages[page], []byte(">"+name), fmt.Appendf(nil, " data-upload-time=%q>%s", uploaded, name), 1)
}

func (x *index) hashOf(project, version string) string {
	_, content := x.wheelOf(project, version)
	return fmt.Sprintf("--hash=sha256:%x", sha256.Sum256(content))
}

func TestAnAgeLimitLeavesOutNewerVersions(t *testing.T) {
	h := newPyHost(t)
	h.pypi.wheelAged("§", "1.0", 400)
	h.pypi.wheelAged("§", "2.0", 30)
	h.pypi.wheelAged("§", "3.0", 1)
	h.pypi.wheel("§undated", "1.0")
	prints(t, h.run(showVersion), "3.0")

	h.write("uv.toml", "\ufeffexclude-newer = '1 week'\r\n")
	prints(t, h.run(showVersion), "2.0")
	fails(t, h.run("pass", with("§==3.0")), sandpit.StatusInstallError, "exclude-newer = 1 week")
	fails(t, h.run("import §undated"), sandpit.StatusInstallError, "no dates for §undated")

	// A request may be stricter than the operator, but not looser.
	lastQuarter := time.Now().AddDate(0, -3, 0).Format(time.DateOnly)
	prints(t, h.run(scriptBlock("[tool.uv]\nexclude-newer = '"+lastQuarter+"'")+showVersion), "1.0")
	prints(t, h.run(scriptBlock("[tool.uv]\nexclude-newer = '2999-01-01T00:00:00Z'")+showVersion), "2.0")

	h.write("uv.toml", "exclude-newer = '1 week'\nexclude-newer-package = {'§' = false}")
	prints(t, h.run(showVersion), "3.0")
	t.Setenv("PIP_UPLOADED_PRIOR_TO", lastQuarter)
	prints(t, h.run(showVersion), "1.0")
}

func TestConstraintsHoldForIndirectPackagesToo(t *testing.T) {
	h := newPyHost(t)
	for _, version := range []string{"1.0", "2.0", "3.0"} {
		h.pypi.wheel("§", version)
	}
	h.pypi.wheel("§app", "1.0", "§")
	h.pypi.wheel("§local", "99.0")
	prints(t, h.run(showVersion, with("§app")), "3.0")
	t.Setenv("PIP_CONSTRAINT", h.write("constraints.txt", "\ufeff§<3  # known good\r\nunused==1\r\n§local @ file:///src/local\r\n"))
	prints(t, h.run(showVersion, with("§app")), "2.0")
	fails(t, h.run("pass", with("§==3.0")), sandpit.StatusInstallError, "§<3")
	fails(t, h.run("import §local"), sandpit.StatusRefused, "constraints.txt, line 3")
	prints(t, h.run(showVersion, file("requirements.txt", "-c pins.txt\n§app"), file("pins.txt", "§==1.0")), "1.0")

	t.Setenv("PIP_CONSTRAINT", h.config+"/absent.txt")
	fails(t, h.run(showVersion), sandpit.StatusInstallError, "absent.txt")
}

func TestARequirementsHashIsChecked(t *testing.T) {
	h := newPyHost(t)
	h.pypi.wheel("§", "1.0")
	h.pypi.wheel("§app", "1.0", "§")
	right, app := "§==1.0 "+h.pypi.hashOf("§", "1.0"), "§app==1.0 "+h.pypi.hashOf("§app", "1.0")
	wrong := "§==1.0 --hash=sha256:" + strings.Repeat("0", 64)
	// The same version in the cache, unchecked, must not stand in for it.
	prints(t, h.run(showVersion, with("§==1.0")), "1.0")
	for _, dependencies := range [][]string{nil, {"§"}} {
		result := h.run(showVersion, file("requirements.txt", wrong), with(dependencies...))
		fails(t, result, sandpit.StatusInstallError, "ash mismatch")
		if strings.Contains(encode(result), `"retry"`) {
			t.Errorf("asking again cannot help: %s", encode(result))
		}
	}
	fails(t, h.run(showVersion, file("requirements.txt", app)), sandpit.StatusInstallError, "add §==1.0 with its --hash")
	prints(t, h.run(showVersion, file("requirements.txt", app+"\n"+right)), "1.0")

	// A request cannot add to the hashes that the operator allows.
	t.Setenv("PIP_CONSTRAINT", h.write("constraints.txt", wrong))
	fails(t, h.run(showVersion, file("requirements.txt", right)), sandpit.StatusInstallError, "hash")
}

func TestRequireHashesRefusesAPackageWithNone(t *testing.T) {
	h := newPyHost(t)
	h.pypi.wheel("§", "1.0")
	prints(t, h.run(showVersion), "1.0")
	fails(t, h.run(showVersion, file("requirements.txt", "--require-hashes\n§==1.0")), sandpit.StatusInstallError, "require-hashes in requirements.txt")
	t.Setenv("PIP_REQUIRE_HASHES", "true")
	fails(t, h.run(showVersion), sandpit.StatusInstallError, "require-hashes in pip's settings")
	prints(t, h.run(showVersion, file("requirements.txt", "§==1.0 "+h.pypi.hashOf("§", "1.0"))), "1.0")
}

func TestOfflineServesOnlyWhatIsCached(t *testing.T) {
	h := newPyHost(t)
	h.pypi.wheel("§", "1.0")
	h.pypi.wheel("§b", "1.0")
	prints(t, h.run(showVersion), "1.0")
	asked := h.pypi.count("")
	h.write("uv.toml", "offline = true")
	prints(t, h.run(showVersion), "1.0")
	fails(t, h.run("import §b"), sandpit.StatusInstallError, "offline in", "uv.toml")
	h.write("uv.toml", "")
	t.Setenv("UV_OFFLINE", "1")
	fails(t, h.run("import §b"), sandpit.StatusInstallError, "offline in uv's variables")
	if h.pypi.count("") != asked {
		t.Error("the index was asked")
	}
}

func TestAYoungProjectIsInstalledOnlyWhenDeclared(t *testing.T) {
	h := newPyHost(t)
	h.pypi.wheelAged("§", "1.0", 89)
	h.pypi.wheelAged("§b", "1.0", 1)
	h.pypi.wheelAged("§old", "1.0", 91)
	h.pypi.wheelAged("§old", "2.0", 1, "§b")
	// PyPI itself gives its dates in JSON.
	name, _ := h.pypi.wheelOf("§", "1.0")
	h.pypi.answer(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path != h.pypi.name("/simple/§/") {
			return false
		}
		w.Header().Set("Content-Type", "application/vnd.pypi.simple.v1+json")
		uploaded := time.Now().AddDate(0, 0, -89).UTC().Format("2006-01-02T15:04:05.000000Z")
		fmt.Fprint(w, encode(object{"files": []object{{"filename": name, "url": "/files/" + name, "upload-time": uploaded}}}))
		return true
	})
	fails(t, h.run(showVersion), sandpit.StatusError, "ModuleNotFoundError", "90 days", "declare it")
	if h.pypi.count("/files/") != 0 {
		t.Error("it was downloaded")
	}
	prints(t, h.run(showVersion, with("§")), "1.0")

	// That one caller declared it does not vouch for another's import, whichever came first.
	fails(t, h.run(showVersion), sandpit.StatusError, "90 days")
	prints(t, h.run("import §b; print(§b.VERSION)", with("§b")), "1.0")
	fails(t, h.run("import §b"), sandpit.StatusError, "90 days")

	// What counts is the project's first release, and what it depends on is no guess.
	prints(t, h.run("import §old; print(§old.VERSION)"), "2.0")
}
