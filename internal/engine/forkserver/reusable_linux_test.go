package forkserver_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/livetest"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

func parent(pid int) (parent int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "\nPPid:")
	_, _ = fmt.Sscan(rest, &parent)
	return parent
}

// An ancestry is the processes above a program, by their pids on the host, and its network namespace.
type ancestry struct {
	init, launcher, guest int
	// network is open, so that no later namespace gets its number.
	network os.FileInfo
}

// observed runs a Bash script and then holds its program still, to call look with what lies above it.
func observed(t *testing.T, r *sandpit.Runner, script string, look func(ancestry)) (*sandpit.Result, error) {
	t.Helper()
	sandpittest.AwaitWarm(t, r, "bash")
	said := make(chan string, 8)
	go func() {
		<-said
		pids := livetest.Descendants(os.Getpid())
		isProgram := func(pid int) bool { return livetest.Name(pid) == "observed" && livetest.Running(pid) }
		// A walk can miss a process while others end.
		for !slices.ContainsFunc(pids, isProgram) {
			pids = livetest.Descendants(os.Getpid())
		}
		program := pids[slices.IndexFunc(pids, isProgram)]
		a := ancestry{init: parent(program)}
		a.launcher = parent(a.init)
		a.guest = parent(a.launcher)
		network, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", program))
		if err != nil {
			t.Error(err)
		}
		t.Cleanup(func() { network.Close() })
		a.network, _ = network.Stat()
		look(a)
		if isProgram(program) {
			_ = syscall.Kill(program, syscall.SIGTERM)
		}
	}()
	code := script + "\nln -s \"$BASH\" observed; mkfifo never; exec ./observed -c 'echo begun; read <>never'"
	return r.Run(t.Context(), sandpit.Request{Language: "bash", Code: code, Stdout: sender(said)})
}

func TestANetworkNamespaceServesAgainUntilItHasHadASocket(t *testing.T) {
	r := runner(t, sandpit.Policy{Concurrency: 1})
	for script, wantSame := range map[string]bool{"": true, "true 2>/dev/null </dev/udp/127.0.0.1/9": false} {
		// A guest that waits too long is ended, so a slow machine may need several runs for one to serve twice.
		networks, servedAgain := map[int]os.FileInfo{}, false
		for tries := 0; !servedAgain; tries++ {
			seen := make(chan ancestry, 1)
			if result, err := observed(t, r, script, func(a ancestry) { seen <- a }); err != nil || tries > 50 {
				t.Fatalf("try %d gave %+v, %v", tries, result, err)
			}
			a := <-seen
			if servedAgain = networks[a.guest] != nil; servedAgain && os.SameFile(networks[a.guest], a.network) != wantSame {
				t.Errorf("after %q, the same network namespace: %t", script, !wantSame)
			}
			networks[a.guest] = a.network
		}
	}
}

func TestTheDeathOfAnyProcessAboveAProgramIsThatRunsErrorAlone(t *testing.T) {
	r := runner(t, sandpit.Policy{})
	for name, victim := range map[string]func(ancestry) int{
		"init":     func(a ancestry) int { return a.init },
		"launcher": func(a ancestry) int { return a.launcher },
		"guest":    func(a ancestry) int { return a.guest },
	} {
		result, err := observed(t, r, "", func(a ancestry) {
			_ = syscall.Kill(victim(a), syscall.SIGKILL)
			for livetest.Running(a.guest) {
				time.Sleep(time.Millisecond)
			}
		})
		if err == nil || result.Status != sandpit.StatusInternalError || result.Stdout != "begun\n" {
			t.Errorf("%s: got %+v, %v", name, result, err)
		}
		if result, err := r.Run(t.Context(), sandpit.Request{Language: "bash", Code: "echo next"}); result.Stdout != "next\n" {
			t.Errorf("after the %s: got %+v, %v", name, result, err)
		}
	}
}
