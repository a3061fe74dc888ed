//go:build slow

package ecosystems_test

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// pypiURL leads to the stand-in for PyPI, which is also the proxy for every address but loopback.
const pypiURL = "http://pypi.org/simple"

// A pyHost is a machine with none of the tester's Python settings.
type pyHost struct {
	t      *testing.T
	pypi   *index
	runner *sandpit.Runner
	// config is the user's folder of settings.
	config string
}

func newPyHost(t *testing.T) *pyHost {
	h := &pyHost{t: t, pypi: startIndex(t), config: t.TempDir()}
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "PIP_") || strings.HasPrefix(name, "UV_") || name == "VIRTUAL_ENV" || strings.EqualFold(name, "NO_PROXY") {
			t.Setenv(name, "")
		}
	}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		t.Setenv(name, h.pypi.URL)
	}
	t.Setenv("PIP_CONFIG_FILE", h.write("pip.conf", "[global]\nindex-url = "+pypiURL))
	t.Setenv("UV_CONFIG_FILE", h.write("uv.toml", ""))
	h.runner = sandpittest.Runner(t, sandpit.Policy{})
	return h
}

func (h *pyHost) write(name, content string) string {
	path := filepath.Join(h.config, name)
	must(h.t, os.WriteFile(path, []byte(h.pypi.name(content)), 0o644))
	return path
}

// index starts another index that has the project "§" at these versions, and gives its address too.
func (h *pyHost) index(versions ...string) (*index, string) {
	x := newIndex(h.t)
	x.unique = h.pypi.unique
	x.Start()
	for _, version := range versions {
		x.wheel("§", version)
	}
	return x, x.URL + "/simple"
}

func (h *pyHost) run(code string, change ...func(*sandpit.Request)) *sandpit.Result {
	return h.pypi.run(h.runner, "python", code, change...)
}

func (h *pyHost) neverAskedPyPI() {
	h.t.Helper()
	if h.pypi.count("/simple/§/") != 0 {
		h.t.Error("the private name was sent to PyPI")
	}
}

func scriptBlock(toml string) string {
	return "# /// script\n# " + strings.ReplaceAll(toml, "\n", "\n# ") + "\n# ///\n"
}

// wheelOf gives a published wheel's name and content.
func (x *index) wheelOf(project, version string) (string, []byte) {
	x.mu.Lock()
	defer x.mu.Unlock()
	name := x.name(project + "-" + version + "-py3-none-any.whl")
	return name, x.pages["/files/"+name]
}

func TestPyPIIsAskedOnlyForWhatNoOtherIndexHas(t *testing.T) {
	h := newPyHost(t)
	_, private := h.index("2.0")
	h.pypi.wheel("§", "0.1")
	h.pypi.wheel("§", "99.0")
	h.pypi.wheel("§b", "1.0")
	h.write("pip.conf", "[global]\nindex-url = "+private+"\nextra-index-url = "+pypiURL)
	prints(t, h.run("import §, §b; print(§.VERSION, §b.VERSION)"), "2.0 1.0")
	fails(t, h.run(showVersion, with("§==99.0")), sandpit.StatusInstallError, "no version")
	h.write("pip.conf", "[global]\nindex-url = "+pypiURL+"\nextra-index-url = "+private)
	prints(t, h.run(showVersion), "2.0")
	h.neverAskedPyPI()
}

func TestTwoProjectsUnderOneNameAreRefusedUnlessOneIsChosen(t *testing.T) {
	h := newPyHost(t)
	ours, private := h.index("2.0")
	theirs, other := h.index("0.1", "99.0")
	ours.wheel("§app", "1.0", "§")
	h.write("pip.conf", "[global]\nindex-url = "+private+"\nextra-index-url = "+other)
	for _, code := range []string{showVersion, "import §app"} {
		result := h.run(code)
		fails(t, result, sandpit.StatusInstallError, "different projects named §", "§==VERSION", ours.Listener.Addr().String(), theirs.Listener.Addr().String())
		if strings.Contains(encode(result), `"retry"`) {
			t.Errorf("asking again cannot help: %s", encode(result))
		}
	}
	prints(t, h.run("import §app\n"+showVersion, with("§==2.0")), "2.0")
	prints(t, h.run(scriptBlock(fmt.Sprintf(
		"dependencies = ['§']\n[tool.uv.sources]\n'§' = {index = 'ours'}\n[[tool.uv.index]]\nname = 'ours'\nurl = %q\nexplicit = true", private))+showVersion), "2.0")

	// A version that both have chooses neither.
	theirs.wheelWith("§", "2.0", map[string]string{"§.py": "VERSION = 'theirs'"})
	fails(t, h.run(showVersion, with("§==2.0.0")), sandpit.StatusInstallError, "different projects")
	prints(t, h.run(showVersion, file("requirements.txt", "§==2.0 "+ours.hashOf("§", "2.0"))), "2.0")
	t.Setenv("UV_INDEX", private)
	prints(t, h.run(showVersion), "2.0")
}

