package npm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/progress"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/text"
)

// scriptTimeout bounds a script that its package may do without, since one that wants the network can wait for ever.
const scriptTimeout = time.Minute

// scripted maps the packages that have install scripts to whether they are useless without them.
type scripted map[string]bool

// add takes in the package in a folder, if it has a script. Not every registry's metadata says so.
func (s scripted) add(root *os.Root, folder string, optional bool) {
	manifest := readManifest(root, folder)
	_, err := root.Lstat(folder + "/binding.gyp")
	if scripts := manifest.Scripts; err == nil && manifest.Gypfile != false ||
		scripts["preinstall"] != nil || scripts["install"] != nil || scripts["postinstall"] != nil {
		name := packageIn(folder)
		s[name] = s[name] || !optional && NeedsBuild(root, folder)
	}
}

type installedManifest struct {
	Scripts, OptionalDependencies map[string]any
	Gypfile                       any
}

func readManifest(root *os.Root, folder string) (manifest installedManifest) {
	data, _ := safefs.ReadFile(root.Name(), folder+"/"+packageJSON, packages.MaxManifest)
	content, _ := text.Decode(data)
	_ = json.Unmarshal([]byte(content), &manifest) // npm has accepted it, so take what can be read.
	return manifest
}

// NeedsBuild says whether a package is a native addon that ships no binary.
// Most other install scripts only check something or print a message.
func NeedsBuild(root *os.Root, folder string) bool {
	// Binaries often come as one optional package for each system.
	if _, err := root.Lstat(folder + "/binding.gyp"); err != nil || readManifest(root, folder).OptionalDependencies != nil {
		return false
	}
	isOwn := func(dir string, _ fs.FileInfo) bool { return path.Base(dir) != "node_modules" }
	for file := range safefs.Walk(root, folder, isOwn) {
		if ext := path.Ext(file); (ext == ".node" || ext == ".wasm") && !isForOtherSystem(file[len(folder):]) {
			return false
		}
	}
	return true
}

// isForOtherSystem reads the path of a prebuilt binary, such as prebuilds/darwin-arm64/pty.node.
func isForOtherSystem(file string) bool {
	return runtime.GOOS == "linux" && (strings.Contains(file, "darwin") || strings.Contains(file, "win32"))
}

// runScripts runs the packages' install scripts with no network, and gives packages.Contents.Unbuilt.
// What the scripts make stays in dir, whose key covers every package that they can see.
func runScripts(in *packages.Install, dir string, needed scripted) (map[string]string, error) {
	names, failed := slices.Sorted(maps.Keys(needed)), map[string]string{}
	if settingsOf(in.Query).ignoreScripts {
		for _, name := range names {
			if needed[name] {
				return nil, packages.Failure("cannot install %s: it needs its install script to build native code, "+
					"and npm's setting ignore-scripts forbids that", name)
			}
			failed[name] = "was not run, because of npm's setting ignore-scripts"
		}
		return failed, nil
	}
	spec := packages.StepSpec{Target: dir, Env: []string{
		"npm_config_nodedir=" + NodeDir(in.Toolchain), fmt.Sprint("JOBS=", min(runtime.NumCPU(), 4)), "npm_config_offline=true",
		// Later versions of npm run only the scripts that a project lists. Here the sandbox is the guard.
		"npm_config_dangerously_allow_all_scripts=true",
	}}
	// One at a time, since npm gives up at the first failure. A step of its own ends what a script leaves running.
	for _, name := range names {
		progress.Report(in.Ctx, "Running the install script of %s", name)
		err := npmStep(in, spec, func(step *packages.Step, npm string) error {
			if !needed[name] {
				var cancel context.CancelFunc
				step.Ctx, cancel = context.WithTimeoutCause(step.Ctx, scriptTimeout, errScriptTimeout)
				defer cancel()
			}
			_, err := step.Run(in.Backend.Path(dir), npm, "rebuild", "--", name)
			return err
		})
		e, ran := errors.AsType[*packages.Error](err)
		switch {
		case err == nil:
		case errors.Is(err, errScriptTimeout):
			failed[name] = fmt.Sprintf("was stopped after %v", scriptTimeout)
		case !ran || e.Output == "":
			return nil, err
		case needed[name]:
			return nil, buildError(in, name, e)
		default:
			failed[name] = "failed: " + cmp.Or(whyScriptFailed(in, scriptOutput(e.Output)).Message, "it printed no reason")
		}
	}
	return failed, nil
}

