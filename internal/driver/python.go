package driver

import (
	"embed"
	"io/fs"
	"slices"
	"sync"

	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/sandbox"
)

//go:embed python/*.py python/_sandpit/*.py
var pythonSource embed.FS

var pythonFiles = sync.OnceValue(func() []sandbox.File { return embeddedFiles(pythonSource) })

// pythonLaunch starts the same driver for a run and for a session: the first request tells them apart.
func pythonLaunch(tc *language.Toolchain, dirs sandbox.Dirs, _ bool) Launch {
	return Launch{
		Files: pythonFiles(),
		Command: sandbox.Command{
			Args: []string{tc.Tool(), dirs.Private + "/python/boot.py"},
			// Variables rather than flags, so that they reach the program's own Python processes.
			Env: slices.Concat(tc.Env, []string{"PYTHONUNBUFFERED=1", "PYTHONDONTWRITEBYTECODE=1"}),
		},
	}
}

// PlanTemplate returns the launch of a Python that imports modules and then forks drivers.
// Its files go in dirs.Template, where the forks see them too.
func PlanTemplate(tc *language.Toolchain, dirs sandbox.Dirs, modules []string) Launch {
	launch := pythonLaunch(tc, dirs, false)
	launch.Command.Args = slices.Concat([]string{tc.Tool(), dirs.Template + "/python/template.py"}, modules)
	return launch
}

// embeddedFiles lists every file of source. Reading what is embedded cannot fail.
func embeddedFiles(source embed.FS) (files []sandbox.File) {
	_ = fs.WalkDir(source, ".", func(path string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			data, _ := source.ReadFile(path)
			files = append(files, sandbox.File{Path: path, Data: data})
		}
		return nil
	})
	return files
}
