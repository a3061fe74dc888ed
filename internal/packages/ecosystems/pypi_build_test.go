//go:build slow

package ecosystems_test

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// buildBackend packs a source folder's files, after running its make.py.
const buildBackend = `import glob, os, zipfile
def get_requires_for_build_wheel(settings=None):
    return open("needs").read().split() if os.path.exists("needs") else []
def build_wheel(folder, settings=None, metadata=None):
    exec(open("make.py").read())
    release = os.path.basename(os.getcwd())
    name = release + "-py3-none-any.whl"
    with zipfile.ZipFile(os.path.join(folder, name), "w", strict_timestamps=False) as wheel:
        for file in glob.glob("§*"):
            wheel.write(file)
        wheel.write("PKG-INFO", release + ".dist-info/METADATA")
        wheel.writestr(release + ".dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(release + ".dist-info/RECORD", "")
    return name
`

// sdist publishes a source archive that has its own build backend, and gives its hash. Files may replace the usual ones.
func (x *index) sdist(project, version string, files map[string]string, requires ...string) string {
	all := map[string]string{
		"pyproject.toml": buildSystem(), "backend.py": buildBackend, "make.py": "",
		project + ".py": fmt.Sprintf("VERSION = '%s built'\n", version),
		"PKG-INFO":      fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\n", project, version),
	}
	for _, requirement := range requires {
		all["PKG-INFO"] += "Requires-Dist: " + requirement + "\n"
	}
	packed := map[string]string{}
	for _, each := range []map[string]string{all, files} {
		for name, content := range each {
			packed[project+"-"+version+"/"+name] = content
		}
	}
	data := x.tarball(packed)
	x.release(project, project+"-"+version+".tar.gz", data)
	return fmt.Sprintf("sha256:%x", sha256.Sum256(data))
}

func buildSystem(requires ...string) string {
	return fmt.Sprintf("[build-system]\nrequires = %s\nbuild-backend = 'backend'\nbackend-path = ['.']\n", encode(append([]string{}, requires...)))
}

func TestADependencyWithNoWheelIsBuiltAndNotAvoided(t *testing.T) {
	x, runner := startIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	x.wheel("§", "0.1")
	x.wheel("§", "2.0", "§b>=1")
	x.sdist("§", "2.0", map[string]string{"make.py": "raise SystemExit('a release that has a wheel was built')"})
	x.sdist("§b", "1.0", nil, "§c<2")
	// Only the built release's needs rule out this one, which cannot be built.
	x.sdist("§c", "2.0", map[string]string{"make.py": "1 / 0"})
	x.wheel("§c", "1.0")
	result := x.run(runner, "python", "import §, §b, §c; print(§.VERSION, §b.VERSION, §c.VERSION)", with("§", "§c"))
	prints(t, result, "2.0 1.0 built 1.0")
	if want := []string{"§==2.0", "§b==1.0", "§c==1.0"}; !slices.Equal(result.Installed, want) {
		t.Errorf("installed %q, want %q", result.Installed, want)
	}
	prints(t, x.run(runner, "python", "import §b; print(§b.VERSION)"), "1.0 built")
	if n := x.count("/files/§b-1.0.tar.gz"); n != 1 {
		t.Errorf("the archive was fetched %d times for two environments", n)
	}
}

func TestABuildHasItsRequirementsAndNoNetwork(t *testing.T) {
	x, runner := startIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	x.tool("§tool", "1.0")
	x.tool("§tool", "2.0")
	x.sdist("§late", "3.0", nil)
	x.sdist("§", "1.0", map[string]string{"pyproject.toml": buildSystem("§tool"), "needs": "§late", "make.py": `
import socket, subprocess, §late
try:
    socket.create_connection(("127.0.0.1", ` + x.URL[strings.LastIndex(x.URL, ":")+1:] + `), 5).close()
    network = "online"
except OSError:
    network = "offline"
proxies = [name for name in os.environ if name.lower().endswith("_proxy")]
said = subprocess.check_output(["§tool"], text=True).strip()
open("§.py", "w").write(f"VERSION = {f'{said}, {§late.VERSION}, {network} {proxies}'!r}")`})
	const show = "import §, importlib.util as u; print(§.VERSION, u.find_spec('§tool'))"
	prints(t, x.run(runner, "python", show), "command 2.0, 3.0 built, offline [] None")
	// What other packages made is no wheel for this build.
	older := file("uv.toml", "build-constraint-dependencies = ['§tool<2']")
	prints(t, x.run(runner, "python", show, older), "command 1.0, 3.0 built, offline [] None")
}
