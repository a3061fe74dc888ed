//go:build linux

package toolchain

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/testing/sandboxtest"
)

func TestInstallTakesOverAfterOneThatWasKilled(t *testing.T) {
	data := realPath(t.TempDir())
	f, l := NewFinder(t.TempDir(), data), lookup(t, load(t, ""), "lua")
	if f.newSearch().condaClient() == "" {
		sandboxtest.Missing(t, "micromamba")
	}
	prefix := filepath.Join(data, "toolchains", "lua")
	host{T: t, home: prefix}.lay(map[string]string{"bin/lua": "v0.0", "conda-meta/history": "", "../lua" + unfinished: ""})
	if tc, err := f.Find(t.Context(), l); err == nil && within(tc.Tool(), data) {
		t.Fatal("half of an install was taken for a toolchain")
	}

	var progress strings.Builder
	if err := f.Install(t.Context(), l, &progress); err != nil || !strings.Contains(progress.String(), "lua") {
		t.Fatalf("%v\n%s", err, &progress)
	}
	tc, err := f.Find(t.Context(), l)
	if err != nil || !within(tc.Tool(), data) || !strings.HasPrefix(tc.Version, "5.") {
		t.Fatalf("%+v, %v", tc, err)
	}
	box, err := (&Runtime{tc, sandboxtest.Backend(t)}).Start(t.Context(), sandbox.Spec{Limits: sandboxtest.Limits, Hidden: []string{data}})
	if err != nil {
		t.Fatal(err)
	}
	defer box.Close()
	if exit, err := box.Run(t.Context(), sandbox.Command{Args: []string{tc.Tool(), "-e", "os.exit(7)"}}); err != nil || exit.Code != 7 {
		t.Errorf("in the sandbox: %+v, %v", exit, err)
	}
}

func TestFailedInstallLeavesNoToolchain(t *testing.T) {
	h := newHost(t, "~/bin")
	h.lay(map[string]string{"bin/micromamba": "v0"})
	// Like an install that loses the network after its first package.
	script := "#!/bin/sh\nPATH=/usr/bin:/bin; mkdir -p toylang/bin && cp /bin/true toylang/bin/toy; echo no route >&2; exit 1"
	if err := os.WriteFile(filepath.Join(h.home, "bin/micromamba"), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	l := lookup(t, load(t, toy+`install = { conda = "toylang=1" }`), "toy")
	var progress strings.Builder
	err := h.finder().Install(t.Context(), l, &progress)
	if !errors.As(err, new(*exec.ExitError)) || progress.String() != "no route\n" || holdsAny(h.data, "toolchains/toylang") {
		t.Errorf("error %v after %q", err, &progress)
	}
	if _, err := h.finder().Find(t.Context(), l); err == nil || err.Error() != "toy is not installed; run: sandpit install toy" {
		t.Error(err)
	}
}

func TestHintIsTheCommandForThisSystem(t *testing.T) {
	h := newHost(t, "~/bin")
	h.lay(map[string]string{"bin/dnf": "v0"})
	for row, want := range map[string]string{
		`install = { dnf = "toy toy-libs", winget = "Toy" }`:        "dnf install toy toy-libs",
		`install = { winget = "Toy", url = "https://toy.example" }`: "get it from https://toy.example",
		`os = "windows"`: "only on Windows, where it needs --isolation toy=none",
		``:               "put toy on the PATH",
	} {
		l := lookup(t, load(t, toy+row), "toy")
		_, notFound := h.finder().Find(t.Context(), l)
		for _, err := range []error{notFound, h.finder().Install(t.Context(), l, nil)} {
			if missing, ok := errors.AsType[*MissingError](err); !ok || !strings.HasSuffix(missing.Hint, want) {
				t.Errorf("%s: got %v, want %q", row, err, want)
			}
		}
	}
}
