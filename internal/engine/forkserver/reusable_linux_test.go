package forkserver_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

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

// An ancestry is the processes above a program, by their pids on the host.
type ancestry struct{ init, launcher, guest int }

// observed runs a program that waits, and calls look with what lies above it.
func observed(t *testing.T, r *sandpit.Runner, look func(ancestry)) (*sandpit.Result, error) {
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
		look(a)
	}()
	code := "ln -s \"$BASH\" observed; mkfifo never; exec ./observed -c 'echo begun; read <>never'"
	return r.Run(t.Context(), sandpit.Request{Language: "bash", Code: code, Stdout: sender(said)})
}

// Python does not try these calls again, and nor do most programs.
func TestSignalsDoNotInterruptTheMakingOfSockets(t *testing.T) {
	const code = `
import signal, socket
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
for _ in range(2000): socket.socket().close()
signal.setitimer(signal.ITIMER_REAL, 0)`
	r := runner(t, sandpit.Policy{})
	for language, code := range map[string]string{"python": code, "bash": "python3 -c '" + code + "'"} {
		// On a quiet machine the first 20 make a stream of brief runs.
		for _, code := range append(slices.Repeat([]string{"#"}, 20), code) {
			if result, err := r.Run(t.Context(), sandpit.Request{Language: language, Code: code}); result.Status != sandpit.StatusOK {
				t.Fatalf("got %+v, %v", result, err)
			}
		}
	}
}

func TestACommandWhoseFilesDoNotFitNeverStarts(t *testing.T) {
	r := runner(t, sandpit.Policy{Disk: 1 << 20})
	sandpittest.AwaitWarm(t, r, "bash")
	code := "echo ran\n#" + strings.Repeat("x", 1_000_000)
	result, _ := r.Run(t.Context(), sandpit.Request{Language: "bash", Code: code, Stdin: strings.Repeat("y", 60_000)})
	if result.Status != sandpit.StatusRefused || result.Stdout != "" || !strings.Contains(result.Error, "--disk") {
		t.Errorf("got %+v", result)
	}
}

func TestTheDeathOfAnyProcessAboveAProgramIsThatRunsErrorAlone(t *testing.T) {
	r := runner(t, sandpit.Policy{})
	for name, victim := range map[string]func(ancestry) int{
		"init":     func(a ancestry) int { return a.init },
		"launcher": func(a ancestry) int { return a.launcher },
		"guest":    func(a ancestry) int { return a.guest },
	} {
		result, err := observed(t, r, func(a ancestry) {
			_ = syscall.Kill(victim(a), syscall.SIGKILL)
		})
		if err == nil || result.Status != sandpit.StatusInternalError || result.Stdout != "begun\n" {
			t.Errorf("%s: got %+v, %v", name, result, err)
		}
		if result, err := r.Run(t.Context(), sandpit.Request{Language: "bash", Code: "echo next"}); result.Stdout != "next\n" {
			t.Errorf("after the %s: got %+v, %v", name, result, err)
		}
	}
}
