package gomod

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// quotedModule matches any string that could be a third-party import.
var quotedModule = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("[\"`][a-z0-9-]+(\\.[a-z0-9-]+)+/[\\w./~+-]+[\"`]")
})

// readImports gives a program's third-party imports. Go itself reads the source,
// in a sandbox with no network, unless no string in it looks like one.
func readImports(plan *packages.Plan) (imports []string, err error) {
	files := []sandbox.File{{Path: "go.mod", Data: []byte(moduleLine)}}
	var inputs []string
	for _, file := range plan.Need.Files() {
		isUnbuiltTest := strings.HasSuffix(file.Path, "_test.go") && !slices.Contains(plan.Need.Program.Sources, file.Path)
		if path.Ext(file.Path) == ".go" && !isUnbuiltTest && quotedModule().Match(file.Data) {
			files, inputs = append(files, file), append(inputs, file.Path, string(file.Data))
		}
	}
	if len(inputs) == 0 {
		return nil, nil
	}
	listed, err := plan.ReadImports(inputs, func(in *packages.Install) (string, error) { return listImports(in, files) })
	if err != nil {
		return nil, err
	}
	own, _ := readGoMod(plan.Need)
	for _, name := range packages.SplitList(strings.Join(strings.Fields(listed), ",")) {
		isOwn := own != nil && own.Module != nil && inModule(name, own.Module.Mod.Path)
		if s, ok := parseSpec(name); ok && s.Version == "" && !isOwn {
			imports = append(imports, name)
		}
	}
	if len(imports) > packages.MaxSpecs {
		return nil, packages.TooManySpecs()
	}
	return imports, nil
}

func listImports(in *packages.Install, files []sandbox.File) (listed string, err error) {
	const format = `{{join .Imports " "}} {{join .TestImports " "}} {{join .XTestImports " "}}`
	spec := packages.StepSpec{Files: files, Env: baseEnv("GOPROXY=off", "GOFLAGS=-mod=mod -buildvcs=false")}
	err = in.Step(spec, func(step *packages.Step) (err error) {
		listed, err = step.Run("", in.Tool(), "list", "-e", "-f", format, "./...")
		if packages.IsFinal(err) {
			// What is wrong with the source is for the compiler to say.
			return context.Cause(step.Ctx)
		}
		return err
	})
	return listed, err
}
