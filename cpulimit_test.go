package sandpit_test

import (
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

const burn = `import os, signal, time
def burn(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: pass
`

func withCPU(milliseconds int64, request sandpit.Request) sandpit.Request {
	request.CPULimitMS = milliseconds
	return request
}

func TestTheCPULimitCoversTheWholeTree(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{})
	for name, request := range map[string]sandpit.Request{
		"itself":    python(burn + "burn(20)"),
		"an orphan": bash("(while ((SECONDS < 20)); do :; done &) | cat"),
		"children that nobody reaps": python(burn + `signal.signal(signal.SIGCHLD, signal.SIG_IGN)
for _ in range(200):
    ended, held = os.pipe()
    if not os.fork():
        burn(0.08)
        os._exit(0)
    os.close(held)
    os.read(ended, 1)`),
	} {
		result := expect(t, runner, withCPU(150, request), sandpit.StatusTimeout, "150ms of CPU time", "cpu_limit_ms")
		if result.CPUMS <= 150 || result.CPUMS > 5000 {
			t.Errorf("%s: stopped after %v ms of CPU time", name, result.CPUMS)
		}
	}
	prints(t, runner, withCPU(300, bash("sleep 0.4; echo rested")), "rested\n")
	// This one is over before the first poll.
	expect(t, runner, withCPU(1, bash("for i in {1..1000}; do :; done")), sandpit.StatusTimeout, "CPU time")
}

func TestEachCellHasItsOwnCPULimitAndTheSessionKeepsItsState(t *testing.T) {
	session := sandpittest.Runner(t, sandpit.Policy{}).NewSession()
	prints(t, session, python(burn+"kept = 7"), "")
	expect(t, session, withCPU(200, python("burn(20)")), sandpit.StatusTimeout, "CPU time")
	prints(t, session, withCPU(150, python("print(kept)")), "7\n")
}

func TestUsageIsTheProgramsOwn(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{})
	idle := prints(t, runner, python("pass"), "")
	busy := prints(t, runner, python(burn+"burn(0.2)\nlen(b'x' * (40 << 20))"), "")
	if added := busy.PeakMemoryBytes - idle.PeakMemoryBytes; added < 32<<20 || added > 52<<20 || idle.PeakMemoryBytes > 16<<20 {
		t.Errorf("the peak is %d bytes, and %d with 40 MiB more", idle.PeakMemoryBytes, busy.PeakMemoryBytes)
	}
	if busy.CPUMS < 200 || busy.DurationMS < 200 {
		t.Errorf("200 ms of work gave %s", show(busy))
	}
}
