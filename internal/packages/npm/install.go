package npm

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/progress"
	"github.com/sandpit/sandpit/internal/safefs"
)

const importHookFile = "imports.cjs"

//go:embed data/imports.cjs
var importHook []byte

func (Ecosystem) Install(in *packages.Install, text, dir string) (packages.Contents, error) {
	c := packages.Contents{Packages: map[string]string{}}
	var lock lockFile
	if err := json.Unmarshal([]byte(text), &lock); err != nil {
		return c, err
	}
	progress.Report(in.Ctx, "Installing %s", packages.Brief(in.Specs))
	spec := packages.StepSpec{Target: dir}
	manifest := packageFile(in, lock.Packages[""].Dependencies)
	for name, data := range map[string][]byte{"package.json": manifest, "package-lock.json": []byte(text)} {
		// A root server's sandboxes belong to another user.
		if err := errors.Join(packages.Save(dir, name, data), os.Chmod(filepath.Join(dir, name), 0o644)); err != nil {
			return c, err
		}
	}
	earlier := in.Gateway.Denial()
	err := npmStep(in, spec, func(step *packages.Step, npm string) error {
		_, err := step.Run(in.Backend.Path(dir), npm, "ci")
		return err
	})
	if err != nil {
		return c, err
	}
	// npm passes over an optional package that it fails to get.
	if in.Ctx.Err() != nil {
		return c, in.Ctx.Err()
	} else if denial := in.Gateway.Denial(); !errors.Is(denial, earlier) {
		return c, denial
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return c, err
	}
	defer root.Close()
	for _, folder := range slices.Sorted(maps.Keys(lock.Packages)) {
		p, name := lock.Packages[folder], packageIn(folder)
		if _, err := root.Lstat(folder); err != nil {
			continue
		}
		if folder == "node_modules/"+name {
			c.Packages[name] = p.Version
		}
		if !p.Optional && NeedsBuild(root, folder) {
			return c, NeedsBuildError(name)
		} else if p.HasInstallScript {
			c.Scripted = append(c.Scripted, name)
		}
	}
	// Without the link, as on Windows, only npx fails.
	_ = root.Symlink("node_modules/.bin", "bin")
	return c, packages.Save(dir, importHookFile, importHook)
}

// NeedsBuild says whether a package is a native addon that ships no binary.
// Most other install scripts only check something or print a message.
func NeedsBuild(root *os.Root, folder string) bool {
	if _, err := root.Lstat(folder + "/binding.gyp"); err != nil {
		return false
	}
	// Binaries often come as one optional package for each system.
	manifest, _ := safefs.ReadFile(root.Name(), folder+"/package.json", packages.MaxManifest)
	if bytes.Contains(manifest, []byte(`"optionalDependencies"`)) {
		return false
	}
	isOwn := func(dir string, _ fs.FileInfo) bool { return path.Base(dir) != "node_modules" }
	for file := range safefs.Walk(root, folder, isOwn) {
		if ext := path.Ext(file); ext == ".node" || ext == ".wasm" {
			return false
		}
	}
	return true
}

// NeedsBuildError refuses a package that NeedsBuild.
func NeedsBuildError(name string) error {
	return packages.Failure("cannot install %s: it needs an install script to build or download native code, "+
		"and Sandpit runs none; choose a package that is plain JavaScript or ships its binaries", name)
}