func TestAMirrorIsTheSameProjectButCannotAddAVersion(t *testing.T) {
	h := newPyHost(t)
	ours, private := h.index("2.0")
	mirror, other := h.index()
	mirror.pages = maps.Clone(ours.pages)
	mirror.wheel("§", "99.0")
	h.write("pip.conf", "[global]\nindex-url = "+private+"\nextra-index-url = "+other)
	prints(t, h.run(showVersion), "2.0")
}

func TestAForbiddenFirstIndexEndsTheSearch(t *testing.T) {
	h := newPyHost(t)
	first, private := h.index()
	first.answer(func(w http.ResponseWriter, _ *http.Request) bool { w.WriteHeader(http.StatusForbidden); return true })
	h.pypi.wheel("§", "99.0")
	h.write("uv.toml", fmt.Sprintf("[[index]]\nurl = %q", private))
	fails(t, h.run(showVersion), sandpit.StatusInstallError, "HTTP 403", first.Listener.Addr().String())
	h.neverAskedPyPI()
	h.write("uv.toml", fmt.Sprintf("[[index]]\nurl = %q\nignore-error-codes = [403]", private))
	prints(t, h.run(showVersion), "99.0")
}

func TestARequestMayNameOnlyAnIndexOfTheOperators(t *testing.T) {
	h := newPyHost(t)
	ours, private := h.index("2.0")
	h.pypi.wheel("§", "99.0")
	table := fmt.Sprintf("[[tool.uv.index]]\nurl = %q", private)
	requests := map[string]func(*sandpit.Request){
		"script block":     func(r *sandpit.Request) { r.Code = scriptBlock("dependencies = ['§']\n"+table) + r.Code },
		"pyproject.toml":   file("pyproject.toml", table),
		"Poetry's source":  file("pyproject.toml", fmt.Sprintf("[[tool.poetry.source]]\nname = 'ours'\nurl = %q", private)),
		"uv.toml":          file("uv.toml", fmt.Sprintf("\ufeff# ours\r\nindex-url = %q\r\n", private)),
		"requirements.txt": file("requirements.txt", "\ufeff--extra-index-url "+private+"/\r\n§\r\n"),
		"a second option":  file("requirements.txt", "--prefer-binary -i "+private+"\n§"),
		"with a login":     file("requirements.txt", "-i "+strings.Replace(private, "//", "//me:${TOKEN}@", 1)+"\n§"),
	}
	for name, request := range requests {
		t.Run(name+" is refused", func(t *testing.T) {
			fails(t, h.run(showVersion, request), sandpit.StatusRefused, "the operator has not configured")
		})
	}
	if ours.count("") != 0 {
		t.Error("a request reached an index of its own choice")
	}
	h.write("uv.toml", fmt.Sprintf("[[index]]\nname = 'ours'\nurl = %q\nexplicit = true", private))
	for name, request := range requests {
		t.Run(name+" is used", func(t *testing.T) { prints(t, h.run(showVersion, request), "2.0") })
	}
	h.neverAskedPyPI()
	// One request's choice is not another's.
	prints(t, h.run(showVersion), "99.0")
}

func TestASessionKeepsTheIndexThatItChose(t *testing.T) {
	h := newPyHost(t)
	ours, private := h.index("2.0")
	ours.wheel("§b", "1.0")
	ours.wheel("§c", "3.0")
	h.pypi.wheel("§", "99.0")
	h.pypi.wheel("§c", "99.0")
	h.write("uv.toml", fmt.Sprintf("[[index]]\nurl = %q\nexplicit = true", private))
	first := h.run("import §b", file("requirements.txt", "-i "+private+"\n§b"), in("new"))
	prints(t, h.run(showVersion, in(first.Session)), "2.0")
	prints(t, h.pypi.run(h.runner, "bash", "python3 -c 'import §c; print(§c.VERSION)'", with("§c"), in(first.Session)), "3.0")

	first = h.run("pass", file("requirements.txt", "-i "+private), in("new"))
	prints(t, h.run(showVersion, in(first.Session)), "2.0")
}

