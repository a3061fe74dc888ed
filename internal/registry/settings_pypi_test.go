package registry

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func readPython(t *testing.T, r *Reader, root string) *Settings {
	t.Helper()
	s, err := r.Read(ForPython, root)
	must(t, err)
	return s
}

func sourcesAre(t *testing.T, s *Settings, want string) {
	t.Helper()
	if got := fmt.Sprint(s.main.sources); got != "["+want+"]" {
		t.Errorf("sources are %s, want [%s]", got, want)
	}
}

func TestPipsLayersHaveTheirOrder(t *testing.T) {
	dir := home(t,
		".config/pip/pip.conf", "[global]\nindex-url = https://user.test\nextra-index-url = https://file.test",
		"python/pip.conf", "[global]\nindex-url = https://interpreter.test",
		"constraints.txt", "--index-url https://constraints.test")
	r, root := new(Reader), filepath.Join(dir, "python")
	sourcesAre(t, readPython(t, r, ""), "https://file.test/ https://user.test/")
	sourcesAre(t, readPython(t, r, root), "https://file.test/ https://interpreter.test/")
	t.Setenv("PIP_EXTRA_INDEX_URL", "https://extra.test")
	t.Setenv("PIP_INDEX_URL", "https://variable.test")
	sourcesAre(t, readPython(t, r, root), "https://extra.test/ https://variable.test/")
	t.Setenv("PIP_CONSTRAINT", filepath.Join(dir, "constraints.txt"))
	sourcesAre(t, readPython(t, r, root), "https://extra.test/ https://constraints.test/")

	planted := Reader{Writable: func(file string) bool { return strings.HasPrefix(file, root) }}
	if _, err := planted.Read(ForPython, root); err == nil || !strings.Contains(err.Error(), "writable mount") {
		t.Errorf("a pip.conf that a program could have written gave %v", err)
	}
}

func TestSettingsAreParsedAgainOnlyAfterAChange(t *testing.T) {
	dir := home(t, ".config/pip/pip.conf", "[global]\nindex-url = https://old.test")
	file, r := filepath.Join(dir, ".config/pip/pip.conf"), new(Reader)
	must(t, os.Chtimes(file, time.Time{}, time.Now().Add(-time.Hour)))
	if first, second := readPython(t, r, ""), readPython(t, r, ""); first != second {
		t.Error("unchanged settings were parsed again")
	}
	must(t, os.WriteFile(file, []byte("[global]\nindex-url = https://new.test"), 0o600))
	sourcesAre(t, readPython(t, r, ""), "https://new.test/")
}

func TestAProjectThatChoosesNothingSharesTheOperatorsCache(t *testing.T) {
	home(t, ".config/pip/pip.conf", "[global]\nindex-url = https://mirror.test")
	operator := readPython(t, new(Reader), "")
	for _, project := range []Project{
		{PyProject: "[tool.uv]\ndev-dependencies = ['pytest']\npackage = false\n[tool.uv.workspace]\nmembers = ['a']\nexclude = ['b']"},
		{Requirements: []Requirement{{Role: "--index-url", Text: "https://pypi.org/simple"}, {Role: "--prefer-binary"}}},
		{Npmrc: "registry=https://npm.test"},
	} {
		if own, err := operator.With(project); err != nil || own.Key != operator.Key {
			t.Errorf("%+v has another key, or %v", project, err)
		}
	}
}

func TestAProjectsIndexesGoWhereItsToolPutsThem(t *testing.T) {
	home(t, ".config/uv/uv.toml", `index = [{url = "https://a.test", explicit = true}, {url = "https://b.test", explicit = true}]`)
	operator := readPython(t, new(Reader), "")
	const poetry, pypi = "[[tool.poetry.source]]\nname = 'a'\nurl = 'https://a.test'\n", " https://pypi.org/simple"
	for content, want := range map[string]string{
		"[tool.uv]\nindex = [{url = 'https://b.test'}, {url = 'https://a.test'}]":                                 "https://b.test/ https://a.test/" + pypi,
		"[tool.uv]\nindex = [{url = 'https://b.test', default = true}, {url = 'https://a.test', default = true}]": "https://b.test/",
		poetry:                               "https://a.test/",
		poetry + "priority = 'supplemental'": "https://a.test/" + pypi,
		poetry + "[[tool.poetry.source]]\nname = 'PyPI'":             "https://a.test/" + pypi,
		"[[tool.pdm.source]]\nname = 'pypi'\nurl = 'https://a.test'": "https://a.test/",
	} {
		own, err := operator.With(Project{PyProject: content})
		must(t, err)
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
		home(t, c.file, c.content)
		if _, err := new(Reader).Read(ForPython, ""); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%q: got %v, want %q", c.content, err, c.want)
		}
	}
}

func TestACutoffIsADateOrAnAge(t *testing.T) {
	for value, want := range map[string]cutoff{
		"2025-01-31T12:00:00Z": {at: time.Date(2025, 1, 31, 12, 0, 0, 0, time.UTC)},
		"2025-01-31":           {at: time.Date(2025, 2, 1, 0, 0, 0, 0, time.Local)},
		"1 week":               {age: 7 * day}, "P7D": {age: 7 * day}, "PT24H": {age: day}, "2 days 12h": {age: 60 * time.Hour}, "false": {},
	} {
		if got, err := parseCutoff("exclude-newer", value, endOfDay); err != nil || !got.at.Equal(want.at) || got.age != want.age {
			t.Errorf("%s: got %v, %v", value, got, err)
		}
	}
}
