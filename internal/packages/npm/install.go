package npm

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/progress"
	"github.com/sandpit/sandpit/internal/safefs"
)

func (Ecosystem) Install(in *packages.Install, text, dir string) (packages.Contents, error) {
	c := packages.Contents{Packages: map[string]string{}}
	var lock lockFile
	if err := json.Unmarshal([]byte(text), &lock); err != nil {
		return c, err
	}
	own := map[string][]byte{
		packageJSON: packageFile(in, lock.Packages[""].Dependencies), packageLock: []byte(text),
		importHookFile: importHook, wrapperFile: wrapper,
	}
	if err := saveFiles(dir, own); err != nil {
		return c, err
	}
	if err := unpack(in, dir); err != nil {
		return c, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return c, err
	}
	defer root.Close()
	// npm's record also has what came inside an archive. While it is there, npm reads no package's own scripts.
	const record = "node_modules/.package-lock.json"
	if data, err := safefs.ReadFile(dir, record, packages.MaxOutput); err == nil {
		_, _ = json.Unmarshal(data, &lock), root.Remove(record)
	}
	withScripts := scripted{}
	for folder, p := range lock.Packages {
		if _, err := root.Lstat(folder); err != nil {
			continue
		}
		if name := packageIn(folder); folder == "node_modules/"+name {
			c.Packages[name] = p.Version
		}
		withScripts.add(root, folder, p.Optional)
	}
	addLinks(root)
	if c.Unbuilt, err = runScripts(in, dir, withScripts); err != nil {
		return c, err
	}
	// The host reads these later, and a script may have put links in their places.
	return c, saveFiles(dir, own)
}

func saveFiles(dir string, files map[string][]byte) error {
	for name, data := range files {
		if err := packages.Save(dir, name, data); err != nil {
			return err
		}
		// A root server's sandboxes belong to another user.
		if err := os.Chmod(filepath.Join(dir, name), 0o755); err != nil {
			return err
		}
	}
	return nil
}

// unpack downloads what the lock in dir names. It runs no package's code.
func unpack(in *packages.Install, dir string) error {
	progress.Report(in.Ctx, "Installing %s", packages.Brief(in.Specs))
	earlier := in.Gateway.Denial()
	err := npmStep(in, packages.StepSpec{Target: dir, Online: true}, func(step *packages.Step, npm string) error {
		_, err := step.Run(in.Backend.Path(dir), npm, "ci")
		return err
	})
	// npm passes over an optional package that it fails to get.
	if err = cmp.Or(err, in.Ctx.Err()); err != nil {
		return err
	} else if denial := in.Gateway.Denial(); !errors.Is(denial, earlier) {
		return denial
	}
	return nil
}
