package sandpit_test

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// Each program here stops by itself a little past its limit, so it is harmless if the limit fails.

func TestAFloodKeepsItsHeadAndTail(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{})
	request := python("import sys\nprint('first')\nfor _ in range(20):\n    sys.stdout.write('é' * (1 << 19))\nprint('last')")
	var live int
	request.MaxOutput, request.Stdout = 1000, writerFunc(func(p []byte) { live += len(p) })
	result := expect(t, runner, request, sandpit.StatusOK)
	kept := read(t.Context(), t, runner, result.ID, ":stdout")
	for _, text := range []string{result.Stdout, kept} {
		if !strings.HasPrefix(text, "first\né") || !strings.HasSuffix(text, "élast\n") || strings.Count(text, "bytes cut") != 1 {
			t.Errorf("got %.20q ... %q", text, text[max(0, len(text)-20):])
		}
	}
	if n := utf8.RuneCountInString(result.Stdout); n > 1000 || n < 990 || !result.Truncated {
		t.Errorf("%d characters came inline, truncated = %v", n, result.Truncated)
	}
	if len(kept) < 15<<20 || len(kept) > engine.MaxOutputBytes+100 || live != 20<<20+11 {
		t.Errorf("%d bytes were kept and %d were streamed", len(kept), live)
	}
}

func TestTheMemoryLimitCoversTheWholeTree(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{Memory: 256 << 20})
	isolation(t, runner, "none")
	request := python("import os, time\nprint('began')\nchild = os.fork()\nheld = b'x' * (50 << 20)\ntime.sleep(SECONDS)\nchild and os.wait()")
	code := request.Code

	request.Code, request.MemoryMB = strings.Replace(code, "SECONDS", "10", 1), 80
	if result := expect(t, runner, request, sandpit.StatusMemoryLimit, "80 MiB", "memory_mb"); result.ExitCode != 137 || result.Stdout != "began\n" {
		t.Errorf("got %s", show(result))
	}
	request.Code, request.MemoryMB = strings.Replace(code, "SECONDS", "0.3", 1), 4096
	if result := prints(t, runner, request, "began\n"); !noted(result, "memory_mb was lowered to 256") || result.PeakMemoryBytes < 50<<20 {
		t.Errorf("got %s", show(result))
	}
}

func TestALimitBelowWhatTheInterpreterHoldsIsAMemoryLimit(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{})
	isolation(t, runner, "none")
	request := node("const held = Buffer.alloc(20 << 20, 1); setTimeout(() => held.length, 10000)")
	request.MemoryMB = 1
	expect(t, runner, request, sandpit.StatusMemoryLimit)
}

func TestTheProcessLimitHolds(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{Processes: 20})
	isolation(t, runner, "none")
	expect(t, runner, python("import os, time\nfor _ in range(40):\n    if not os.fork():\n        break\ntime.sleep(10)"), sandpit.StatusError, "--processes")
	prints(t, runner, python("import os\nfor _ in range(5):\n    os.fork() or os._exit(0)\nprint('few')"), "few\n")
}

func TestTheDiskLimitHolds(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{Disk: 4 << 20})
	isolation(t, runner, "none")
	expect(t, runner, bash("set -e; for n in 1 2 3 4 5 6; do head -c 1M /dev/zero > $n; done; sleep 10"), sandpit.StatusError, "--disk")
	prints(t, runner, bash("head -c 2M /dev/zero > a"), "")

	isolation(t, runner, "landlock")
	request := python("print('ran without its input')")
	request.Files = []sandpit.File{{Path: "input", Content: strings.Repeat("x", 5<<20)}}
	if result := expect(t, runner, request, sandpit.StatusRefused, "--disk"); result.Stdout != "" {
		t.Errorf("got %s", show(result))
	}
}

func TestADriverCannotTalkItsWayOutOfATimeout(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{MaxTimeout: 300 * time.Millisecond})
	request := python(`import os, sys, time
for _ in range(100):
    os.write(sys.modules["_sandpit.channel"].OUTPUT, b"start\ndone code:1\n0")
    time.sleep(0.1)`)
	request.TimeoutMS = 60000
	result := expect(t, runner, request, sandpit.StatusTimeout, "300ms", "--max-timeout")
	if result.ExitCode != 124 || !noted(result, "timeout_ms was lowered to 300") {
		t.Errorf("got %s", show(result))
	}
}

func TestAWriterThatStopsReadingDoesNotHoldTheCall(t *testing.T) {
	t.Parallel()
	runner := sandpittest.Runner(t, sandpit.Policy{})
	resume := make(chan struct{})
	defer close(resume)
	request := bash(sleeper)
	request.TimeoutMS, request.Stdout = 500, writerFunc(func([]byte) { <-resume })
	expect(t, runner, request, sandpit.StatusTimeout)
}
