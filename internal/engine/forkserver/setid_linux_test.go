package forkserver_test

import (
	"fmt"
	"io/fs"
	"os"
	"testing"

	"github.com/sandpit/sandpit"
)

// A fork cannot inherit the filter through which its guest tells a folder from a file.
func TestForkSetsGroupIDOnFoldersAlone(t *testing.T) {
	dir := t.TempDir()
	r := runner(t, sandpit.Policy{Mounts: []sandpit.Mount{{Path: dir, Writable: true}}})
	got := output(t, r, assertForked+fmt.Sprintf(`import os
os.chdir(%q)
assert not any("seccomp" in os.path.realpath(f"/proc/self/fd/{fd}") for fd in range(64))
os.mkdir("folder")
os.chmod("folder", 0o2775)
try:
    os.fchmod(os.open("file", os.O_CREAT), 0o2775)
except PermissionError:
    print("denied")`, dir))
	if info, err := os.Stat(dir + "/folder"); got != "denied" || err != nil || info.Mode()&fs.ModeSetgid == 0 {
		t.Errorf("got %q, %v, %v", got, info, err)
	}
}
