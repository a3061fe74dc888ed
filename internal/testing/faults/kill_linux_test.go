//go:build slow

package faults

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/testing/livetest"
)

// kill ends a server with SIGKILL, and waits until all that it started has died too.
func (s server) kill() {
	s.t.Helper()
	pids := livetest.Descendants(s.Process.Pid)
	if s.Stop(syscall.SIGKILL) == nil {
		s.t.Fatal("the server had ended already")
	}
	eventually(s.t, fmt.Sprint("the processes ", pids, " have died"), func() bool { return !slices.ContainsFunc(pids, livetest.Running) })
}

// recovers has a new server answer, and demands that nothing of the killed one is left after it.
func (s *fixture) recovers(killed server, request sandpit.Request, want string) {
	s.t.Helper()
	next := s.serve(request.Language)
	next.prints(request, want)
	must(s.t, next.Stop(syscall.SIGTERM))
	if left := slices.Concat(livetest.Cgroups(killed.Process.Pid), s.Mounts(nil), s.TemporaryFiles()); len(left) > 0 {
		s.t.Errorf("left: %v", left)
	}
}

func TestKillDuringARun(t *testing.T) {
	s := newFixture(t, "python3")
	first := s.serve("bash,python")
	first.begin(bash("echo >made; trap '' TERM HUP; setsid sleep 600 & sleep 600"))
	first.begin(sandpit.Request{Language: "python", Session: "new", Code: "import os\nos.system('tail -f main.py /dev/null')"})
	first.await("sleep")
	first.await("tail")
	first.kill()
	s.recovers(first, bash("ls"), "main.sh")
}

func TestKillDuringABuild(t *testing.T) {
	s := newFixture(t, "gcc")
	slow := c("built")
	slow.Code += "#define TEN(x) x, x, x, x, x, x, x, x, x, x\nchar table[] = {TEN(TEN(TEN(TEN(TEN((1 + 2 * 3))))))};\n"
	first := s.serve("c")
	first.begin(slow)
	first.await("cc1")
	first.kill()
	s.recovers(first, slow, "built")
}

func TestKillDuringAnInstall(t *testing.T) {
	s := newFixture(t, "npm")
	x := s.newIndex()
	x.stall.Store(true)
	first := s.serve("javascript")
	first.begin(usesPackage)
	eventually(t, "the download begins", func() bool { return x.downloads.Load() > 0 })
	first.kill()
	s.recovers(first, usesPackage, "whole")
}

func TestKillDuringAnEviction(t *testing.T) {
	s := newFixture(t, "gcc")
	store, err := cache.Open(s.Path("cache"), 0)
	must(t, err)
	// Many files make its removal long enough to aim at.
	entry, _, err := store.Fill(t.Context(), cache.Packages, "", "old", func(_ context.Context, dir string) (err error) {
		for i := 0; i < 5000 && err == nil; i++ {
			err = os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), []byte("x"), 0o644)
		}
		return err
	})
	must(t, err)
	entry.Release()
	store.Close()

	first := s.serve("c", "--cache-size", "1MiB")
	first.begin(c("built"))
	eventually(t, "the eviction begins", func() bool { _, err := os.Stat(entry.Dir); return err != nil })
	first.kill()
	s.recovers(first, c("another"), "another")
}

func TestTwoServersOnOneCache(t *testing.T) {
	s := newFixture(t, "npm", "gcc")
	x := s.newIndex()
	x.stall.Store(true)
	var servers [3]server
	for i := range servers {
		servers[i] = s.serve("javascript,c", "--cache-size", "1KiB")
	}
	// The first holds the install's lock when it dies. One of the others takes over, for both.
	servers[0].begin(usesPackage)
	eventually(t, "the download begins", func() bool { return x.downloads.Load() > 0 })
	holding := usesPackage
	holding.Session = "new"
	second, third := servers[1].begin(holding), servers[2].begin(holding)
	servers[0].kill()
	results := []sandpit.Result{second(), third()}
	if len(results[0].Installed)+len(results[1].Installed) != 1 || x.downloads.Load() != 2 {
		t.Errorf("%d downloads gave %s", x.downloads.Load(), encode(results))
	}

	// With no room, each build evicts whatever the other server does not hold.
	var waits []func() sandpit.Result
	for i := range 8 {
		waits = append(waits, servers[1+i%2].begin(c(fmt.Sprint(i/2))))
	}
	for i, wait := range waits {
		printed(t, wait(), fmt.Sprint(i/2))
	}
	for i, result := range results {
		printed(t, result, "whole")
		reread := `console.log(require("fs").readFileSync(require.resolve("only"), "utf8"))`
		servers[1+i].prints(sandpit.Request{Language: "javascript", Code: reread, Session: result.Session}, `module.exports = "whole"`)
	}
	if x.downloads.Load() != 2 {
		t.Error("a package in use was evicted")
	}
}
