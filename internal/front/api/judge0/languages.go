package judge0

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/api"
)

// A language is what some of Judge0's ids run here.
type language struct {
	// ids are those of Judge0 CE, up to 89, and of the hosted service. Each names a version there, and none does here.
	ids []int
	// name has * in place of the toolchain's version.
	name string
	// runs is Sandpit's id. Where script is set, that runs, and the source is only a file.
	runs, script string
	// sourceFile is Judge0's name for the source. The multi-file language has none.
	sourceFile string
	// compiles says that source which does not parse is a Compilation Error, and takesOptions that a compiler gets them.
	compiles, takesOptions bool
	// findsSources says that Judge0's compiler finds the other sources that it needs. The rest are given only the one.
	findsSources bool
	flags        []string
}

func interpreted(name, runs, sourceFile string, ids ...int) *language {
	return &language{ids: ids, name: name, runs: runs, sourceFile: sourceFile}
}

func compiled(name, runs, sourceFile string, ids ...int) *language {
	return &language{ids: ids, name: name, runs: runs, sourceFile: sourceFile, compiles: true, takesOptions: true}
}

// byDefault builds C or C++ as Judge0's compilers do with no options. Under Sandpit's, a global named size is ambiguous,
// and the optimiser changes what a division by zero or a missing return does.
func (l *language) byDefault(standard string) *language {
	l.flags = []string{"-O0", "-std=" + standard}
	return l
}

var languages = []*language{
	interpreted("Bash (*)", "bash", "script.sh", 46),
	compiled("C (GCC *)", "c", "main.c", 48, 49, 50, 75, 103, 104, 110).byDefault("gnu17"),
	compiled("C# (.NET SDK *)", "csharp", "Main.cs", 51),
	compiled("C++ (GCC *)", "cpp", "main.cpp", 52, 53, 54, 76).byDefault("gnu++14"),
	compiled("C++ (GCC *)", "cpp", "main.cpp", 105).byDefault("gnu++17"),
	interpreted("Clojure (*)", "clojure", "main.clj", 86),
	interpreted("Common Lisp (SBCL *)", "lisp", "script.lisp", 55),
	compiled("D (LDC *)", "d", "main.d", 56),
	compiled("Dart (*)", "dart", "main.dart", 90),
	interpreted("Elixir (*)", "elixir", "script.exs", 57),
	interpreted("Erlang (OTP *)", "erlang", "main.erl", 58),
	interpreted("F# (.NET SDK *)", "fsharp", "script.fsx", 87),
	compiled("Fortran (GFortran *)", "fortran", "main.f90", 59),
	compiled("Go (*)", "go", "main.go", 60, 95, 106, 107),
	interpreted("Groovy (*)", "groovy", "script.groovy", 88),
	compiled("Haskell (GHC *)", "haskell", "main.hs", 61),
	interpreted("JavaScript (Node.js *)", "javascript", "script.js", 63, 93, 97, 102),
	compiled("Kotlin (*)", "kotlin", "Main.kt", 78, 111),
	interpreted("Lua (*)", "lua", "script.lua", 64),
	compiled("OCaml (*)", "ocaml", "main.ml", 65),
	compiled("Pascal (FPC *)", "pascal", "main.pas", 67),
	interpreted("Perl (*)", "perl", "script.pl", 85),
	interpreted("PHP (*)", "php", "script.php", 68, 98),
	interpreted("Python (*)", "python", "script.py", 71, 92, 100, 109, 113),
	interpreted("R (*)", "r", "script.r", 80, 99),
	interpreted("Ruby (*)", "ruby", "script.rb", 72),
	compiled("Rust (*)", "rust", "main.rs", 73, 108),
	compiled("Scala (*)", "scala", "Main.scala", 81, 112),
	compiled("Swift (*)", "swift", "Main.swift", 83),
	{ids: []int{74, 94, 101}, name: "TypeScript (Node.js *)", runs: "typescript", sourceFile: "script.ts", compiles: true},
	{
		ids: []int{62, 91}, name: "Java (OpenJDK *)", runs: "java", sourceFile: "Main.java",
		compiles: true, takesOptions: true, findsSources: true,
	},
	{
		ids: []int{82}, name: "SQL (SQLite *)", runs: "sql", sourceFile: "script.sql",
		// Sites send their tables as this file, among the additional ones.
		flags: []string{"-cmd", ".open db.sqlite", "-cmd", ".bail off"},
	},
	{ids: []int{43}, name: "Plain Text", runs: "bash", sourceFile: "text.txt", script: `exec cat text.txt "$@"`},
	{ids: []int{44}, name: "Executable", runs: "bash", sourceFile: "a.out", script: `exec ./a.out "$@"`},
	{ids: []int{89}, name: "Multi-file program", runs: "bash", script: runScript},
}

