//go:build slow

package ecosystems_test

import (
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

func TestPublicSourceArchivesAreBuiltWithSetuptools(t *testing.T) {
	x, runner := newIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	// Only the releases of num2words that need docopt know Swedish.
	prints(t, x.run(runner, "python", "from num2words import num2words; print(num2words(42, lang='sv'))"), "förtiotvå")
	need(t, "cc")
	prints(t, x.run(runner, "python", "import crcmod._crcfunext as c; print(c.__file__[-3:])", with("crcmod==1.7")), ".so")
}

func TestACExtensionIsCompiledOrItsMissingHeaderNamed(t *testing.T) {
	need(t, "cc")
	x, runner := startIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	compile := func(flags string) string {
		return `import sysconfig; os.remove(glob.glob("§*.py")[0])
if os.system("cc -shared -fPIC ` + flags + ` -o §.so ext.c -I" + sysconfig.get_path("include")): raise SystemExit(1)`
	}
	x.sdist("§", "1.0", map[string]string{"make.py": compile(""), "ext.c": `#include <Python.h>
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "§", "from C"};
PyMODINIT_FUNC PyInit_§(void) { return PyModule_Create(&module); }`})
	prints(t, x.run(runner, "python", "import §; print(§.__doc__)"), "from C")

	x.wheel("§b", "0.9")
	x.sdist("§b", "1.0", map[string]string{"make.py": compile("-nostdinc"), "ext.c": "#include <libpq-fe.h>\n"})
	failed := x.run(runner, "python", "import §b")
	fails(t, failed, sandpit.StatusInstallError, "§b 1.0 has no wheel", "libpq-fe.h is missing", "libpq-dev", "§b==0.9 has a wheel")
	if !strings.Contains(failed.Stderr, "ext.c:1") {
		t.Errorf("want the compiler's lines, got %q", failed.Stderr)
	}
}

func TestSettingsAndHashesRuleOutBuilds(t *testing.T) {
	h := newPyHost(t)
	h.pypi.wheel("§", "1.0")
	hash := h.pypi.sdist("§", "2.0", nil)
	prints(t, h.run(showVersion, file("requirements.txt", "--prefer-binary\n§")), "1.0")
	fails(t, h.run(showVersion, file("requirements.txt", "§==2.0 --hash=sha256:00")), sandpit.StatusInstallError, hash)
	t.Setenv("PIP_ONLY_BINARY", ":all:")
	loosen := file("requirements.txt", "--only-binary :none:\n§==2.0")
	fails(t, h.run(showVersion, loosen), sandpit.StatusInstallError, "only-binary in pip's settings forbids")
	t.Setenv("PIP_ONLY_BINARY", "")
	h.write("uv.toml", "no-build-package = ['§']")
	prints(t, h.run(showVersion), "1.0")
	if h.pypi.count(".tar.gz") != 0 {
		t.Error("the archive was fetched")
	}
	h.write("uv.toml", "")
	h.pypi.wheel("§", "2.0")
	prints(t, h.run(showVersion, file("requirements.txt", "§==2.0 --hash="+hash)), "2.0 built")
}

func TestABuildTakesNothingFromAURLAndCannotLoop(t *testing.T) {
	x, runner := startIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	x.wheel("§c", "1.0")
	direct := "§c @ " + x.URL + "/files/§c-1.0-py3-none-any.whl"
	x.sdist("§", "1.0", map[string]string{"pyproject.toml": buildSystem(direct)})
	x.sdist("§b", "1.0", nil, direct)
	for _, project := range []string{"§", "§b"} {
		fails(t, x.run(runner, "python", "import "+project), sandpit.StatusInstallError, "§c", "git, URL and path dependencies are refused")
	}
	if x.count("/files/§c") != 0 {
		t.Error("the URL was fetched")
	}
	x.sdist("§d", "1.0", map[string]string{"pyproject.toml": buildSystem("§d")})
	fails(t, x.run(runner, "python", "import §d"), sandpit.StatusInstallError, "§d 1.0 needs §d 1.0")
}
