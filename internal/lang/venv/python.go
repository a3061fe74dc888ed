package venv

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// defaultPath is the PATH of an image that sets none.
const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

const (
	pipScript = "import sys\nfrom pip._internal.cli.main import main\n\nsys.exit(main())\n"
	// maxScript is the largest command that is copied. A larger one is a binary.
	maxScript = 256 << 10
	// maxShebang is what Linux has read of a #! line since long before Landlock.
	maxShebang = 255
)

func (v *Venv) hasPython() bool { return v.Python.Executable != "" }

func link(name, target string) sandbox.File {
	return sandbox.File{Path: name, Data: []byte(target), Link: true}
}

func (v *Venv) pythonFiles() []sandbox.File {
	if !v.hasPython() {
		return nil
	}
	python := v.Python
	config := fmt.Sprintf("home = %s\ninclude-system-site-packages = %t\nversion = %s\n",
		path.Dir(python.Executable), v.HostPackages, python.Version)
	files := []sandbox.File{
		{Path: "pyvenv.cfg", Data: []byte(config)},
		{Path: "lib/" + python.Library + "/site-packages/sandpit.pth", Data: v.pathFile()},
		link("bin/python", python.Executable),
		link("bin/python3", python.Executable),
		link("bin/"+python.Library, python.Executable),
	}
	for _, other := range python.Others {
		files = append(files, link("lib/"+other, python.Library))
	}
	switch {
	case python.Pip == "":
		return files
	case strings.HasSuffix(python.Pip, ".whl"):
		files = append(files, link("lib/pip.whl", python.Pip))
	default:
		files = append(files, link("lib/pip", python.Pip))
	}
	return append(files, v.script("pip", []byte(pipScript)), link("bin/pip3", "pip"))
}

// pathFile is also read by a Python that was started by its own path, as the host's
// commands start it, since the environment is that Python's user folder.
func (v *Venv) pathFile() []byte {
	text := fmt.Appendf(nil, "import site, sys; site.addsitedir(%+q, set(sys.path))\n", v.dir("site-packages"))
	// These find the interpreter's pip, after any that the run declared.
	text = append(text, "../..\n../../pip.whl\n"...)
	if !v.HostPackages {
		return append(text,
			"import site, sys; site.PREFIXES[:] = set(site.PREFIXES) - {sys.base_prefix, sys.base_exec_prefix}\n"...)
	}
	// An image's packages may be in a virtual environment of its own, which is not among the system's.
	for _, dir := range v.Python.Sites {
		text = fmt.Appendf(text, "import os, site; os.path.isdir(%+q) and site.addsitedir(%+[1]q)\n", dir)
	}
	return text
}

func (v *Venv) script(name string, body []byte) sandbox.File {
	shebang := "#!" + v.dir("bin/python3")
	if len(shebang) > maxShebang || strings.ContainsAny(shebang, " \t") {
		shebang = "#!/usr/bin/env python3"
	}
	return sandbox.File{Path: "bin/" + name, Data: append([]byte(shebang+"\n"), body...), Executable: true}
}

func (v *Venv) pythonEnv(tc *toolchain.Toolchain, env []string) []string {
	search := strings.Split(cmp.Or(lookup(env, "PATH"), defaultPath), ":")
	if !v.HostPackages && lookup(env, "PATH") == lookup(tc.Env, "PATH") {
		search = slices.DeleteFunc(search, func(dir string) bool { return dir == tc.PythonBin })
	}
	own := []string{"VIRTUAL_ENV=" + v.dir(), join("PATH", ":", slices.Insert(search, 0, v.dir("bin"))...)}
	return slices.Concat([]string{"PYTHONUSERBASE=" + v.dir()}, env, own)
}

// showSite makes the packages in site, a folder of the host's, the environment's. With no folder it does nothing.
func (v *Venv) showSite(backend sandbox.Backend, site string) error {
	if site == "" || site == v.site {
		return nil
	}
	if !v.hasPython() {
		return sandbox.Refuse("Python packages need a sandbox that has Python; use --isolation container with an image that does")
	}
	files := []sandbox.File{link("site-packages", backend.Path(site))}
	entries, err := os.ReadDir(filepath.Join(site, "bin"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		if !entry.Type().IsRegular() {
			continue
		}
		file, err := v.command(filepath.Join(site, "bin"), entry)
		if err != nil {
			return err
		}
		files = append(files, file)
	}
	v.site = site
	return v.box.Put(v.dir(), files)
}

// command gives a package's command its place in bin. The installer made Python scripts start the host's interpreter.
func (v *Venv) command(dir string, entry fs.DirEntry) (sandbox.File, error) {
	asItIs := link("bin/"+entry.Name(), "../site-packages/bin/"+entry.Name())
	info, err := entry.Info()
	if err != nil || info.Size() > maxScript {
		return asItIs, err
	}
	data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
	if body, ok := pythonScript(data); ok {
		return v.script(entry.Name(), body), err
	}
	return asItIs, err
}

// pythonScript returns what follows the lines that start Python.
func pythonScript(data []byte) (body []byte, ok bool) {
	// This is how uv names an interpreter whose path is long or has a space.
	if bytes.HasPrefix(data, []byte("#!/bin/sh\n'''exec' ")) {
		_, body, ok = bytes.Cut(data, []byte("\n' '''\n"))
		return body, ok
	}
	line, body, _ := bytes.Cut(data, []byte("\n"))
	program, isScript := strings.CutPrefix(string(line), "#!/")
	name := path.Base(program)
	isPython := strings.HasPrefix(name, "python") || strings.HasPrefix(name, "pypy")
	return body, isScript && isPython
}