func TestPipsFileIsReadHoweverItWasSaved(t *testing.T) {
	h := newPyHost(t)
	_, private := h.index("2.0")
	h.pypi.wheel("§", "99.0")
	windows := "[global]\r\nindex-url = " + private + "\r\n"
	powerShell, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for _, content := range []string{
		"[global] # ours\nindex-url = " + private, "[global]\nindex-url = " + private + " # ours", "\ufeff" + windows, powerShell,
	} {
		h.write("pip.conf", content)
		prints(t, h.run(showVersion), "2.0")
	}
	h.write("pip.conf", "index-url = "+private)
	fails(t, h.run(showVersion), sandpit.StatusInstallError, "pip.conf: line 1 comes before any section")
	h.neverAskedPyPI()
}

func TestTheInterpretersOwnPipFileIsRead(t *testing.T) {
	h := newPyHost(t)
	_, private := h.index("2.0")
	venv := filepath.Join(h.config, "venv")
	if output, err := exec.Command("python3", "-m", "venv", "--without-pip", venv).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	h.write("venv/pip.conf", "[global]\nindex-url = "+private)
	t.Setenv("PIP_CONFIG_FILE", h.write("pip.conf", ""))
	t.Setenv("PATH", filepath.Join(venv, "bin")+string(os.PathListSeparator)+os.Getenv("PATH"))
	h.runner = sandpittest.Runner(t, sandpit.Policy{})
	prints(t, h.run(showVersion), "2.0")
}

func TestFindLinksAreNotShadowedByAnIndex(t *testing.T) {
	h := newPyHost(t)
	ours, _ := h.index("2.0")
	for _, project := range []string{"§", "§b"} {
		h.pypi.wheel(project, "99.0")
	}
	name, content := ours.wheelOf("§", "2.0")
	must(t, os.WriteFile(filepath.Join(h.config, name), content, 0o644))
	h.write(h.pypi.name("§b-2.0.tar.gz"), "a source archive")
	t.Setenv("PIP_FIND_LINKS", h.config)
	prints(t, h.run(showVersion), "2.0")
	prints(t, h.run(showVersion, with("§==99")), "99.0")
	fails(t, h.run("import §b"), sandpit.StatusInstallError, "no wheel")
}

func TestAChangeOfIndexChangesThePackage(t *testing.T) {
	h := newPyHost(t)
	var addresses []string
	for _, owner := range []string{"old", "new"} {
		x, address := h.index()
		x.wheelWith("§", "1.0", map[string]string{"§.py": fmt.Sprintf("VERSION = %q", owner)})
		// With no hash in the listing, only the index tells the two files apart.
		page := x.name("/simple/§/")
		x.pages[page] = bytes.Replace(x.pages[page], []byte("#sha256="), []byte("?"), 1)
		addresses = append(addresses, address)
	}
	t.Setenv("PIP_INDEX_URL", addresses[0])
	outcomes, err := h.runner.Warm(t.Context(), sandpit.WarmRequest{Dependencies: map[string][]string{"py": {h.pypi.name("§")}}})
	must(t, err)
	prints(t, h.run(showVersion), "old")

	t.Setenv("PIP_INDEX_URL", addresses[1])
	cachedOnly := sandpittest.Runner(t, sandpit.Policy{NoInstall: true})
	fails(t, h.pypi.run(cachedOnly, "python", showVersion), sandpit.StatusInstallError, "index settings")
	prints(t, h.run(showVersion), "new")

	// A new password is not a new index.
	t.Setenv("PIP_INDEX_URL", strings.Replace(addresses[0], "//", "//me:new@", 1)+"/")
	if result := h.pypi.run(cachedOnly, "python", showVersion); result.Stdout != "old\n" {
		t.Errorf("after warming %v, got %s", outcomes, encode(result))
	}

	h.write("uv.toml", fmt.Sprintf("[[index]]\nurl = %q\nexplicit = true", addresses[1]))
	prints(t, h.run(showVersion), "old")
	prints(t, h.run(showVersion, with("§==1.0")), "old")
	prints(t, h.run(showVersion, file("requirements.txt", "-i "+addresses[1])), "new")
}