var errScriptTimeout = errors.New("the install script timed out")

// buildError keeps of npm's output what the compiler printed.
func buildError(in *packages.Install, name string, npmError *packages.Error) error {
	printed := scriptOutput(npmError.Output)
	e := whyScriptFailed(in, printed)
	lines := slices.DeleteFunc(strings.Split(printed, "\n"), func(line string) bool { return strings.HasPrefix(line, "gyp ") })
	if !strings.Contains(printed, "make: ***") {
		lines = strings.Split(printed, "\n")
	}
	e.Message = fmt.Sprintf("cannot install %s: its native code did not build: %s", name, cmp.Or(e.Message, "see the output"))
	e.Output = strings.Join(lines[max(0, len(lines)-40):], "\n") + "\n"
	return e
}

// scriptOutput takes npm's mark from each line, and drops the lines that say nothing of a cause.
func scriptOutput(output string) string {
	var kept []string
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(strings.TrimPrefix(strings.TrimPrefix(line, "npm error"), "npm ERR!"))
		isNoise := func(start string) bool { return strings.HasPrefix(line, start) }
		noise := []string{"gyp info", "code ", "path ", "command ", "Log files were not", "A complete log", "npm warn", "at "}
		if line != "" && !slices.ContainsFunc(noise, isNoise) {
			kept = append(kept, line)
		}
	}
	return strings.Join(kept, "\n")
}

// whyScriptFailed gives the cause in a few words. It is the host's fault where that lacks a tool.
func whyScriptFailed(in *packages.Install, printed string) *packages.Error {
	lacks := func(what, debian string) *packages.Error {
		if in.Image != "" {
			return packages.HostFailure("the image has no %s; choose one that has with --image", what)
		}
		return packages.HostFailure("this host has no %s; on Debian or Ubuntu, install %s", what, debian)
	}
	switch output := packages.NewOutput(printed); {
	case output.Says("Could not find any Python"):
		return lacks("Python in its system folders", "python3")
	case output.Says("gyp ERR! configure error") && NodeDir(in.Toolchain) == "":
		return lacks("headers for its Node", "libnode-dev")
	case output.Says("not found: make"):
		return lacks("make", "make")
	case output.Says("make: g++: No such file", "make: cc: No such file", "make: c++: No such file"):
		return lacks("C++ compiler", "g++")
	case output.Says("Killed signal terminated"):
		return packages.HostFailure("the compiler ran out of memory")
	}
	lines := strings.Split(printed, "\n")
	// An addon that cannot download its binary goes on to compile, so the compiler's error comes first.
	if at := slices.IndexFunc(lines, isCompilerError); at >= 0 {
		return packages.Failure("%.200s", cmp.Or(packages.MissingFromSystem(lines[at]), lines[at]))
	}
	if packages.NewOutput(printed).Says("ENOTFOUND", "EAI_AGAIN", "ENETUNREACH", "getaddrinfo", "Could not resolve host") {
		return packages.Failure("it needs the network, which install scripts do not have")
	}
	at := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(strings.ToLower(line), "error:") })
	if at < 0 {
		at = len(lines) - 1
	}
	return packages.Failure("%.200s", lines[at])
}

func isCompilerError(line string) bool {
	return packages.NewOutput(line).Says(": error: ", ": fatal error: ", "ld: cannot find")
}
