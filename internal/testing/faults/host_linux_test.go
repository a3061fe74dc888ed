//go:build slow

package faults

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// tool makes room for a toolchain's program, and a config file with the row, in which %q is that program.
func (s *fixture) tool(name, row string) (path, config string) {
	path, config = s.Path("tool", "bin", name), s.Path("config.toml")
	must(s.t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(s.t, os.WriteFile(config, fmt.Appendf(nil, row, path), 0o644))
	return path, config
}

func TestAnUpgradedInterpreterReplacesTheWarmOnes(t *testing.T) {
	old, _ := os.ReadFile("/usr/bin/python3")
	if !bytes.Contains(old, []byte("[GCC ")) {
		sandpittest.Missing(t, "a /usr/bin/python3 that holds its whole interpreter")
	}
	s := newFixture(t)
	path, config := s.tool("python3", "[language.python]\ntools = [%q]\n")
	replace(t, path, old)
	live := s.serve("python", "--config", config)
	compiler := sandpit.Request{Language: "python", Code: "import sys; print(sys.version.split('[')[1][:3])"}
	live.prints(compiler, "GCC")
	session := compiler
	session.Session = "new"
	session.Session = live.begin(session)().Session

	replace(t, path, bytes.ReplaceAll(old, []byte("[GCC "), []byte("[NEW ")))
	live.prints(compiler, "NEW")
	live.prints(session, "GCC")

	must(t, os.Remove(path))
	if result := live.begin(compiler)(); result.Status != sandpit.StatusRefused || !strings.Contains(result.Error, "not installed") {
		t.Errorf("with no interpreter: %s", encode(result))
	}
	replace(t, path, old)
	live.prints(compiler, "GCC")
}

func TestAnUpgradedCompilerBuildsAgain(t *testing.T) {
	s := newFixture(t)
	path, config := s.tool("toy", `[language.toy]
extensions = [".toy"]
tools = [%q]
build = [["{toy}", "{out}/main"]]
run = ["{out}/main"]`)
	live := s.serve("toy", "--config", config)
	for _, version := range []string{"one", "two"} {
		replace(t, path, []byte("#!/bin/sh\nprintf '#!/bin/sh\\necho "+version+"' >\"$1\" && /bin/chmod +x \"$1\"\n"))
		live.prints(sandpit.Request{Language: "toy", Code: "the same"}, version)
	}
}

func TestAFullCacheDisk(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give the server a small disk")
	}
	s := newFixture(t, "npm", "gcc")
	s.newIndex()
	must(t, os.Mkdir(s.Path("cache"), 0o755))
	cmd := s.command("bash,c,javascript", "serve")
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `mount -t tmpfs -o size=4m,mode=755 small "$SANDPIT_CACHE_DIR" && exec "$@"`, "sh"}, cmd.Args...)
	cmd.SysProcAttr.Unshareflags = syscall.CLONE_NEWNS
	live := s.start(cmd)
	live.prints(bash("echo 1"), "1")
	filler := fmt.Sprintf("/proc/%d/root%s", live.Process.Pid, s.Path("cache", "filler"))
	if err := os.WriteFile(filler, make([]byte, 5<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatal("the disk did not fill:", err)
	}

	live.prints(c("built"), "built")
	if result := live.begin(bash("echo first; head -c 1M /dev/zero; echo last"))(); result.Status != sandpit.StatusOK ||
		!result.Retry || !result.Truncated || !strings.HasPrefix(result.Stdout, "first\n") || !strings.HasSuffix(result.Stdout, "last\n") {
		t.Errorf("long output: %.300s", encode(result))
	}
	if result := live.begin(usesPackage)(); result.Status == sandpit.StatusOK || !result.Retry || !strings.Contains(result.Error, "disk is full") {
		t.Errorf("an install: %s", encode(result))
	}
	must(t, os.Remove(filler))
	live.prints(usesPackage, "whole")
}
