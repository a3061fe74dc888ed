//go:build slow

package faults

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/testing/livetest"
)

// piped is a command that answers lines with lines.
type piped struct {
	*exec.Cmd
	t   *testing.T
	in  io.Writer
	out *bufio.Reader
}

func (s *fixture) pipe(args ...string) piped {
	cmd := s.command("bash", args...)
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	must(s.t, cmd.Start())
	s.t.Cleanup(func() {
		in.Close()
		out.Close()
		_ = cmd.Wait() // a batch with refused lines exits 1
	})
	return piped{cmd, s.t, in, bufio.NewReader(out)}
}

func (s *fixture) stdio() piped {
	p := s.pipe("mcp")
	p.ask(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`)
	return p
}

func (p piped) ask(line string) string {
	_, err := io.WriteString(p.in, line+"\n")
	must(p.t, err)
	reply, err := p.out.ReadString('\n')
	must(p.t, err)
	return reply
}

// A NUL takes six bytes in JSON, and 0xFF three.
var flood = bash(`head -c 17M /dev/zero; head -c 17M /dev/zero | tr '\0' '\377' >&2`)

func TestFloodsAndClientsThatStopReadingOverHTTP(t *testing.T) {
	live := newFixture(t).serve("bash")
	post := func(path string, request any) *http.Response {
		reply, err := live.Client.Post(live.URL+path, "application/json", strings.NewReader(encode(request)))
		must(t, err)
		t.Cleanup(func() { reply.Body.Close() })
		return reply
	}
	// More than the server runs at once, so a stalled reply that kept its slot would show.
	var stalled *http.Response
	for range 9 {
		stalled = post("/v1/run", flood)
	}
	live.prints(bash("echo 1"), "1")
	size, err := io.Copy(io.Discard, stalled.Body)
	if err != nil || size < 8*engine.MaxOutputBytes {
		t.Errorf("a reply had %d bytes: %v", size, err)
	}
	post("/v1/test", sandpit.TestRequest{Request: flood, Cases: make([]sandpit.Case, 4)})
	staysUnder(t, live.Process.Pid, 100)
}

func TestFloodsAndAClientThatStopsReadingOverStdio(t *testing.T) {
	const calls = 60
	p := newFixture(t).stdio()
	for i := range calls {
		request := bash(`head -c 2M /dev/zero | tr '\0' x`)
		if request.MaxOutput = 1 << 30; i%15 == 0 {
			request.Code = flood.Code
		}
		fmt.Fprintln(p.in, strings.Replace(livetest.ToolCall("run_code", encode(request)), `"id":2`, fmt.Sprint(`"id":`, 100+i), 1))
	}
	eventually(t, "the server has done all that it will", func() bool {
		before := cpuTime(t, p.Process.Pid)
		time.Sleep(time.Second)
		return cpuTime(t, p.Process.Pid) == before && !livetest.Busy(p.Process.Pid)
	})
	answered := map[int]bool{}
	for len(answered) < calls {
		line, err := p.out.ReadBytes('\n')
		var reply struct {
			ID     int
			Result struct{ StructuredContent sandpit.Result }
		}
		if must(t, err); json.Unmarshal(line, &reply) != nil || !reply.Result.StructuredContent.Truncated || answered[reply.ID] {
			t.Fatalf("got %.300s", line)
		}
		answered[reply.ID] = true
	}
	staysUnder(t, p.Process.Pid, 100)
}

// cpuTime is what a process has spent in its own code, which the machine's load does not change.
func cpuTime(t *testing.T, pid int) time.Duration {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	must(t, err)
	ticks, err := time.ParseDuration(strings.Fields(string(stat))[13] + "0ms")
	must(t, err)
	return ticks
}

// scanTime is the processor time that this machine takes to read through a JSON text once, keeping nothing.
func scanTime(t *testing.T, text string) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	data := []byte(text)
	var before, after unix.Timespec
	must(t, unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &before))
	valid := json.Valid(data)
	must(t, unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &after))
	if !valid {
		t.Fatal("the text is not JSON")
	}
	return time.Duration(after.Nano() - before.Nano())
}

func TestInputPastALimitIsRefusedQuicklyInLittleMemory(t *testing.T) {
	const start, room = `{"language":"bash","code":"true",`, engine.MaxRequestBytes - 1000
	list := func(item string, count int) string { return "[" + strings.Repeat(item+",", count-1) + item + "]" }
	var keys strings.Builder
	for i := 0; keys.Len() < room; i++ {
		fmt.Fprintf(&keys, `"%x":0,`, i)
	}
	inputs := []struct {
		name, arguments, phrase string
		tests                   bool
	}{
		{name: "code", arguments: `{"language":"bash","code":"` + strings.Repeat("#", engine.MaxCodeBytes+1) + `"}`, phrase: "4 MiB"},
		{name: "code that fills a request", arguments: `{"language":"bash","code":"` + strings.Repeat("#", room) + `"}`, phrase: "4 MiB"},
		{name: "request", arguments: start + `"stdin":"` + strings.Repeat("#", 33<<20) + `"}`, phrase: "32 MiB"},
		{name: "files", arguments: start + `"files":` + list(`{"path":"a","content":""}`, 1001) + `}`, phrase: "1000 files"},
		{name: "cases", arguments: start + `"cases":` + list(`{}`, 1001) + `}`, phrase: "1000 cases", tests: true},
		{name: "millions of cases", arguments: start + `"cases":` + list(`{}`, room/3) + `}`, phrase: "1000 cases", tests: true},
		{name: "millions of cases in a string", arguments: start + `"cases":"` + list(`{}`, room/3) + `"}`, phrase: "cases", tests: true},
		{name: "millions of args", arguments: start + `"args":` + list(`""`, room/3) + `}`, phrase: "values"},
		{name: "millions of fields", arguments: start + keys.String() + `"stdin":""}`, phrase: "values"},
		{name: "nested arrays", arguments: start + `"params":{"a":` + strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000) + `}}`, phrase: "deep|depth"},
		{name: "nested objects", arguments: start + `"params":` + strings.Repeat(`{"a":`, 100_000) + "0" + strings.Repeat("}", 100_001), phrase: "deep|depth"},
	}
	tool, route := map[bool]string{false: "run_code", true: "run_tests"}, map[bool]string{false: "/v1/run", true: "/v1/test"}
	type ask func(arguments string, tests bool) (reply string)
	post := func(live server, path, body string) string {
		reply, err := live.Do(live.t.Context(), http.MethodPost, path, []byte(body))
		must(live.t, err)
		return string(reply)
	}
	for name, open := range map[string]func(*fixture) (*exec.Cmd, ask){
		"stdio": func(s *fixture) (*exec.Cmd, ask) {
			p := s.stdio()
			return p.Cmd, func(arguments string, tests bool) string { return p.ask(livetest.ToolCall(tool[tests], arguments)) }
		},
		"batch": func(s *fixture) (*exec.Cmd, ask) {
			p := s.pipe("batch", "-")
			return p.Cmd, func(arguments string, _ bool) string { return p.ask(arguments) }
		},
		"JSON API": func(s *fixture) (*exec.Cmd, ask) {
			live := s.serve("bash")
			return live.Cmd, func(arguments string, tests bool) string { return post(live, route[tests], arguments) }
		},
		"MCP over HTTP": func(s *fixture) (*exec.Cmd, ask) {
			live := s.serve("bash")
			return live.Cmd, func(arguments string, tests bool) string {
				return post(live, "/mcp", livetest.ToolCall(tool[tests], arguments))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			cmd, ask := open(newFixture(t))
			scan := scanTime(t, list(`{}`, room/3))
			for _, input := range inputs {
				before := cpuTime(t, cmd.Process.Pid)
				reply := ask(input.arguments, input.tests)
				spent := cpuTime(t, cmd.Process.Pid) - before
				_, peak := livetest.Resident(cmd.Process.Pid)
				scans := float64(spent) / float64(scan)
				t.Logf("%s: %v or %.1f scans, %d MiB so far", input.name, spent, scans, peak>>20)
				// A slow machine slows both sides of the ratio. Decoding such input in full takes far more scans.
				if !regexp.MustCompile(input.phrase).MatchString(reply) || scans > 15 {
					t.Errorf("%s: want a quick refusal with %q, got %.300s", input.name, input.phrase, reply)
				}
			}
			if reply := ask(`{"language":"bash","code":"echo $((6*7))"}`, false); !strings.Contains(reply, `42\n`) {
				t.Errorf("the next call got %.300s", reply)
			}
			staysUnder(t, cmd.Process.Pid, 512)
		})
	}
}
