package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// userEnv is this process's environment, for its toolchains and package
// indexes, with the real binary on PATH and none of the user's own policy.
func userEnv(t *testing.T) (env []string) {
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "SANDPIT_") && !strings.HasPrefix(variable, "PWD=") {
			env = append(env, variable)
		}
	}
	return append(env,
		"PATH="+filepath.Dir(sandpittest.Binary(t))+string(filepath.ListSeparator)+os.Getenv("PATH"),
		"SANDPIT_CONFIG="+os.DevNull, "SANDPIT_CACHE_DIR="+sandpittest.CacheDir(), "SANDPIT_ISOLATION="+sandpittest.Isolation())
}

func TestScripts(t *testing.T) {
	env := userEnv(t)
	examples, err := filepath.Abs("../../examples")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(e *testscript.Env) error {
			e.Vars = append(append(e.Vars, env...), "EXAMPLES="+examples)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// exits is "exits CODE COMMAND...", an exec that demands that exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); !errors.As(err, &exit) || exit.ExitCode() != want {
		ts.Fatalf("want exit code %d, got %v", want, err)
	}
}
