//go:build slow

package faults

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/livetest"
)

// filling gives a program fill(mebibytes, put), which by default keeps them in memory. Unless
// told otherwise it takes its time, so that a test does not depend on how busy the machine is.
func filling(code string) sandpit.Request {
	pause := "time.sleep(0.02)"
	if *fullSpeed {
		pause = "pass"
	}
	return sandpit.Request{Language: "python", Code: fmt.Sprintf(`import os, time
held = []
def fill(mebibytes, put=held.append):
    for _ in range(mebibytes // 4):
        put(b"x" * (4 << 20))
        %s
`, pause) + code}
}

// greedy stops by itself a little past the pod's limit.
func greedy() sandpit.Request { return filling(fmt.Sprintf("fill(%d)", podSize+32)) }

func inSession(id string, request sandpit.Request) sandpit.Request {
	request.Session = id
	return request
}

func python(code string) sandpit.Request { return sandpit.Request{Language: "python", Code: code} }

func endedForThePod(t *testing.T, result sandpit.Result, words ...string) {
	t.Helper()
	lacks := func(word string) bool { return !strings.Contains(result.Error, word) }
	if result.Status != sandpit.StatusInternalError || !result.Retry || slices.ContainsFunc(append(words, "its 512 MiB"), lacks) {
		t.Errorf("want a retry that names the pod's limit and %q, got %.600s", words, encode(result))
	}
}

// neighbour starts a run that holds some memory, and returns the function that has it finish.
func (p *pod) neighbour(s server, code string) (finish func()) {
	flag := p.Path("shared", "waiting")
	wait := s.begin(filling(code + fmt.Sprintf(`
open(%q, "w").close()
while os.path.exists(%[1]q): time.sleep(0.05)
print("finished")`, flag)))
	ended := make(chan sandpit.Result, 1)
	go func() { ended <- wait() }()
	eventually(p.t, "the neighbour waits", func() bool {
		if len(ended) > 0 {
			p.t.Fatalf("the neighbour ended early: %s", encode(<-ended))
		}
		_, err := os.Stat(flag)
		return err == nil
	})
	return func() {
		p.t.Helper()
		must(p.t, os.Remove(flag))
		printed(p.t, <-ended, "finished")
	}
}

func TestInAPodTheKernelKillsWhatIsNotGuarded(t *testing.T) {
	p := newPod(t, "")
	if err := p.command("python3", "-c", greedy().Code).Run(); err == nil || p.kernelKills() == 0 {
		t.Errorf("the program ended with %v, after %d kills", err, p.kernelKills())
	}
}

func TestInAPodAGreedyRunIsEndedAndItsNeighboursFinish(t *testing.T) {
	inPods(t, func(t *testing.T, p *pod) {
		s := p.serve()
		session := s.begin(inSession("new", python("kept = 42")))().Session
		// Its children share their pages with it, and so it is the smaller.
		finish := p.neighbour(s, "fill(100)\nfor _ in range(4):\n    if os.fork() == 0: time.sleep(300)")
		request := greedy()
		request.Code = "print('begun', flush=True)\n" + request.Code
		result := s.begin(request)()
		if endedForThePod(t, result, "at most 448 MiB", "1024 MiB", "--memory"); result.Stdout != "begun\n" {
			t.Errorf("its output was lost: %s", encode(result))
		}
		finish()
		s.prints(inSession(session, python("print(kept)")), "42")
	})
}

func TestInAPodRunsWithinTheirLimitsAreNotBlamed(t *testing.T) {
	inPods(t, func(t *testing.T, p *pod) {
		s := p.serve("--memory", "256MiB")
		finish := p.neighbour(s, "")
		var waits []func() sandpit.Result
		for range 4 {
			waits = append(waits, s.begin(filling(`fill(160); time.sleep(1); print("fitted")`)))
		}
		fitted := 0
		for _, wait := range waits {
			if result := wait(); result.Stdout == "fitted\n" && result.Status == sandpit.StatusOK {
				fitted++
			} else {
				endedForThePod(t, result, "try again")
			}
		}
		if t.Logf("%d of 4 fitted", fitted); fitted == 0 {
			t.Error("more were ended than had to be")
		}
		finish()
		if result := s.begin(greedy())(); result.Status != sandpit.StatusMemoryLimit || result.Retry {
			t.Errorf("past its own limit: %s", encode(result))
		}
	})
}

