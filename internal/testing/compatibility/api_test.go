package compatibility

import (
	"flag"
	"fmt"
	"go/format"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit/sandpit/internal/testing/sandboxtest"
)

const module = "github.com/sandpit/sandpit"

var update = flag.Bool("update", false, "record the API and the tools as they are now")

// recorded returns a baseline, which -update first replaces with now.
func recorded(t *testing.T, name, now string) string {
	path := filepath.Join("testdata", name)
	if *update {
		must(t, os.WriteFile(path, []byte(now), 0o644))
	}
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stderr = dir, t.Output()
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0") // as Sandpit is built, so its compiled packages serve
	output, err := cmd.Output()
	must(t, err)
	return strings.TrimSpace(string(output))
}

func library(t *testing.T) *types.Package {
	// Go repeats a cached pass unless the test itself has looked at what changed.
	sources, _ := filepath.Glob("../../../*.go")
	for _, source := range sources {
		_, _ = os.Stat(source)
	}
	pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(run(t, ".", "go", "list", "-export", "-f", "{{.Export}}", path))
	}).Import(module)
	must(t, err)
	return pkg
}

// outline is a package's exported declarations, as source that apidiff can load.
// apidiff's own format is binary, and changes with the version of Go.
func outline(t *testing.T, pkg *types.Package) string {
	imports := map[string]bool{}
	qualify := func(other *types.Package) string {
		if other == pkg {
			return ""
		}
		imports[fmt.Sprintf("%q\n", other.Path())] = true
		return other.Name()
	}
	show := func(typ types.Type) string { return types.TypeString(typ, qualify) }
	var body strings.Builder
	function := func(receiver string, f *types.Func) {
		fmt.Fprintf(&body, "func %s %s%s { panic(0) }\n", receiver, f.Name(), strings.TrimPrefix(show(f.Type()), "func"))
	}
	for _, name := range slices.DeleteFunc(pkg.Scope().Names(), func(name string) bool { return !token.IsExported(name) }) {
		switch object := pkg.Scope().Lookup(name).(type) {
		case *types.Const:
			typ := show(object.Type())
			if strings.HasPrefix(typ, "untyped ") {
				typ = ""
			}
			fmt.Fprintf(&body, "const %s %s = %s\n", name, typ, object.Val().ExactString())
		case *types.Var:
			fmt.Fprintf(&body, "var %s %s\n", name, show(object.Type()))
		case *types.Func:
			function("", object)
		case *types.TypeName:
			fmt.Fprintf(&body, "type %s %s\n", name, outlineType(object.Type().Underlying(), show))
			for method := range object.Type().(*types.Named).Methods() {
				if method.Exported() {
					function("("+show(method.Signature().Recv().Type())+")", method)
				}
			}
		}
	}
	source, err := format.Source(fmt.Appendf(nil, "package sandpit\nimport (\n%s)\n%s", strings.Join(slices.Sorted(maps.Keys(imports)), ""), &body))
	must(t, err)
	return string(source)
}

func outlineType(typ types.Type, show func(types.Type) string) string {
	structure, ok := typ.(*types.Struct)
	if !ok {
		return show(typ)
	}
	text := "struct {\n"
	for field := range structure.Fields() {
		if field.Exported() && field.Embedded() {
			text += show(field.Type()) + "\n"
		} else if field.Exported() {
			text += field.Name() + " " + show(field.Type()) + "\n"
		}
	}
	if !types.Comparable(typ) {
		text += "_ [0]func() // not comparable\n"
	}
	return text + "}"
}

// breaks is what apidiff finds incompatible between an outline and the library.
func breaks(t *testing.T, source string) string {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module "+module+"\ngo 1.26\n"), 0o644))
	must(t, os.WriteFile(filepath.Join(dir, "api.go"), []byte(source), 0o644))
	run(t, dir, "apidiff", "-w", "old", ".")
	return run(t, ".", "apidiff", "-incompatible", filepath.Join(dir, "old"), module)
}

func TestTheGoAPIStaysCompatible(t *testing.T) {
	released := recorded(t, "api.txt", outline(t, library(t)))
	if _, err := exec.LookPath("apidiff"); err != nil {
		sandboxtest.Missing(t, "apidiff")
	}
	if report := breaks(t, released); report != "" {
		t.Fatalf("programs that use the library would break:\n%s", report)
	}

	// The control: a release that had one function more, one field of another type, and one field fewer.
	other := strings.NewReplacer("\tCode ", "\tCode []", "\tExitCode ", "\t_ ").Replace(released) + "func Gone() {}\n"
	if report := breaks(t, other); !strings.Contains(report, "Gone: removed") || !strings.Contains(report, "Request.Code: changed") || strings.Contains(report, "ExitCode") {
		t.Errorf("the control gave:\n%s", report)
	}
}

// apidiff ignores tags, which name the fields of requests and results everywhere else.
func TestNoJSONNameChanges(t *testing.T) {
	var now []string
	scope := library(t).Scope()
	for _, name := range scope.Names() {
		structure, ok := scope.Lookup(name).Type().Underlying().(*types.Struct)
		for i := 0; ok && token.IsExported(name) && i < structure.NumFields(); i++ {
			if tag, _, _ := strings.Cut(reflect.StructTag(structure.Tag(i)).Get("json"), ","); tag != "" && tag != "-" {
				now = append(now, fmt.Sprintf("%s.%s is %s\n", name, structure.Field(i).Name(), tag))
			}
		}
	}
	for line := range strings.Lines(recorded(t, "json.txt", strings.Join(now, ""))) {
		if !slices.Contains(now, line) {
			t.Errorf("no longer true: %s", line)
		}
	}
}
