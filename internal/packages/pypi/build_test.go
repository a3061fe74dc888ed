package pypi

import (
	"strings"
	"testing"
)

func TestASourceArchivesVersionIsReadAsUVPrintsIt(t *testing.T) {
	for name, want := range map[string]string{
		"My.Lib-1.0.tar.gz": "1.0", "my-lib-2013b.zip": "2013b0", "my_lib-1.02-beta.3.tar.bz2": "1.2b3", "my-lib-1.0-1.tgz": "1.0.post1",
		"my-lib-1!2c1.dev+A_b.tar.gz": "1!2rc1.dev0+a.b", "my-lib-extra-1.0.tar.gz": "", "my-lib-1.0.linux-x86_64.tar.gz": "",
		"my_lib-1.0-py3-none-any.whl": "",
	} {
		if got := (indexFile{Name: name}).sourceVersion("my-lib"); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestOnlyAKnownHeaderOrProgramIsBlamedOnTheSystem(t *testing.T) {
	for log, want := range map[string]string{
		"a.c:1:10: fatal error: Python.h: No such file or directory":                      "python3-dev",
		"a.c:1:10: fatal error: 'ffi.h' file not found":                                   "libffi-dev",
		"error: command 'x86_64-linux-gnu-gcc' failed: No such file or directory":         "build-essential",
		"error: [Errno 2] No such file or directory: 'x86_64-linux-gnu-gcc'\n":            "build-essential",
		"Error: pg_config executable not found.":                                          "libpq-dev",
		"/bin/sh: 1: pkg-config: not found\nException: Can not find valid name":           "pkg-config",
		"a.c:1:10: fatal error: own.h: No such file or directory":                         "",
		"FileNotFoundError: [Errno 2] No such file or directory: 'README'":                "",
		"sh: 1: cmake: not found\n" + strings.Repeat("compiling\n", 20) + "error: a typo": "",
	} {
		if _, got, _ := strings.Cut(missingFromSystem(log), "install "); got != want {
			t.Errorf("%q: got %q, want %q", log, got, want)
		}
	}
}
