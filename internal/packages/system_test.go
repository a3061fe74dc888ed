package packages

import (
	"strings"
	"testing"
)

func TestOnlyAKnownHeaderOrProgramIsBlamedOnTheSystem(t *testing.T) {
	for log, want := range map[string]string{
		"a.c:1:10: fatal error: Python.h: No such file or directory":                      "python3-dev",
		"a.c:1:10: fatal error: 'ffi.h' file not found":                                   "libffi-dev",
		"error: command 'x86_64-linux-gnu-gcc' failed: No such file or directory":         "build-essential",
		"error: [Errno 2] No such file or directory: 'x86_64-linux-gnu-gcc'\n":            "build-essential",
		`meson.build:31:12: ERROR: Dependency "cairo" not found (tried pkg-config)`:       "libcairo2-dev",
		"Error: pg_config executable not found.":                                          "libpq-dev",
		"/bin/sh: 1: pkg-config: not found\nException: Can not find valid name":           "pkg-config",
		"a.c:1:10: fatal error: own.h: No such file or directory":                         "",
		"FileNotFoundError: [Errno 2] No such file or directory: 'README'":                "",
		"sh: 1: cmake: not found\n" + strings.Repeat("compiling\n", 20) + "error: a typo": "",
	} {
		if _, got, _ := strings.Cut(MissingFromSystem(log), "install "); got != want {
			t.Errorf("%q: got %q, want %q", log, got, want)
		}
	}
}
