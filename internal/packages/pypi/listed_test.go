package pypi

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// needWith is a Python call that has files, given as names and contents.
func needWith(files ...string) packages.Need {
	program := &toolchain.Program{Files: []sandbox.File{{Path: "main.py"}}}
	for i := 0; i < len(files); i += 2 {
		program.Files = append(program.Files, sandbox.File{Path: files[i], Data: []byte(files[i+1])})
	}
	return packages.Need{Program: program}
}

func wantedBy(need packages.Need) (string, error) {
	var l listed
	var err error
	if l.pyproject, err = readPyproject(need, pyprojectFile); err != nil {
		return "", err
	}
	if l.lock, err = readLock(need, packages.Project{}); err != nil {
		return "", err
	}
	specs, err := l.wanted(need)
	return fmt.Sprint(specs), err
}

func TestAPyprojectGivesWhatItsToolWouldInstall(t *testing.T) {
	for _, c := range [][2]string{
		{"\ufeff[project]\r\nname = 'Me'\r\ndependencies = ['a>=1']\r\n[project.optional-dependencies]\r\ntest = ['b', 'me[test]']\r\ndoc = ['x']\r\n" +
			"[dependency-groups]\r\ndev = ['me[test]', {include-group = 'lint'}]\r\nlint = ['c', {include-group = 'dev'}]\r\ndocs = ['x']", "[a>=1 b c]"},
		{"[dependency-groups]\ndev = ['x']\nqa = ['b']\n[tool.uv]\ndefault-groups = ['qa']\ndev-dependencies = ['a']", "[a b]"},
		{"[project]\nname = 'me'\ndynamic = ['dependencies']\n[tool.setuptools.dynamic]\ndependencies = {file = 'base.in'}", "[base==1]"},
		{"[tool.poetry.dependencies]\npython = '^3.9'\na = '^0.2.3'\nb = {version = '~1.2', extras = ['x'], python = '<3.11'}\n" +
			"c = '1.*'\nd = {version = '*', optional = true}\ne = '^1 || ^2.1'\n[tool.poetry.group.test.dependencies]\nf = '>= 1, < 2'",
			"[a>=0.2.3,<0.3 b[x]>=1.2,<1.3; python_version < '3.11' c==1.* e>=2.1,<3 f>=1,<2]"},
		{"[[tool.poetry.dependencies.a]]\nversion = '1'\npython = '<3'", "[a==1; python_version < '3']"},
		{"[tool.ruff]\nline-length = 100", "[]"},
		{"[project]\ndependencies = [\n'a',\n'b c',\n]", "pyproject.toml, line 4: dependency"},
		{"[project]\n\ndependencies = 'a'", "pyproject.toml: toml: line 3"},
		{"[tool.poetry.dependencies]\nab = '1'\nb = {path = '../b'}", "pyproject.toml, line 3: b is not from an index"},
	} {
		got, err := wantedBy(needWith(pyprojectFile, c[0], "base.in", "base==1"))
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, c[1]) {
			t.Errorf("%q:\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func TestEachToolsLockBecomesConstraints(t *testing.T) {
	for _, c := range []struct{ file, content, wanted, constraints string }{
		{"uv.lock", `version = 1
package = [
  {name = "me", source = {editable = "."}, dependencies = [{name = "a", extra = ["x"]}], dev-dependencies = {dev = [{name = "b"}]}},
  {name = "a", version = "1", source = {registry = "https://pypi.org/simple"}, resolution-markers = ["os_name == 'nt'"]},
  {name = "a", version = "2", source = {registry = "https://pypi.org/simple"}, resolution-markers = ["os_name != 'nt'"]},
  {name = "b", version = "3", source = {registry = "https://pypi.org/simple"}, sdist = {hash = "sha256:ab"}},
]`, "[a[x] b]", "a==1; os_name == 'nt'|a==2; os_name != 'nt'|b==3 --hash=sha256:ab"},
		{"pylock.toml", `lock-version = "1.0"
default-groups = ["default"]
packages = [
  {name = "a", version = "1", marker = "'default' in dependency_groups", wheels = [{hashes = {sha256 = "ab"}}]},
  {name = "b", version = "2", marker = "'x' in extras"},
  {name = "me", directory = {path = "."}},
]`, "[a; os_name != '' b; os_name == '']", "a==1 --hash=sha256:ab|b==2"},
		{"poetry.lock", `package = [
  {name = "OpenCV_Python", version = "4", markers = {main = "x"}, files = [{hash = "sha256:ab"}]},
  {name = "b", version = "1"}, {name = "b", version = "2"},
]`, "[]", "opencv-python==4 --hash=sha256:ab|opencv-python-headless==4"},
		{"Pipfile.lock", `{"default": {"a": {"version": "==1", "hashes": ["sha256:ab"]}}, "develop": {"b": {"version": "==2"}}}`,
			"[a b]", "a==1 --hash=sha256:ab|b==2"},
	} {
		need := needWith(c.file, c.content)
		wanted, err := wantedBy(need)
		if err != nil {
			t.Fatal(err)
		}
		lock, _ := readLock(need, packages.Project{})
		var constraints []string
		for _, line := range lock.layer(nil).lines {
			constraints = append(constraints, line.Text)
		}
		if got := strings.Join(constraints, "|"); wanted != c.wanted || got != c.constraints {
			t.Errorf("%s gave %s and %s", c.file, wanted, got)
		}
		if warned := fmt.Sprint(lock.warnings(need)); strings.Contains(warned, "several versions of b") != (c.file == "poetry.lock") {
			t.Errorf("%s warned %s", c.file, warned)
		}
	}
}

func TestALockThatIsNotUsedIsNamed(t *testing.T) {
	need := needWith("uv.lock", "version = 1", "poetry.lock", "", "pylock.dev.toml", "", "tests/pdm.lock", "")
	lock, err := readLock(need, packages.Project{})
	want := "[poetry.lock, pylock.dev.toml was not used, as uv.lock decides the versions]"
	if got := fmt.Sprint(unusedLocks(need, lock)); err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
}