func TestNoPublicPackageStandsInForOneThatTheProjectTakesElsewhere(t *testing.T) {
	h := newPyHost(t)
	_, private := h.index("2.0")
	h.pypi.wheel("§", "99.0")
	for name, content := range map[string]string{
		"pyproject.toml":      "[project]\ndependencies = ['§ @ git+https://code.test/x']",
		"proj/pyproject.toml": "[tool.poetry.group.dev.dependencies]\n'§' = {path = '../x'}",
		"Pipfile":             "[packages]\n'§' = {git = 'https://code.test/x'}",
	} {
		if result := h.run(showVersion, file(name, content)); !strings.Contains(result.Error, "git, URL and path dependencies are refused") {
			t.Errorf("%s: got %s", name, encode(result))
		}
	}
	h.write("uv.toml", fmt.Sprintf("[[index]]\nurl = %q\nexplicit = true", private))
	prints(t, h.run(showVersion, file("proj/requirements.txt", "-i "+private), file("proj/src/a.py", "")), "2.0")
	prints(t, h.run(showVersion, file("Pipfile", fmt.Sprintf("[[source]]\nname = 'ours'\nurl = %q", private))), "2.0")
	h.neverAskedPyPI()
}

func TestOneToolsDefaultOfPyPIDoesNotDropTheOthersIndex(t *testing.T) {
	h := newPyHost(t)
	_, private := h.index("2.0")
	h.pypi.wheel("§", "99.0")
	h.write("pip.conf", "[global]\nindex-url = "+private)
	h.write("uv.toml", fmt.Sprintf("[[index]]\nurl = %q\ndefault = true", pypiURL))
	prints(t, h.run(showVersion), "2.0")
	h.neverAskedPyPI()
}

func TestPyPIInARequestStandsForAllOfTheOperatorsIndexes(t *testing.T) {
	h := newPyHost(t)
	_, private := h.index()
	_, mirror := h.index("1.0")
	h.write("pip.conf", "[global]\nindex-url = "+private+"\nextra-index-url = "+mirror)
	prints(t, h.run(showVersion, file("requirements.txt", "-i "+private+"\n--extra-index-url "+pypiURL+"\n§")), "1.0")
}

func TestAHashChoosesBetweenIndexesThatListNone(t *testing.T) {
	h := newPyHost(t)
	ours, private := h.index("2.0")
	theirs, other := h.index()
	theirs.wheelWith("§", "2.0", map[string]string{"§.py": "VERSION = 'theirs'"})
	name, _ := ours.wheelOf("§", "2.0")
	for _, x := range []*index{ours, theirs} {
		x.put(x.name("/simple/§/"), fmt.Appendf(nil, `<a href="/files/%s">%[1]s</a>`, name))
	}
	h.write("pip.conf", "[global]\nindex-url = "+private+"\nextra-index-url = "+other)
	prints(t, h.run(showVersion, file("requirements.txt", "§==2.0 "+ours.hashOf("§", "2.0"))), "2.0")
}

func TestAPinPassesFindLinksThatAreForAnotherSystem(t *testing.T) {
	h := newPyHost(t)
	h.pypi.wheel("§", "1.0")
	h.write(h.pypi.name("§-1.0-cp39-cp39-win_amd64.whl"), "")
	t.Setenv("PIP_FIND_LINKS", h.config)
	prints(t, h.run(showVersion, with("§==1.0")), "1.0")
}

func TestWarmedPackagesServeAProjectWhoseSettingsAreAboutOthers(t *testing.T) {
	h := newPyHost(t)
	h.pypi.wheel("§", "1.0", "§b")
	h.pypi.wheel("§b", "1.0")
	_, err := h.runner.Warm(t.Context(), sandpit.WarmRequest{Dependencies: map[string][]string{"python": {h.pypi.name("§")}}})
	must(t, err)
	h.runner = sandpittest.Runner(t, sandpit.Policy{NoInstall: true})
	const settings = "[tool.uv]\nconstraint-dependencies = ['%s<1']\n[tool.uv.sources]\n'%s' = {workspace = true}"
	prints(t, h.run(showVersion, file("pyproject.toml", fmt.Sprintf(settings, "other", "another"))), "1.0")
	fails(t, h.run(showVersion, file("pyproject.toml", fmt.Sprintf(settings, "§b", "another"))), sandpit.StatusInstallError, "--no-install")
	fails(t, h.run(showVersion, file("pyproject.toml", fmt.Sprintf(settings, "other", "§b"))), sandpit.StatusInstallError, "--no-install")
	fails(t, h.run(showVersion, file("uv.toml", "exclude-newer = '7 days'")), sandpit.StatusInstallError, "run it once without")
}
