package forkserver_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/sandpit/sandpit"
)

func TestSandboxesOfOneForkServerShareNothingWritable(t *testing.T) {
	r := runner(t, sandpit.Policy{})
	const visit = `grep -q reusable /proc/1/cmdline || echo not within a fork server
for place in . /tmp /dev/shm ~ /sandpit; do ls $place/visited; touch $place/visited; done 2>/dev/null
for place in / /etc /dev /sandpit/forkserver; do touch $place/visited 2>/dev/null && echo wrote to $place; done
set -- /proc/[0-9]*; echo $# /dev/pts/*`
	for range 3 {
		result, err := r.Run(t.Context(), sandpit.Request{Language: "bash", Code: visit})
		if err != nil || result.Stdout != "2 /dev/pts/ptmx\n" {
			t.Fatalf("got %+v, %v", result, err)
		}
	}
}

// inheritedFolder lies outside /tmp, beneath which every sandbox mounts afresh.
func inheritedFolder(t *testing.T) string {
	t.Setenv("TMPDIR", "/var/tmp")
	return t.TempDir()
}

func TestAMountThatTheHostReplacesIsSeenAfresh(t *testing.T) {
	dir := filepath.Join(inheritedFolder(t), "data")
	replace := func(text string) {
		if err := errors.Join(os.RemoveAll(dir+".old"), os.MkdirAll(dir, 0o755), os.Rename(dir, dir+".old"),
			os.Mkdir(dir, 0o755), os.WriteFile(dir+"/note", []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	replace("old")
	r := runner(t, sandpit.Policy{Mounts: []sandpit.Mount{{Path: dir}}})
	read := fmt.Sprintf("print(open(%q).read())", dir+"/note")
	output(t, r, assertForked+read)
	replace("new")
	// Sandboxes that were already waiting still show the old folder.
	for tries := 0; output(t, r, read) != "new"; tries++ {
		if tries > 40 {
			t.Fatal("every sandbox shows the folder that was replaced")
		}
	}
}

// The kernel drops a mount when the host removes the file or folder that it lies on.
func TestWhatTheHostMakesAgainIsProtectedAgain(t *testing.T) {
	dir := inheritedFolder(t)
	remake := func() {
		if err := errors.Join(os.RemoveAll(dir+"/.git"), os.Mkdir(dir+"/.git", 0o755),
			os.WriteFile(dir+"/new", []byte("secret"), 0o644), os.Rename(dir+"/new", dir+"/tokens")); err != nil {
			t.Fatal(err)
		}
	}
	remake()
	r := runner(t, sandpit.Policy{Mounts: []sandpit.Mount{{Path: dir, Writable: true}}, Hidden: []string{dir + "/tokens"}})
	look := fmt.Sprintf("cd %q; touch .git/hook || echo read-only; cat tokens", dir)
	for round := range 2 {
		for tries := 0; ; tries++ {
			result, err := r.Run(t.Context(), sandpit.Request{Language: "bash", Code: look})
			if result.Stdout == "read-only\n" {
				break
			}
			if round == 0 || tries > 40 {
				t.Fatalf("got %+v, %v", result, err)
			}
		}
		remake()
	}
}
