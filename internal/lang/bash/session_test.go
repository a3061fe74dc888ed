// Package bash_test runs Bash sessions in the real sandbox, through the Runner.
package bash_test

import (
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

type cell struct {
	code, stdin, stdout, stderrHas string
	args                           []string
	timeoutMS                      int64
	exitCode                       int
}

func runCells(t *testing.T, cells []cell) {
	t.Helper()
	runner, session := sandpittest.Runner(t, sandpit.Policy{}), "new"
	for _, c := range cells {
		got, err := runner.Run(t.Context(), sandpit.Request{
			Language: "bash", Session: session, Code: c.code, Stdin: c.stdin, Args: c.args, TimeoutMS: c.timeoutMS,
		})
		if err != nil {
			t.Fatal(err)
		}
		stderrFits := strings.Contains(got.Stderr, c.stderrHas) && (c.stderrHas != "" || got.Stderr == "")
		if got.ExitCode != c.exitCode || got.Stdout != c.stdout || !stderrFits {
			t.Fatalf("%s\nexit %d, want %d (%s)\nstdout %q, want %q\nstderr %q, want %q",
				c.code, got.ExitCode, c.exitCode, got.Error, got.Stdout, c.stdout, got.Stderr, c.stderrHas)
		}
		session = got.Session
	}
	if err := runner.CloseSession(t.Context(), session); err != nil {
		t.Error(err)
	}
}

func TestStateOutlivesEveryWayToEndACall(t *testing.T) {
	cells := []cell{{code: `mkdir 'a b'; cd 'a b'; n=0; export E=$'x\ny'; declare -A m=([k]='v "w"'); unset LANG
shopt -s extglob
show() { case $n in +([0-9])) echo "$n ${PWD##*/} ${m[k]} ${LANG-none}"; printenv E;; esac; }`}}
	for i, end := range []cell{
		{code: "true"},
		{code: "false", exitCode: 1},
		{code: "f() { exit 3; }; f; echo no", exitCode: 3},
		{code: "set -e; false; echo no", exitCode: 1},
		{code: "set -euo pipefail; echo $missing; echo no", exitCode: 1, stderrHas: "line 2: missing: unbound variable"},
		{code: "if then", exitCode: 2, stderrHas: "syntax error"},
		{code: "trap 'echo bye $?' EXIT; exit 5", exitCode: 5, stdout: "bye 5\n"},
		{code: "trap 'echo bye' EXIT", stdout: "bye\n"},
		{code: "sleep 600; echo no", timeoutMS: 500, exitCode: 124},
	} {
		end.code = "n=$((n + 1))\n" + end.code
		cells = append(cells, end, cell{code: "false; : $missing; show", stdout: string(rune('1'+i)) + " a b v \"w\" none\nx\ny\n"})
	}
	runCells(t, append(cells, cell{code: "exec echo replaced", stdout: "replaced\n"}, cell{code: "echo $n", stdout: "9\n"}))
}

func TestEachCallHasItsOwnInputAndArguments(t *testing.T) {
	runCells(t, []cell{
		{code: `read -r line; printf '[%s]' "$line" "$@"`, stdin: "one\ntwo\n", args: []string{"é *", "", "a\nb"}, stdout: "[one][é *][][a\nb]"},
		{code: "readonly head size list item; set -a; exit"},
		{code: `bash -c 'trap "echo child" EXIT'`, stdout: "child\n"},
		{code: `cat; echo $#; [[ ${BASH_SOURCE[0]} == "$0" ]]`, stdout: "0\n"},
		{code: `bash -c 'for n in {2..70}; do if [ -e /dev/fd/$n ]; then echo $n; fi; done'`, stdout: "2\n"},
	})
}

func TestABackgroundJobLivesOn(t *testing.T) {
	runCells(t, []cell{
		{code: "sleep 600 &"},
		{code: "kill %1; wait $! 2>/dev/null; echo $?", stdout: "143\n"},
		{code: `mkfifo ask answer; { read -r word <ask; echo "got $word" >answer; } & exit`},
		{code: "sleep 600", timeoutMS: 500, exitCode: 124},
		{code: "echo ping >ask; cat answer", stdout: "got ping\n"},
	})
}
