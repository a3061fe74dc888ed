package toolchain

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
	"github.com/google/go-cmp/cmp"

	"github.com/sandpit/sandpit/internal/sandbox"
)

func load(t testing.TB, extra string) *Table {
	t.Helper()
	table, err := Load(extra)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func lookup(t testing.TB, table *Table, name string) *Language {
	t.Helper()
	l, err := table.Lookup(name)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestBuiltInRowsAreValidAndUnambiguous(t *testing.T) {
	var whole struct{ Language map[string]*Language }
	meta, err := toml.Decode(builtIn, &whole)
	if err != nil || len(meta.Undecoded()) > 0 {
		t.Fatalf("error %v, unknown keys %v", err, meta.Undecoded())
	}
	table := load(t, "")
	if len(table.All()) != len(whole.Language) {
		t.Errorf("splitting gave %d rows, parsing %d", len(table.All()), len(whole.Language))
	}
	for _, l := range table.All() {
		if err := l.check(); err != nil {
			t.Errorf("%s: %v", l.ID, err)
		}
		for _, name := range append([]string{l.ID}, l.Aliases...) {
			if got := lookup(t, table, strings.ToUpper(name)); got != l {
				t.Errorf("%q belongs to both %s and %s", name, l.ID, got.ID)
			}
		}
		if l.OS == "" && l.Install == (Sources{}) {
			t.Errorf("%s does not say where to get it", l.ID)
		}
	}
}

func TestCodeRunnersIdsAndCommonNamesAreKnown(t *testing.T) {
	table := load(t, "")
	for name := range strings.FieldsSeq(`javascript typescript python shellscript go php ruby perl perl6 lua groovy scala clojure
		csharp fsharp powershell r julia haskell ocaml racket scheme lisp coffeescript crystal nim dart swift v kit sass scss bat
		vbscript ahk autoit applescript c cpp java rust deno elixir kotlin erlang zig d fortran pascal tcl sql
		py python3 js node ts sh bash c++ golang c# pwsh raku`) {
		lookup(t, table, name)
	}
}

func TestUnknownLanguageSuggestsTheNearest(t *testing.T) {
	table := load(t, "")
	for name, want := range map[string]string{
		"pyhton": `"python"`, "Javascipt": `"javascript"`, "python3.12": `"python"`, "c++20": `"cpp"`, "gvy": `"groovy"`,
		"cobol": "sandpit languages", "": "sandpit languages", strings.Repeat("x", 1<<20): "sandpit languages",
	} {
		if _, err := table.Lookup(name); err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 200 {
			t.Errorf("Lookup(%.20q) = %.300v, want a short error with %s", name, err, want)
		}
	}
}

func TestExtensionChoosesTheLanguage(t *testing.T) {
	table := load(t, "")
	for path, want := range map[string]string{"a/b.py": "python", "x.ts": "typescript", "x.js": "javascript", "x.R": "r", "x.cc": "cpp", "x.txt": "", "py": ""} {
		got := ""
		if l := table.ForFile(path); l != nil {
			got = l.ID
		}
		if got != want {
			t.Errorf("ForFile(%q) = %q, want %q", path, got, want)
		}
	}
}

func TestOperatorAddsAndOverridesRows(t *testing.T) {
	table := load(t, `
		[language.awk]
		aliases = ["GAWK", "sh"]
		extensions = [".awk"]
		tools = ["gawk|awk"]
		run = ["{awk}", "-f", "{main}"]
		[language.cpp]
		flags = ["-O0"]
		[language.go]
		build = [["{go}", "vet"]]`)
	if lookup(t, table, "gawk").ID != "awk" || lookup(t, table, "sh").ID != "awk" || table.ForFile("a.awk") == nil {
		t.Error("the new row is not found by alias and extension, ahead of the built-in rows")
	}
	cpp := lookup(t, table, "c++")
	build := InImage(cpp, "", "").BuildCommands(&Program{Sources: []string{"a.cpp"}}, sandbox.Dirs{Private: "/p"})
	if diff := cmp.Diff([]string{"g++", "-o", "/p/out/main", "a.cpp", "-O0"}, build[0].Args); diff != "" || cpp.Builder != "cpp" {
		t.Errorf("builder %q, command %s", cpp.Builder, diff)
	}
	if InImage(cpp, "", "").Fingerprint == InImage(lookup(t, load(t, ""), "cpp"), "", "").Fingerprint {
		t.Error("other flags left the fingerprint as it was")
	}
	if lookup(t, table, "go").Builder != "" {
		t.Error("the built-in builder would replace the operator's build")
	}
}

func TestBadRowIsRefusedWithTheCause(t *testing.T) {
	for extra, want := range map[string]string{
		"[language.x]\ntools=['x']\nrun=['x']":    "needs extensions",
		"[language.c]\nrun=['{gcc}', '{mian}']":   "{mian}",
		"[language.c]\nrnu=['x']":                 "unknown key language.c.rnu",
		"[language.c]\nrun='gcc main.c'":          "language.c.run",
		"[language.c]\nextensions=['c']":          `extension "c"`,
		"[language.c]\nbuild=[[]]":                "build command is empty",
		"[language.'../x']\nextensions=['.x']":    "an id holds only",
		"[language.c]\nenv=['X']":                 "NAME=VALUE",
		"[language.c":                             "line 1",
		"[awk]\nextensions=['.awk']\nrun=['awk']": "[language.ID]",
	} {
		if _, err := Load(extra); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Load(%q) = %v, want %q", extra, err, want)
		}
	}
}

func TestArgumentsAndPathsAreNeverTemplates(t *testing.T) {
	tc := InImage(lookup(t, load(t, ""), "lua"), "", "")
	got := tc.RunCommand(&Program{Main: "{out}.lua"}, sandbox.Dirs{}, []string{"{main}", "$(id)", ""}).Args
	if want := []string{"lua", "{out}.lua", "{main}", "$(id)", ""}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestImageCommandsNameNoHostPath(t *testing.T) {
	dirs := sandbox.Dirs{Private: "/p", Home: "/h", Tmp: "/t"}
	for _, l := range load(t, "").All() {
		if l.Image == "" {
			continue
		}
		tc := InImage(l, l.Image, "sha256:1")
		main := "main" + l.Extensions[0]
		p := &Program{Main: main, Class: "Main", Sources: []string{main}}
		for _, command := range append(tc.BuildCommands(p, dirs), tc.RunCommand(p, dirs, nil)) {
			if tool := command.Args[0]; strings.ContainsAny(strings.TrimPrefix(tool, "/p/out/"), "/{") {
				t.Errorf("%s starts %q", l.ID, tool)
			}
			for _, entry := range command.Env {
				if strings.HasPrefix(entry, "PATH=") || strings.HasSuffix(entry, "=") {
					t.Errorf("%s overrides the image's own setting with %q", l.ID, entry)
				}
			}
		}
	}
}

func TestARequestsFlagsFollowTheRowsAndGoToOneCommand(t *testing.T) {
	table, err := Load(`
[language.built]
extensions = [".b"]
tools = ["cc"]
flags = ["-O2"]
build = [["{cc}", "{flags}", "{main}"]]
run = ["vm", "{flags}"]
[language.late]
extensions = [".l"]
tools = ["cc"]
build = [["{cc}", "{main}"]]
run = ["vm", "{flags}"]`)
	if err != nil {
		t.Fatal(err)
	}
	p := &Program{Main: "m", Sources: []string{"m"}, Flags: []string{"-D{main}"}}
	var refused []string
	for _, l := range table.All() {
		tc := InImage(l, "image", "")
		built, run := fmt.Sprint(tc.BuildCommands(p, sandbox.Dirs{})), tc.RunCommand(p, sandbox.Dirs{}, nil).Args
		if err := l.CheckFlags(p.Flags); err != nil {
			refused = append(refused, l.ID)
		} else if strings.Contains(built, p.Flags[0]) != l.Compiled() || slices.Contains(run, p.Flags[0]) == l.Compiled() {
			t.Errorf("%s is built with %s and run with %q", l.ID, built, run)
		}
		if l.ID == "built" && !strings.Contains(built, "[cc -O2 -D{main} m]") {
			t.Errorf("got %s", built)
		}
	}
	// tclsh has no options.
	if want := []string{"tcl", "late"}; !slices.Equal(refused, want) {
		t.Errorf("%q refuse flags, want %q", refused, want)
	}
}
