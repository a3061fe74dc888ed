package packaging

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Compiling every dependency for each platform takes minutes. This takes seconds:
// it checks the types of all Sandpit's code, and only the declarations of the rest.
func TestTheBinaryTypeChecksOnEveryPlatform(t *testing.T) {
	if os.Getenv("SANDPIT_TEST_PLATFORMS") == "" {
		t.Skip("set SANDPIT_TEST_PLATFORMS=1, and leave out -race")
	}
	c := checker{fileSet: token.NewFileSet(), parsed: map[string]*ast.File{}}
	for _, system := range []string{"linux", "darwin", "windows"} {
		for _, arch := range []string{"amd64", "arm64"} {
			t.Run(system+"-"+arch, func(t *testing.T) { c.check(t, system, arch) })
		}
	}
}

type checker struct {
	fileSet *token.FileSet
	parsed  map[string]*ast.File
}

// listed is a package as `go list` gives it, after all that it imports.
type listed struct {
	ImportPath, Dir string
	GoFiles         []string
	ImportMap       map[string]string
	Module          struct{ Main bool }

	checked map[string]*types.Package
}

func (p *listed) Import(path string) (*types.Package, error) {
	if vendored, ok := p.ImportMap[path]; ok {
		path = vendored
	}
	return p.checked[path], nil
}

func (c checker) check(t *testing.T, system, arch string) {
	list := exec.Command("go", "list", "-deps", "-json=ImportPath,Dir,GoFiles,ImportMap,Module", "../cmd/sandpit")
	list.Env, list.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch), t.Output()
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	checked := map[string]*types.Package{"unsafe": types.Unsafe}
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		p := &listed{checked: checked}
		if err := decoder.Decode(p); err != nil {
			t.Fatal(err)
		}
		if p.ImportPath == "unsafe" {
			continue
		}
		config := types.Config{Importer: p, Sizes: types.SizesFor("gc", arch), IgnoreFuncBodies: !p.Module.Main}
		if checked[p.ImportPath], err = config.Check(p.ImportPath, c.fileSet, c.parse(t, p), nil); err != nil {
			t.Fatal(err)
		}
	}
}

func (c checker) parse(t *testing.T, p *listed) (files []*ast.File) {
	for _, name := range p.GoFiles {
		path := filepath.Join(p.Dir, name)
		if c.parsed[path] == nil {
			file, err := parser.ParseFile(c.fileSet, path, nil, parser.SkipObjectResolution)
			if err != nil {
				t.Fatal(err)
			}
			c.parsed[path] = file
		}
		files = append(files, c.parsed[path])
	}
	return files
}