func TestInAPodFilesInMemoryCount(t *testing.T) {
	inPods(t, func(t *testing.T, p *pod) {
		p.keepFilesInMemory()
		s := p.serve("--disk", "1GiB")
		finish := p.neighbour(s, "fill(60)")
		for _, file := range []string{`"file"`, `os.memfd_create("file")`, `shm_open("/file", os.O_CREAT | os.O_RDWR)`} {
			code := fmt.Sprintf("from _posixshmem import shm_open\nfill(%d, open(%s, 'wb').write)", podSize, file)
			endedForThePod(t, s.begin(filling(code))())
		}
		finish()
	})
}

func TestInAPodFilesOnADiskDoNotCount(t *testing.T) {
	p := newPod(t, "landlock")
	if kind, err := p.command("sh", "-c", `stat -fc %T "${TMPDIR:-/tmp}"`).Output(); err != nil || string(kind) == "tmpfs\n" {
		t.Skip("the temporary folder is not on a disk")
	}
	// Under cgroup v1 the kernel may kill for pages that have yet to be written.
	p.serve("--disk", "1GiB").prints(filling(`
with open("file", "wb") as file:
    for _ in range(8):
        file.write(bytes(32 << 20))
        os.fsync(file.fileno())
fill(300)
os.remove("file")
print("fitted")`), "fitted")
}

func TestInAPodASessionIsToldWhyItLostItsState(t *testing.T) {
	inPods(t, func(t *testing.T, p *pod) {
		s := p.serve()
		first := s.begin(inSession("new", filling(`open("file", "w").write("stays"); fill(280); print("held")`)))()
		printed(t, first, "held")
		s.prints(filling(`fill(180); print("fitted")`), "fitted")
		next := s.begin(inSession(first.Session, python(`print(open("file").read())`)))()
		if printed(t, next, "stays"); !strings.Contains(strings.Join(next.Notes, " "), "ran short of its 512 MiB") {
			t.Errorf("got the notes %q", next.Notes)
		}
	})
}

func TestInAPodABuildIsGuardedToo(t *testing.T) {
	p := newPod(t, "landlock")
	if p.command("sh", "-c", "command -v gcc").Run() != nil {
		t.Skip("the pod has no gcc")
	}
	s := p.serve()
	// The assembler holds the repeated text twice, which is a little more than the pod has.
	source := fmt.Sprintf(`__asm__(".rept %d\n.if 0\n%s\n.endif\n.endr"); int main(void) {}`,
		(podSize+32)<<9, strings.Repeat("x", 1<<10))
	endedForThePod(t, s.begin(sandpit.Request{Language: "c", Code: source})(), "this step")
	s.prints(c("built"), "built")
}

func TestInAPodDoctorNamesTheLimit(t *testing.T) {
	p := newPod(t, "")
	for memory, isTooMuch := range map[string]bool{"256MiB": false, "1GiB": true} {
		output, err := p.command("sandpit", "doctor", "--languages", "bash", "--memory", memory).Output()
		text := strings.Join(strings.Fields(string(output)), " ")
		if err != nil || !strings.Contains(text, "has 512 MiB") || strings.Contains(text, "room for at most 448 MiB") != isTooMuch {
			t.Errorf("with --memory %s: %v: %s", memory, err, output)
		}
	}
}

func TestInAPodSmallProgramsRunAtOnceWhateverTheirLimit(t *testing.T) {
	p := newPod(t, "landlock")
	s := p.serve("--concurrency", "8")
	var waits []func() sandpit.Result
	for n := range 8 {
		waits = append(waits, s.begin(python(fmt.Sprintf(`import os, time
os.chdir(%q)
open("%d", "w").close()
while len(os.listdir()) < 8: time.sleep(0.05)
print("all met")`, p.Path("shared"), n))))
	}
	for _, wait := range waits {
		printed(t, wait(), "all met")
	}
}

func TestInAPodWarmSandboxesGoBeforeAnyRun(t *testing.T) {
	if *podImage != "" {
		t.Skip("this test looks at the server's own processes")
	}
	p := newPod(t, "landlock")
	s := p.serve()
	guests := func() (count int) {
		for _, pid := range livetest.Descendants(s.Process.Pid) {
			if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); strings.Contains(string(line), "--sandpit-guest") {
				count++
			}
		}
		return count
	}
	s.prints(bash("echo warm"), "warm")
	eventually(t, "a sandbox waits", func() bool { return guests() > 0 })
	// This leaves less than twice the reserve.
	finish := p.neighbour(s, "fill(380)")
	eventually(t, "only the run's sandbox is left", func() bool { return guests() == 1 })
	finish()
}
