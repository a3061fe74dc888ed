package python

import (
	"bufio"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit/sandpit/internal/lang"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/testing/sandboxtest"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// pythonNeeds returns the first thing that the driver says about a program. Files
// under mount/ stand for a mount, and the rest are the request's.
func pythonNeeds(t *testing.T, code string, files map[string]string) lang.Message {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	table, err := toolchain.Load("")
	check(err)
	python, err := table.Lookup("python")
	check(err)
	tc, err := toolchain.NewFinder(t.TempDir(), t.TempDir()).Public().Find(t.Context(), python)
	check(err)
	rt := toolchain.Runtime{Toolchain: tc, Backend: sandboxtest.Backend(t)}
	box, err := rt.Start(t.Context(), sandbox.Spec{Limits: sandboxtest.Limits})
	check(err)
	defer box.Close()

	var sources []string
	check(box.Put(box.Dirs.Workspace, []sandbox.File{{Path: "main.py", Data: []byte(code)}}))
	for path, content := range files {
		dir := box.Dirs.Tmp
		if !strings.HasPrefix(path, "mount/") {
			dir, sources = box.Dirs.Workspace, append(sources, path)
		}
		check(box.Put(dir, []sandbox.File{{Path: path, Data: []byte(content)}}))
	}
	launch := Driver{}.Launch(tc, box.Dirs, lang.Start{})
	launch.Command.Channel = true
	check(box.Put(box.Dirs.Private, launch.Files))
	p, err := box.Start(launch.Command)
	check(err)
	check(lang.Message{Kind: lang.KindRun, Fields: map[string]string{
		"main": "main.py", "sources": lang.List(sources), "mounts": lang.List([]string{box.Dirs.Tmp + "/mount"}),
	}}.Send(p.Channel))
	for reader := bufio.NewReader(p.Channel); ; {
		m, err := lang.Receive(reader, 1<<20)
		if check(err); m.Kind != lang.KindReady {
			return m
		}
	}
}

func TestPythonInfersWhatMustBeInstalled(t *testing.T) {
	got := pythonNeeds(t, `"""import in_a_string"""
import os, wanted_plain.sub as s, sibling, package.inner, mounted, data_folder
from wanted_namespace.cloud import storage
from wanted_star import *
from . import relative
def later():
    class A:
        import wanted_nested
importlib.import_module("wanted_by_name")
try:
    import guarded
except (ValueError, ModuleNotFoundError):
    import wanted_fallback
try:
    import queue
except ImportError:
    import Queue
try:
    import wanted_despite_try
except Exception:
    pass
with contextlib.suppress(ImportError):
    import suppressed
if typing.TYPE_CHECKING:
    import types_only
open("written.py", "w")
import written
`, map[string]string{
		"sibling.py":          "\ufeffimport wanted_by_file\r\n",
		"package/__init__.py": "",
		"package/inner.py":    "import wanted_twin",
		// Inside a package, a file of the same name is not what the import finds.
		"package/wanted_twin.py": "",
		"tools/a.py":             "import b",
		"tools/b.py":             "def broken(:",
		"data_folder/a.csv":      "",
		"mount/mounted.py":       "import wanted_by_mount",
	})
	want := []string{
		"data_folder", "wanted_by_file", "wanted_by_mount", "wanted_by_name", "wanted_despite_try", "wanted_fallback",
		"wanted_namespace.cloud.storage", "wanted_nested", "wanted_plain.sub", "wanted_star", "wanted_twin",
	}
	if got.Kind != lang.KindImports || !slices.Equal(got.List("modules"), want) {
		t.Errorf("%s %q\nwant imports %q", got.Kind, got.List("modules"), want)
	}
}

func TestPythonAsksForNothingWithStandardImports(t *testing.T) {
	if got := pythonNeeds(t, "import os.path\ndef f():\n    from json import loads", nil); got.Kind != lang.KindStart {
		t.Errorf("got %+v, want start", got)
	}
}

func TestPythonReportsAScriptBlock(t *testing.T) {
	got := pythonNeeds(t, "# /// script\r\n# dependencies = [\r\n#\r\n#   'a<2']\r\n# ///\r\n# a comment\r\npass", nil)
	if want := "dependencies = [\n\n  'a<2']\n"; got.Fields["script"] != want {
		t.Errorf("script = %q, want %q", got.Fields["script"], want)
	}
}
