package judge0_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

type verdictCase struct{ submission, want object }

// judge waits for each case in a test of its own.
func (s server) judge(t *testing.T, cases map[string]verdictCase) {
	t.Helper()
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			reply := s.Do(t, "POST", "/submissions?wait=true&fields=*", tc.submission, first)
			if strings.Contains(reply.Body, "is not available") {
				sandpittest.Missing(t, reply.Body)
			}
			if reply.Status != 201 {
				t.Fatalf("got %d %s", reply.Status, reply.Body)
			}
			check(t, decode[object](t, reply), tc.want)
		})
	}
}

func prints(text string) object { return object{"status_id": 3, "stdout": text} }

func TestStatuses(t *testing.T) {
	t.Parallel()
	const faults = `#include <signal.h>
#include <stdlib.h>
int main(int count, char **words) { int n = atoi(words[1]); return n > 128 ? n : raise(n); }`
	fault := func(number string) object { return program(c, faults, object{"command_line_arguments": number}) }
	perProcess := object{"enable_per_process_and_thread_time_limit": true, "enable_per_process_and_thread_memory_limit": true}
	start(t, sandpit.Policy{}).judge(t, map[string]verdictCase{
		"accepted": {program(python, "print(input())", object{"stdin": "é"}), object{
			"status": object{"id": 3, "description": "Accepted"}, "stdout": "é\n", "stderr": nil, "compile_output": nil,
			"message": nil, "exit_code": 0, "exit_signal": nil, "expected_output": nil, "time": containing("0."),
			"cpu_time_limit": "5.0", "wall_time_limit": "10.0", "memory_limit": 128000, "finished_at": containing("Z"),
		}},
		"exit code": {program(bash, "echo out; echo err >&2; exit 3", object{"expected_output": "out"}), object{
			"status_id": 11, "exit_code": 3, "message": "Exited with error status 3", "stdout": "out\n", "stderr": "err\n",
		}},
		"SIGSEGV":                 {fault("11"), object{"status_id": 7, "exit_signal": 11, "message": "Caught fatal signal 11"}},
		"SIGFPE":                  {fault("8"), object{"status_id": 9, "exit_signal": 8, "exit_code": 0}},
		"SIGABRT":                 {fault("6"), object{"status_id": 10}},
		"SIGTERM":                 {fault("15"), object{"status_id": 12}},
		"a code like a signal's":  {fault("139"), object{"status_id": 11, "exit_code": 139, "exit_signal": nil}},
		"an interpreter's signal": {program(python, "import os; os.abort()"), object{"status_id": 10}},
		"CPU time": {program(bash, "while :; do :; done", object{"cpu_time_limit": 0.1}),
			object{"status_id": 5, "message": "Time limit exceeded"}},
		"limits for each process": {program(bash, "echo 1", perProcess), prints("1\n")},
		"CPU time for each process": {program(bash, "while :; do :; done", perProcess, object{"cpu_time_limit": 0.1}),
			object{"status_id": 5, "message": containing("for all processes together")}},
		"wall time": {program(bash, "sleep 60", object{"wall_time_limit": "1"}),
			object{"status_id": 5, "message": "Time limit exceeded (wall clock)"}},
		"memory": {program(python, "x = b'1' * (100 << 20); import time; time.sleep(5)", object{"memory_limit": 50000.0}),
			object{"status_id": 11, "exit_code": 137}},
		"stack": {program(bash, "ulimit -s", object{"stack_limit": 4096}), prints("4096\n")},
		"too much output": {program(bash, "yes", object{"max_file_size": 1}),
			object{"status_id": 8, "stdout": strings.Repeat("y\n", 512)}},
		"compilation error": {program(c, "int main() { oops }"), object{
			"status_id": 6, "compile_output": containing("oops"), "stderr": nil, "time": nil, "memory": nil, "exit_code": nil,
		}},
		"warnings": {program(c, "int main() { int idle; }", object{"compiler_options": "-Wall"}),
			object{"status_id": 3, "compile_output": containing("idle"), "stderr": nil, "stdout": nil}},
		"Python's syntax": {program(python, "print("),
			object{"status_id": 11, "exit_code": 1, "stderr": containing("SyntaxError"), "compile_output": nil}},
		"JavaScript's syntax": {program(javascript, "let let = ("), object{"status_id": 11, "stderr": containing("main.js")}},
		"TypeScript's syntax": {program(typescript, "let x: = ("), object{"status_id": 6, "compile_output": containing("main.ts")}},
		"several runs":        {program(bash, "echo 1", object{"number_of_runs": 3}), prints("1\n")},
	})
}