func (l *language) isMultiFile() bool { return l.sourceFile == "" }

// An offer is one id's language, and whether a caller can run it.
type offer struct {
	*language
	id        int
	title     string
	available bool
	hint      string
}

// offersOf describes those of the ids that exist. Each language that it asks after costs a search of the host.
func offersOf(ctx context.Context, runner *sandpit.Runner, ids ...int) map[int]offer {
	offers := map[int]offer{}
	var wanted []string
	for _, l := range languages {
		for _, id := range l.ids {
			if slices.Contains(ids, id) {
				offers[id], wanted = offer{language: l, id: id}, append(wanted, l.runs)
			}
		}
	}
	if wanted == nil {
		return nil
	}
	for _, found := range engine.Of(runner).Languages(ctx, engine.PolicyOf(runner), wanted...) {
		for id, o := range offers {
			if o.runs == found.Language.ID {
				o.title = strings.Replace(o.name, "*", cmp.Or(found.Version, "unknown version"), 1)
				o.available, o.hint = found.Available, found.Hint
				offers[id] = o
			}
		}
	}
	return offers
}

// allOffers has Judge0's order, which is by name.
func allOffers(ctx context.Context, runner *sandpit.Runner) []offer {
	var ids []int
	for _, l := range languages {
		ids = append(ids, l.ids...)
	}
	return slices.SortedFunc(maps.Values(offersOf(ctx, runner, ids...)), func(a, b offer) int {
		return cmp.Or(cmp.Compare(strings.ToLower(a.name), strings.ToLower(b.name)), a.id-b.id)
	})
}

func listLanguages(w http.ResponseWriter, r *http.Request, call api.Call) {
	list := []object{}
	for _, o := range allOffers(r.Context(), call.Runner) {
		if o.available {
			list = append(list, object{"id": o.id, "name": o.title})
		}
	}
	api.WriteJSON(w, http.StatusOK, list)
}

// listAllLanguages calls those archived that cannot run here, since that is Judge0's word for one that it refuses.
func listAllLanguages(w http.ResponseWriter, r *http.Request, call api.Call) {
	var list []object
	for _, o := range allOffers(r.Context(), call.Runner) {
		list = append(list, object{"id": o.id, "name": o.title, "is_archived": !o.available})
	}
	api.WriteJSON(w, http.StatusOK, list)
}

func showLanguage(w http.ResponseWriter, r *http.Request, call api.Call) {
	id, _ := strconv.Atoi(r.PathValue("id"))
	o, found := offersOf(r.Context(), call.Runner, id)[id]
	if !found {
		refuse(w, http.StatusNotFound, "Not Found")
		return
	}
	// No shell command stands behind a language here.
	shown := object{
		"id": id, "name": o.title, "is_archived": !o.available, "source_file": nil, "compile_cmd": nil, "run_cmd": nil,
	}
	if !o.isMultiFile() {
		shown["source_file"] = o.sourceFile
	}
	api.WriteJSON(w, http.StatusOK, shown)
}
