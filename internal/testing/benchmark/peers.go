//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	directName     = "direct start"
	bubblewrapName = "bubblewrap"
	goJudgeName    = "go-judge"
	dockerName     = "`docker run`, Onyx's flags"
)

// peers starts those that were named and can run l, whose interpreter is at path.
func (t *scenarioRun) peers(l oneLiner, path string) (sides []side, err error) {
	for _, peer := range []struct {
		wanted bool
		start  func(oneLiner, string) (side, error)
	}{
		{t.bubblewrap != "", t.inBubblewrap},
		{t.goJudge != "", t.inGoJudge},
		{t.codeRunner != "", t.inCodeRunner},
		{t.scriptRunner != "" && l == python, t.inScriptRunner},
	} {
		if peer.wanted {
			s, err := peer.start(l, path)
			if err != nil {
				return nil, fmt.Errorf("start a peer: %w", err)
			}
			sides = append(sides, s)
		}
	}
	return sides, nil
}

// inBubblewrap takes the same namespaces as Sandpit, with no limits, Landlock or seccomp.
func (t *scenarioRun) inBubblewrap(l oneLiner, path string) (side, error) {
	argv := []string{t.bubblewrap,
		"--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup",
		"--die-with-parent", "--ro-bind", "/usr", "/usr",
		"--symlink", "usr/bin", "/bin", "--symlink", "usr/lib", "/lib", "--symlink", "usr/lib64", "/lib64",
		"--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/workspace", "--chdir", "/workspace"}
	if prefix := filepath.Dir(filepath.Dir(path)); prefix != "/" && !strings.HasPrefix(path, "/usr/") {
		argv = append(argv, "--ro-bind", prefix, prefix)
	}
	return t.direct(bubblewrapName, l.program, nil, append(argv, path, l.flag)...), nil
}

func (t *scenarioRun) inCodeRunner(l oneLiner, _ string) (side, error) {
	// It knows Python only as "python", which Debian does not have.
	if err := os.Symlink(t.python, filepath.Join(t.dir, "python")); err != nil {
		return side{}, err
	}
	env := []string{"PATH=" + t.dir + ":" + os.Getenv("PATH"), "TMPDIR=" + t.dir}
	c, err := t.stdio(t.command(env, t.codeRunner, "--transport", "stdio"))
	return timed("Code Runner, no sandbox", l.program, func(code string) (string, error) {
		r, err := c.call("run-code", object{"languageId": l.codeRunnerID, "code": code})
		if err != nil {
			return "", err
		}
		return r.text(), nil
	}), err
}

func (t *scenarioRun) inScriptRunner(l oneLiner, path string) (side, error) {
	// It names a package index of its own to uv, which must not be asked.
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.dir, "TMPDIR=" + t.dir, "UV_OFFLINE=1", "UV_PYTHON=" + path}
	c, err := t.stdio(t.command(env, t.scriptRunner))
	return timed("run_code_rmcp, no sandbox", l.program, func(code string) (string, error) {
		r, err := c.call("run_python", object{"code": code})
		if err != nil {
			return "", err
		}
		var answer struct{ Logs []string }
		if json.Unmarshal([]byte(r.text()), &answer) != nil || len(answer.Logs) == 0 {
			return "", fmt.Errorf("run_code_rmcp answered %.1000s", r.text())
		}
		// A debug line of its own comes first.
		return strings.TrimSpace(answer.Logs[len(answer.Logs)-1]) + "\n", nil
	}), err
}

// dockerEnv points a client at the named container engine and at no other.
func (t *scenarioRun) dockerEnv() []string {
	return []string{"DOCKER_HOST=" + t.dockerHost, "DOCKER_CONFIG=" + t.dir}
}

// inDocker starts a container for each program, with the flags that Onyx gives.
func (t *scenarioRun) inDocker() side {
	flags := strings.Fields(`docker run --rm --interactive --pull=never --network=none --read-only
		--tmpfs=/workspace --workdir=/workspace
		--user=1000:1000 --cap-drop=ALL --security-opt=no-new-privileges
		--cpus=0.5 --memory=256m --memory-swap=256m --pids-limit=64`)
	return t.direct(dockerName, python.program, t.dockerEnv(), slices.Concat(flags, []string{t.image, "python3", python.flag})...)
}
