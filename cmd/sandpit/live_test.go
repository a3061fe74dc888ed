//go:build unix

package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// process is a running command with pipes for stdin and stdout.
type process struct {
	*exec.Cmd
	t      *testing.T
	in     io.WriteCloser
	out    io.ReadCloser
	reader *bufio.Reader
}

func command(t *testing.T, program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.Stderr = userEnv(t), t.Output()
	return cmd
}

func start(t *testing.T, args ...string) *process {
	p := &process{Cmd: command(t, sandpittest.Binary(t), args...), t: t}
	p.in, _ = p.StdinPipe()
	p.out, _ = p.StdoutPipe()
	p.reader = bufio.NewReader(p.out)
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	return p
}

func (p *process) say(line string) {
	if _, err := io.WriteString(p.in, line+"\n"); err != nil {
		p.t.Fatal(err)
	}
}

func (p *process) expect(want string) {
	p.t.Helper()
	if line, err := p.reader.ReadString('\n'); !strings.Contains(line, want) {
		p.t.Fatalf("read %q (%v), want %q", line, err, want)
	}
}

func (p *process) expectExit(want int) {
	p.t.Helper()
	if err := p.Wait(); p.ProcessState.ExitCode() != want {
		p.t.Errorf("want exit code %d, got %v", want, err)
	}
}

func TestOutputAndInputAreLive(t *testing.T) {
	p := start(t, "run", "-l", "python", "-c", "print('name?')\nprint('hello', input())")
	p.expect("name?")
	p.say("Ada")
	p.expect("hello Ada")
	// stdin is still open, and must not hold up the end.
	p.expectExit(0)
}

func TestASignalEndsTheRunWithTheShellsCode(t *testing.T) {
	for signal, code := range map[os.Signal]int{os.Interrupt: 130, syscall.SIGTERM: 143} {
		p := start(t, "run", "--timeout", "10m", "-l", "bash", "-c", "trap '' INT TERM; echo ready; sleep 600")
		p.expect("ready")
		if err := p.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		p.expectExit(code)
	}
}

func TestAClosedPipeEndsTheRun(t *testing.T) {
	p := start(t, "run", "--timeout", "10m", "-l", "bash", "-c", "while :; do echo y; sleep 0.01; done")
	p.expect("y")
	p.out.Close()
	p.expectExit(141)
}

func TestTheServerEndsOnSIGTERMWithACallInFlight(t *testing.T) {
	p := start(t, "mcp", "--timeout", "10m")
	p.say(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`)
	p.say(`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"run_code","arguments":{"language":"bash","code":"sleep 600"}}}`)
	p.say(`{"jsonrpc":"2.0","id":3,"method":"ping"}`)
	p.expect(`"id":1`)
	p.expect(`"id":3`)
	if err := p.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	p.expectExit(0)
}

func TestFilesSavedOnWindowsRun(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("echo żółw\r\necho end\r\n")
	if err != nil {
		t.Fatal(err)
	}
	for _, source := range []string{utf16, "\ufeffecho żółw\r\necho end\r\n"} {
		path := filepath.Join(t.TempDir(), "Script.SH")
		if err := os.WriteFile(path, []byte(source), 0o644); err != nil {
			t.Fatal(err)
		}
		if out, err := command(t, sandpittest.Binary(t), "run", path).Output(); string(out) != "żółw\nend\n" {
			t.Errorf("got %q, %v", out, err)
		}
	}
}
