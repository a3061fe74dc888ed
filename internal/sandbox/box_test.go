package sandbox_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/testing/sandboxtest"
)

func start(t *testing.T, spec sandbox.Spec) *sandbox.Box {
	t.Helper()
	return sandboxtest.Start(t, sandboxtest.Backend(t), spec)
}

func bash(script string, args ...string) sandbox.Command {
	return sandbox.Command{Args: append([]string{"bash", "-c", script, "bash"}, args...)}
}

// run returns how a command ended and all that it printed.
func run(t *testing.T, box *sandbox.Box, cmd sandbox.Command) (sandbox.Exit, string) {
	t.Helper()
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	exit, err := box.Run(t.Context(), cmd)
	if err != nil {
		t.Fatal(err)
	}
	return exit, output.String()
}

func TestStreamsAndExitCode(t *testing.T) {
	box := start(t, sandbox.Spec{})
	input := strings.Repeat("0123456789abcdef", 200_000)
	var stdout, stderr bytes.Buffer
	cmd := bash(`cat; echo "$1 $NAME" >&2; exit 3`, "a b")
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"NAME=first", "NAME=last"}, &stdout, &stderr
	p, err := box.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := io.WriteString(p.Stdin, input); err != nil {
		t.Fatal(err)
	}
	p.Stdin.Close()
	exit, err := p.Wait(t.Context())
	if err != nil || exit.Code != 3 || stdout.String() != input || stderr.String() != "a b last\n" {
		t.Errorf("got code %d, %d bytes, stderr %q, error %v", exit.Code, stdout.Len(), &stderr, err)
	}
}

func TestUnreadInputDoesNotBlockTheHost(t *testing.T) {
	p, err := start(t, sandbox.Spec{}).Start(bash("sleep 0.1"))
	if err != nil {
		t.Fatal(err)
	}
	_, _ = p.Stdin.Write(make([]byte, 8<<20))
	if exit, err := p.Wait(t.Context()); err != nil || exit.Code != 0 {
		t.Errorf("got %+v, %v", exit, err)
	}
}

func TestMissingProgramIsAStartError(t *testing.T) {
	box := start(t, sandbox.Spec{})
	for _, name := range []string{"no-such-program", "/no/such/program"} {
		_, err := box.Run(t.Context(), sandbox.Command{Args: []string{name}})
		if _, ok := errors.AsType[*sandbox.StartError](err); !ok || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestChangedFilesAreListedAndFetched(t *testing.T) {
	box := start(t, sandbox.Spec{})
	large := bytes.Repeat([]byte("x"), 1<<20+1)
	err := box.Put(box.Dirs.Workspace, []sandbox.File{{Path: "same", Data: large}, {Path: "edited", Data: []byte("1")}, {Path: "a/empty"}})
	if err != nil {
		t.Fatal(err)
	}
	exit, output := run(t, box, bash(`printf 2 >edited; printf new >"a/relevé 1"; ln -s /etc/passwd link; ln -s a dir; mkfifo fifo`))
	if diff := cmp.Diff([]sandbox.FileInfo{{Path: "a/relevé 1", Size: 3}, {Path: "edited", Size: 1}}, exit.Files); diff != "" {
		t.Error(diff, output)
	}
	fetch := func(name string, limit int64) ([]byte, error) {
		var data bytes.Buffer
		err := box.Fetch(t.Context(), box.Dirs.Workspace, name, limit, &data)
		return data.Bytes(), err
	}
	if data, err := fetch("same", 2<<20); err != nil || !bytes.Equal(data, large) {
		t.Errorf("got %d bytes, %v", len(data), err)
	}
	if _, err := fetch("same", 10); !errors.Is(err, safefs.ErrTooLarge) {
		t.Errorf("past the limit: %v", err)
	}
	if _, err := fetch("absent", 10); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("absent: %v", err)
	}
	for _, name := range []string{"link", "dir/empty", "fifo", "../x"} {
		if _, err := fetch(name, 1<<20); err == nil {
			t.Errorf("%s was fetched", name)
		}
	}
	files, err := box.FetchAll(t.Context(), box.Dirs.Workspace+"/a", 10)
	if diff := cmp.Diff([]sandbox.File{{Path: "empty", Data: []byte{}}, {Path: "relevé 1", Data: []byte("new")}}, files); err != nil || diff != "" {
		t.Error(diff, err)
	}
}

func TestChannelAndEarlyFinish(t *testing.T) {
	cmd := bash(`read -r line <&3; echo "got $line" >&4; printf '\007' >&5; sleep 600`)
	cmd.Channel = true
	p, err := start(t, sandbox.Spec{}).Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	_, _ = io.WriteString(p.Channel, "ping\n")
	exit, err := p.Wait(t.Context())
	if said, _ := io.ReadAll(p.Channel); err != nil || exit.Code != 7 || string(said) != "got ping\n" {
		t.Errorf("got code %d, %q, %v", exit.Code, said, err)
	}
}

func TestFloodedChannelDoesNotHoldBackTheEnd(t *testing.T) {
	cmd := bash(`timeout 0.3 yes >&4`)
	cmd.Channel = true
	if exit, _ := run(t, start(t, sandbox.Spec{}), cmd); exit.Code != 124 {
		t.Errorf("got code %d", exit.Code)
	}
}

func TestLingeringProcessIsSyncedAndInterrupted(t *testing.T) {
	box := start(t, sandbox.Spec{})
	var output bytes.Buffer
	cmd := bash(`trap 'exit 9' INT; echo one; : >made; echo done >&4; while :; do sleep 0.05; done`)
	cmd.Channel, cmd.Linger, cmd.Stdout = true, true, &output
	p, err := box.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	_, _ = bufio.NewReader(p.Channel).ReadString('\n')
	if synced, err := box.Sync(t.Context()); err != nil || output.String() != "one\n" || len(synced.Files) != 1 {
		t.Errorf("got %q, %+v, %v", &output, synced, err)
	}
	p.Interrupt()
	if exit, err := p.Wait(t.Context()); err != nil || exit.Code != 9 || len(exit.Files) != 0 {
		t.Errorf("got %+v, %v", exit, err)
	}
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) { f(p); return len(p), nil }

func TestCancellingKillsAndTheBoxGoesOn(t *testing.T) {
	box := start(t, sandbox.Spec{})
	ctx, cancel := context.WithCancel(t.Context())
	cmd := bash(`echo started; sleep 600`)
	cmd.Stdout = writerFunc(func([]byte) { cancel() })
	if exit, err := box.Run(ctx, cmd); !errors.Is(err, context.Canceled) || exit.Signal != 9 {
		t.Errorf("got %+v, %v", exit, err)
	}
	if _, output := run(t, box, bash("echo next")); output != "next\n" {
		t.Errorf("got %q", output)
	}
}