func TestExpectedOutput(t *testing.T) {
	t.Parallel()
	cases := map[string]verdictCase{}
	for pair, status := range map[[2]string]int{
		{"a\nb", "a \t\r\nb\n\n \n"}: 3, {"a\x00\n", "a"}: 3, {"\n", ""}: 3, {"", ""}: 3,
		{" a", "a"}: 4, {"a\n\nb", "a\nb"}: 4, {"a  b", "a b"}: 4, {"a", "a\nb"}: 4, {"a", ""}: 4, {"", "a"}: 4,
	} {
		submission := program(bash, "cat", object{"stdin": pair[0], "expected_output": pair[1]})
		cases[fmt.Sprintf("%q", pair)] = verdictCase{submission, object{"status_id": status}}
	}
	start(t, sandpit.Policy{}).judge(t, cases)
}

func TestProgramsGetNoneOfSandpitsConveniences(t *testing.T) {
	t.Parallel()
	silent := object{"status_id": 3, "stdout": nil}
	missing := func(words string) object { return object{"status_id": 11, "stderr": containing(words)} }
	start(t, sandpit.Policy{}).judge(t, map[string]verdictCase{
		"handler":          {program(python, "def handler(params): print('called')"), silent},
		"main":             {program(javascript, "function main() { console.log(1) }\nfunction handler() { console.log(2) }"), silent},
		"final expression": {program(python, "6 * 7"), silent},
		"fence":            {program(python, "```python\nprint(1)\n```"), missing("SyntaxError")},
		"redrawn line":     {program(bash, `printf '1\r2\r3\n'`), prints("1\r2\r3\n")},
		"PyPI":             {program(python, "import six"), missing("ModuleNotFoundError")},
		"requirements.txt": {program(python, "import six", zipped("requirements.txt", "six")), missing("ModuleNotFoundError")},
		"npm":              {program(javascript, "require('left-pad')"), missing("Cannot find module")},
		"package gateway":  {program(bash, "# pip install six\nenv | grep -c '=http://'"), object{"stdout": "0\n"}},
	})
}

func TestProgramsRunAsOnJudge0sToolchains(t *testing.T) {
	t.Parallel()
	const standard = `extern "C" int printf(const char *, ...); int main() { printf("%ld", __cplusplus); }`
	const optimised = "int main() {\n#ifdef __OPTIMIZE__\nreturn 1;\n#endif\n}"
	const twoMains = `class Draft { public static void main(String[] a) { System.out.print("draft"); } }
		class Main { public static void main(String[] a) { assert false; System.out.print("main"); } }`
	start(t, sandpit.Policy{}).judge(t, map[string]verdictCase{
		"C++ of CE":                   {program(cpp, standard), prints("201402")},
		"C++ of the hosted service":   {program(105, standard), prints("201703")},
		"no optimiser":                {program(c, optimised), object{"exit_code": 0}},
		"the site's options win":      {program(c, optimised, object{"compiler_options": "-O2"}), object{"exit_code": 1}},
		"Java's Main, with no assert": {program(java, twoMains), prints("main")},
		"Deno's global":               {program(javascript, "console.log(typeof Deno)"), prints("undefined\n")},
		"Deno's global in TypeScript": {program(typescript, "const t: string = typeof Deno; console.log(t)"), prints("undefined\n")},
		"Deno's imports":              {program(javascript, "import('npm:none').catch(() => console.log(typeof Deno))"), prints("undefined\n")},
	})
}

