//go:build linux

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// callTimeout bounds any one call, a first install included.
const callTimeout = 10 * time.Minute

// command returns a command that has env and no other variable.
func (t *scenarioRun) command(env []string, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.ctx, name, args...)
	cmd.Dir, cmd.Env = t.dir, append([]string{}, env...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	if t.userHome != "" {
		cmd.SysProcAttr = asNobody()
	}
	return cmd
}

// output runs commands in turn and returns what they printed.
func output(cmds ...*exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	for _, cmd := range cmds {
		cmd.Stdout, cmd.Stderr = &stdout, &stderr
		if err := cmd.Run(); err != nil {
			return "", fmt.Errorf("%s: %w: %s", cmd.Path, err, stderr.Bytes())
		}
	}
	return stdout.String(), nil
}

// save writes a program for the direct side.
func (t *scenarioRun) save(name, content string) error {
	return os.WriteFile(filepath.Join(t.dir, name), []byte(content), 0o644)
}

// server is a process that lasts until its scenario ends.
type server struct {
	pid    int
	stdin  io.WriteCloser
	pipe   *os.File
	stdout *bufio.Reader
	// log is the file that has its standard error.
	log string
}

func (t *scenarioRun) start(cmd *exec.Cmd) (*server, error) {
	log, err := os.CreateTemp(t.dir, "log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	s := &server{log: log.Name()}
	if s.stdin, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	read, write, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer write.Close()
	cmd.Stdout, cmd.Stderr = write, log
	if err := cmd.Start(); err != nil {
		read.Close()
		return nil, err
	}
	s.pid, s.pipe, s.stdout = cmd.Process.Pid, read, bufio.NewReader(read)
	t.cleanups = append(t.cleanups, func() {
		s.stdin.Close()
		_ = cmd.Cancel()
		kill := time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() })
		defer kill.Stop()
		_ = cmd.Wait() // It was told to end, so its exit code says nothing.
		read.Close()
	})
	return s, nil
}

func (s *server) readLine() ([]byte, error) {
	if err := s.pipe.SetReadDeadline(time.Now().Add(callTimeout)); err != nil {
		return nil, err
	}
	line, err := s.stdout.ReadBytes('\n')
	if err != nil {
		return nil, s.explain(err)
	}
	return line, nil
}

func (s *server) logged() string {
	data, _ := os.ReadFile(s.log)
	return strings.TrimSpace(string(data))
}

func (s *server) explain(err error) error {
	log := s.logged()
	return fmt.Errorf("%w; the server's log ends: %s", err, log[max(0, len(log)-1000):])
}

// await retries ready until the server has started.
func (t *scenarioRun) await(s *server, ready func() error) error {
	deadline := time.Now().Add(time.Minute)
	for {
		err := ready()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) || t.sleep(20*time.Millisecond) != nil {
			return s.explain(err)
		}
	}
}

func (t *scenarioRun) sleep(d time.Duration) error {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-t.ctx.Done():
		}
	}
	return t.ctx.Err()
}
