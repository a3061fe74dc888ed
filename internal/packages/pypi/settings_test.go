package pypi

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
	"github.com/sandpit/sandpit/internal/packages/packagetest"
)

// check reads the settings, and compares their sources and the Authorization header for each address.
func check(t *testing.T, sources string, headers map[string]string) settings {
	t.Helper()
	s, err := readSettings(&gateway.Host{})
	packagetest.Must(t, err)
	packagetest.CheckSettings(t, s.Settings, sources, headers)
	return s
}

func readPython(t *testing.T, r *packages.SettingsReader, root string) packages.Settings {
	t.Helper()
	s, _, err := r.Read(Ecosystem{}, root)
	packagetest.Must(t, err)
	return s
}

func projectWith(name string, value any) (p packages.Project) {
	p.Set(name, value)
	return p
}

func sourcesAre(t *testing.T, s packages.Settings, want string) {
	t.Helper()
	if got := fmt.Sprint(s.(*settings).Sources); got != "["+want+"]" {
		t.Errorf("sources are %s, want [%s]", got, want)
	}
}

func TestPipAndUVSettingsAreMerged(t *testing.T) {
	dir := packagetest.Home(t,
		".config/pip/pip.conf", "\ufeff[global]\r\nindex_url = https://me:p%40ss@pip.test/simple\r\n; note\r\nextra-index-url =\r\n  https://a.test\r\n  https://b.test\r\n"+
			"proxy = http://old.test\r\n[install]\r\nproxy: http://proxy.test\r\ntrusted-host = a.test\r\n",
		".netrc", "machine b.test login n password machine\nmachine unrelated.test login n password p\ndefault login d password d")
	s := check(t, "https://a.test/ https://b.test/ https://pip.test/simple", map[string]string{
		"https://pip.test/files/a.whl": gateway.Basic("me", "p@ss"), "https://b.test/a/": gateway.Basic("n", "machine"),
		"http://pip.test/simple/": "", "https://pip.test:8443/": "", "https://a.test/": "", "https://unrelated.test/": "",
	})
	if s.Proxy != "http://proxy.test" || fmt.Sprint(s.Unverified) != "[a.test]" {
		t.Errorf("proxy %q, unverified %q", s.Proxy, s.Unverified)
	}

	file := filepath.Join(dir, "uv.toml")
	packagetest.Must(t, os.WriteFile(file, []byte("[[index]]\nname = 'our-own'\nurl = 'https://uv.test/simple'\ndefault = true\n[[index]]\nurl = 'https://torch.test'\nexplicit = true"), 0o600))
	t.Setenv("UV_CONFIG_FILE", file)
	t.Setenv("UV_INDEX_OUR_OWN_PASSWORD", "token")
	check(t, "https://a.test/ https://b.test/ https://uv.test/simple", map[string]string{"https://uv.test/simple/a/": gateway.Basic("", "token")})

	t.Setenv("PIP_CONFIG_FILE", os.DevNull)
	t.Setenv("PIP_INDEX_URL", "https://variable.test")
	check(t, "https://variable.test/", nil)
}

func TestUVsFileIsReadAsUVReadsIt(t *testing.T) {
	dir := packagetest.Home(t, ".config/uv/uv.toml", `
https-proxy = "http://proxy.test"
no-proxy = ["near.test"]
allow-insecure-host = ["https://a.test/simple", { host = "b.test", port = 8443 }]
find-links = ["wheels"]
index = [{ name = "ours", url = "https://user.test" }, { url = "local" }, { url = "https://only.test", default = true, explicit = true }]`,
		"first/uv/uv.toml", `index = [{ name = "ours", url = "https://shadowed.test" }, { url = "https://system.test" }]`,
		"second/uv/uv.toml", `extra-index-url = ["https://second.test"]`)
	t.Setenv("PIP_CONFIG_FILE", os.DevNull)
	t.Setenv("XDG_CONFIG_DIRS", dir+"/first:"+dir+"/second")
	own := "https://user.test/ file://" + dir + "/.config/uv/local"
	s := check(t, own+" https://system.test/", nil)
	if got := fmt.Sprint(s.Links, s.Unverified); got != "[file://"+dir+"/.config/uv/wheels] [a.test b.test:8443]" {
		t.Errorf("got %s", got)
	}
	packagetest.CheckProxies(t, s.Connection, map[string]string{"https://far.test": "http://proxy.test", "http://far.test": "<nil>", "https://near.test": "<nil>"})
	t.Setenv("UV_NO_SYSTEM_CONFIG", "1")
	check(t, own, nil)
}

func TestPipsLayersHaveTheirOrder(t *testing.T) {
	dir := packagetest.Home(t,
		".config/pip/pip.conf", "[global]\nindex-url = https://user.test\nextra-index-url = https://file.test",
		"python/pip.conf", "[global]\nindex-url = https://interpreter.test",
		"constraints.txt", "--index-url https://constraints.test")
	r, root := new(packages.SettingsReader), filepath.Join(dir, "python")
	sourcesAre(t, readPython(t, r, ""), "https://file.test/ https://user.test/")
	sourcesAre(t, readPython(t, r, root), "https://file.test/ https://interpreter.test/")
	t.Setenv("PIP_EXTRA_INDEX_URL", "https://extra.test")
	t.Setenv("PIP_INDEX_URL", "https://variable.test")
	sourcesAre(t, readPython(t, r, root), "https://extra.test/ https://variable.test/")
	t.Setenv("PIP_CONSTRAINT", filepath.Join(dir, "constraints.txt"))
	sourcesAre(t, readPython(t, r, root), "https://extra.test/ https://constraints.test/")

	planted := packages.SettingsReader{Writable: func(file string) bool { return strings.HasPrefix(file, root) }}
	if _, _, err := planted.Read(Ecosystem{}, root); err == nil || !strings.Contains(err.Error(), "writable mount") {
		t.Errorf("a pip.conf that a program could have written gave %v", err)
	}
}