func TestOptionsAndFiles(t *testing.T) {
	t.Parallel()
	merged := object{"redirect_stderr_to_stdout": true}
	inTurn := object{"stdout": strings.Repeat("o\ne\n", 200), "stderr": nil}
	project := zipped(
		"src/a.c", "#include <stdio.h>\nint main() { printf(\"%c\", getchar()); }",
		"compile", "echo building >&2; cc -o a src/a.c", "run.sh", "./a")
	start(t, sandpit.Policy{}).judge(t, map[string]verdictCase{
		"arguments": {program(bash, `printf '[%s]' "$@"`, object{"command_line_arguments": `a 'b c' "d\n" e\ f * $(id); x|y`}),
			prints(`[a][b c][d\n][e f][*][(id)][xy]`)},
		"compiler options": {
			program(cpp, "extern \"C\" int puts(const char *); int main() { puts(WORD); }",
				object{"compiler_options": `-std=c++11 '-DWORD="a b"'`}), prints("a b\n")},
		"merged Bash":   {program(bash, "for i in {1..200}; do echo o; echo e >&2; done", merged), inTurn},
		"merged Python": {program(python, "import sys\nfor i in range(200): print('o'); print('e', file=sys.stderr)", merged), inTurn},
		"merged Node":   {program(javascript, "for (let i = 0; i < 200; i++) console.log('o'), console.error('e')", merged), inTurn},
		"files": {program(python, "import lib; print(lib.x, open('d/in.txt').read())",
			zipped("d/", "", "d/in.txt", "first", "d/in.txt", "second", "lib.py", "x = 1")), prints("1 first\n")},
		"an included source": {program(c, "#include \"more.c\"\nint main() { return four(); }",
			zipped("more.c", "int four() { return 4; }")), object{"exit_code": 4}},
		"multi-file": {program(multiFile, "", project, object{"stdin": "x", "memory_limit": 8000}),
			object{"status_id": 3, "stdout": "x", "compile_output": "building\n"}},
		"multi-file with no compile script": {program(multiFile, "", zipped("run", "echo ran")), prints("ran\n")},
		"multi-file that fails to compile": {program(multiFile, "", zipped("compile.sh", "echo no; exit 124", "run", "echo ran")),
			object{"status_id": 6, "compile_output": "no\n", "stdout": nil}},
		"plain text": {program(plainText, "as it\r\nis"), prints("as it\r\nis")},
		"executable": {program(executable, "#!/bin/sh\necho $1", object{"command_line_arguments": "word"}), prints("word\n")},
		"Java": {program(java, "public class Main { public static void main(String[] a) { System.out.print(Lib.X); } }",
			zipped("Lib.java", "class Lib { static int X = 7; }", "Main.java", "not this")), prints("7")},
		"Go": {program(golang, "package main\nimport \"fmt\"\nfunc main() { fmt.Print(7) }"), prints("7")},
		"SQL": {program(sql, "select nothing;\nselect file like '%db.sqlite' from pragma_database_list;"),
			object{"stdout": "1\n", "stderr": containing("error")}},
	})
}

func TestTheNetworkNeedsBothTheOperatorAndTheSubmission(t *testing.T) {
	t.Parallel()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "reached") }))
	t.Cleanup(site.Close)
	fetch := func(enabled bool) object {
		return program(bash, "curl -sfm 5 "+site.URL+" || printf blocked", object{"enable_network": enabled})
	}
	start(t, sandpit.Policy{}).judge(t, map[string]verdictCase{"only the submission": {fetch(true), prints("blocked")}})
	start(t, sandpit.Policy{AllowHosts: []string{site.Listener.Addr().String()}}).judge(t, map[string]verdictCase{
		"only the operator": {fetch(false), prints("blocked")},
		"both":              {fetch(true), prints("reached")},
	})
}

func TestAFaultOfTheHostIsAnInternalError(t *testing.T) {
	t.Parallel()
	policy, submission, _ := held(t)
	s := start(t, policy)
	s.expect(t, 200, `"id":46`, "GET", "/languages", nil)
	if err := os.Remove(policy.Mounts[0].Path); err != nil {
		t.Fatal(err)
	}
	s.judge(t, map[string]verdictCase{
		"a mount that has gone": {submission, object{"status_id": 13, "time": nil, "message": containing("mount")}},
	})
}