func TestSettingsAreParsedAgainOnlyAfterAChange(t *testing.T) {
	dir := packagetest.Home(t, ".config/pip/pip.conf", "[global]\nindex-url = https://old.test")
	file, r := filepath.Join(dir, ".config/pip/pip.conf"), new(packages.SettingsReader)
	packagetest.Must(t, os.Chtimes(file, time.Time{}, time.Now().Add(-time.Hour)))
	if first, second := readPython(t, r, ""), readPython(t, r, ""); first != second {
		t.Error("unchanged settings were parsed again")
	}
	packagetest.Must(t, os.WriteFile(file, []byte("[global]\nindex-url = https://new.test"), 0o600))
	sourcesAre(t, readPython(t, r, ""), "https://new.test/")
}

func TestAProjectThatChoosesNothingSharesTheOperatorsCache(t *testing.T) {
	packagetest.Home(t, ".config/pip/pip.conf", "[global]\nindex-url = https://mirror.test")
	operator := readPython(t, new(packages.SettingsReader), "")
	for _, project := range []packages.Project{
		projectWith(pyprojectFile, "[tool.uv]\ndev-dependencies = ['pytest']\npackage = false\n[tool.uv.workspace]\nmembers = ['a']\nexclude = ['b']"),
		projectWith(requirementsFile, []requirement{{Role: "--index-url", Text: "https://pypi.org/simple"}, {Role: "--trusted-host"}}),
		projectWith(".npmrc", "registry=https://npm.test"),
	} {
		if own, err := operator.With(project); err != nil || own.Key() != operator.Key() {
			t.Errorf("%+v has another key, or %v", project, err)
		}
	}
}

func TestAProjectsIndexesGoWhereItsToolPutsThem(t *testing.T) {
	packagetest.Home(t, ".config/uv/uv.toml", `index = [{url = "https://a.test", explicit = true}, {url = "https://b.test", explicit = true}]`)
	operator := readPython(t, new(packages.SettingsReader), "")
	const poetry, pypi = "[[tool.poetry.source]]\nname = 'a'\nurl = 'https://a.test'\n", " https://pypi.org/simple"
	for content, want := range map[string]string{
		"[tool.uv]\nindex = [{url = 'https://b.test'}, {url = 'https://a.test'}]":                                 "https://b.test/ https://a.test/" + pypi,
		"[tool.uv]\nindex = [{url = 'https://b.test', default = true}, {url = 'https://a.test', default = true}]": "https://b.test/",
		poetry:                               "https://a.test/",
		poetry + "priority = 'supplemental'": "https://a.test/" + pypi,
		poetry + "[[tool.poetry.source]]\nname = 'PyPI'":             "https://a.test/" + pypi,
		"[[tool.pdm.source]]\nname = 'pypi'\nurl = 'https://a.test'": "https://a.test/",
	} {
		own, err := operator.With(projectWith(pyprojectFile, content))
		packagetest.Must(t, err)
		sourcesAre(t, own, want)
	}
}

func TestAPythonSettingThatCannotBeReadNamesTheCause(t *testing.T) {
	for _, c := range []struct{ file, content, want string }{
		{".config/uv/uv.toml", "index_url = 'https://a.test'", "the key index_url"},
		{".config/uv/uv.toml", "[tool.uv]\nindex-url = 'https://a.test'", "belongs in pyproject.toml"},
		{".config/uv/uv.toml", "index-url = https://me:hunter@a.test", "uv.toml is not valid at line 1"},
		{".config/uv/uv.toml", "exclude-newer = '1 month'", "exclude-newer is neither a date"},
		{".config/pip/pip.conf", "[global]\nindex-url = me:hunter@a.test", "neither an http(s) URL"},
		{".config/pip/pip.conf", "[global]\nrequire-hashes = maybe", "neither true nor false"},
	} {
		packagetest.Home(t, c.file, c.content)
		if _, _, err := new(packages.SettingsReader).Read(Ecosystem{}, ""); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%q: got %v, want %q", c.content, err, c.want)
		}
	}
}

func TestACutoffIsADateOrAnAge(t *testing.T) {
	for value, want := range map[string]gateway.Cutoff{
		"2025-01-31T12:00:00Z": {At: time.Date(2025, 1, 31, 12, 0, 0, 0, time.UTC)},
		"2025-01-31":           {At: time.Date(2025, 2, 1, 0, 0, 0, 0, time.Local)},
		"1 week":               {Age: 7 * gateway.Day}, "P7D": {Age: 7 * gateway.Day}, "PT24H": {Age: gateway.Day}, "2 days 12h": {Age: 60 * time.Hour}, "false": {},
	} {
		if got, err := gateway.ParseCutoff("exclude-newer", value, endOfDay); err != nil || !got.At.Equal(want.At) || got.Age != want.Age {
			t.Errorf("%s: got %v, %v", value, got, err)
		}
	}
}
