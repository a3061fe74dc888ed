package librechat_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

func TestFilesPassFromAnUploadThroughRunsToADownload(t *testing.T) {
	s := start(t, sandpit.Policy{})
	files := s.upload("kind=", "user", "données 1.csv", "a,b\r\n1,2\r\n")
	first := s.prints("True\n", "py", `
import os
os.mkdir("/mnt/data/out")
open("/mnt/data/out/copy.bin", "wb").write(open("/mnt/data/données 1.csv", "rb").read() + b"\xff")
print(os.path.exists("out/copy.bin"))`, files...)
	if first.names() != "out/copy.bin" || !validID.MatchString(first.Session) || !validID.MatchString(first.Files[0].ID) {
		t.Fatalf("the first run gave %+v", first)
	}

	second := s.prints("", "bash", `printf x >>out/copy.bin; printf y >>/mnt/data/out/copy.bin; mv d*.csv new.csv`,
		append(files, first.Files...)...)
	if second.names() != "new.csv out/copy.bin" || !slices.Equal(second.Deleted, []string{"données 1.csv"}) {
		t.Fatalf("the second run gave %+v", second)
	}
	for file, want := range map[ref]string{first.Files[0]: "a,b\r\n1,2\r\n\xff", second.Files[1]: "a,b\r\n1,2\r\n\xffxy"} {
		if got := s.expect(200, "", "GET", "/download/"+file.path(), nil, key).Body; got != want {
			t.Errorf("%+v holds %q, want %q", file, got, want)
		}
	}

	// An older client has another name for the session, and may send both versions of a file.
	var older []object
	for _, file := range []ref{first.Files[0], second.Files[1]} {
		older = append(older, object{"id": file.ID, "name": file.Name, "session_id": file.Session})
	}
	if got := s.send(object{"lang": "bash", "code": "tail -c 2 out/copy.bin", "files": older}); got.Stdout != "xy" {
		t.Errorf("the older form gave %+v", got)
	}
}

func TestTheWorkingFolderIsMntDataOrANoteSaysWhatStandsIn(t *testing.T) {
	s := start(t, sandpit.Policy{})
	request := object{
		"lang": "bash", "code": `echo /mnt/data /mnt/data/a "$1" /mnt/database /x/mnt/data`, "args": []string{"/mnt/data"},
	}
	if got := s.send(request); !s.hasOwnRoot() {
		if got.Stdout != ". ./a . /mnt/database /x/mnt/data\n" || !strings.Contains(got.Stderr, `replaced with "."`) {
			t.Errorf("without a root of its own it gave %+v", got)
		}
		return
	} else if got.Stdout != "/mnt/data /mnt/data/a /mnt/data /mnt/database /x/mnt/data\n" || got.Stderr != "" {
		t.Errorf("it gave %+v", got)
	}
	// Warm sandboxes of the two kinds do not mix.
	const code = "import os; print(os.getcwd())"
	for range 3 {
		s.prints("/mnt/data\n", "py", code)
		s.expect(200, `"/workspace\n"`, "POST", "/v1/run", object{"language": "py", "code": code},
			strings.Replace(key, "X-API-Key:", "Authorization: Bearer", 1))
	}
}

func TestEachLanguageGetsItsArgumentsAndFiles(t *testing.T) {
	s := start(t, sandpit.Policy{})
	files := s.upload("in.txt", "text")
	for lang, code := range map[string]string{
		"py": `import sys; print(sys.argv[1], open("/mnt/data/in.txt").read())`,
		"js": `console.log(process.argv[2], require("fs").readFileSync("/mnt/data/in.txt", "utf8"))`,
		"ts": `import fs from "fs"; const a: string = process.argv[2];
			console.log(a, fs.readFileSync("/mnt/data/in.txt", "utf8"))`,
		"bash": `echo "$1" "$(</mnt/data/in.txt)"`,
		"php":  `<?php echo $argv[1], " ", file_get_contents("/mnt/data/in.txt"), "\n";`,
		"c": `#include <stdio.h>
			int main(int n, char **v) { char s[9]; printf("%s %s\n", v[1], fgets(s, 9, fopen("/mnt/data/in.txt", "r"))); }`,
	} {
		t.Run(lang, func(t *testing.T) {
			if !sandpittest.Has(t, s.runner, lang) {
				sandpittest.Missing(t, lang)
			}
			got := server{s.Server, t, s.runner}.send(object{"lang": lang, "code": code, "args": []string{"a b"}, "files": files})
			if got.Stdout != "a b text\n" || len(got.Files) > 0 {
				t.Errorf("it gave %+v", got)
			}
		})
	}
}

func TestEveryCodeOfTheClientsNamesItsLanguage(t *testing.T) {
	s := start(t, sandpit.Policy{Languages: []string{"lua"}})
	for lang, id := range map[string]string{
		"py": "python", "js": "javascript", "ts": "typescript", "c": "c", "cpp": "cpp", "java": "java", "php": "php",
		"rs": "rust", "go": "go", "d": "d", "f90": "fortran", "r": "r", "bash": "bash", "Bun": "javascript",
	} {
		want := `{"code":"unsupported_capability","error":"` + id + " is not offered"
		s.expect(400, want, "POST", "/exec", object{"lang": lang, "code": "1"}, key)
	}
}

func TestAMissingToolchainIsNoPassingFault(t *testing.T) {
	const row = `[language.absent]
name = "Absent"
extensions = [".absent"]
tools = ["absent-tool"]
run = ["{absent-tool}", "{main}"]`
	s := start(t, sandpit.Policy{LanguageTable: row})
	s.expect(400, `"unsupported_capability","error":"absent is not installed`, "POST", "/exec",
		object{"lang": "absent", "code": "1"}, key)
}

func TestAnIndexThatIsDownIsNotTheProgramsFault(t *testing.T) {
	index := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer index.Close()
	for _, name := range []string{"PIP_INDEX_URL", "UV_INDEX_URL", "UV_DEFAULT_INDEX"} {
		t.Setenv(name, index.URL+"/simple")
	}
	s := start(t, sandpit.Policy{})
	s.expect(503, "", "POST", "/exec", object{"lang": "bash", "code": "python3 -c 'import gpxpy'"}, key)
}

func TestAProgramRunsAsAPlainScript(t *testing.T) {
	s := start(t, sandpit.Policy{NoInstall: true})
	s.prints("", "py", "")
	s.prints("", "py", "def main(): print('called')\ndef handler(e): print('called')\n1 + 1")

	// The conversation's files are data, whatever their names.
	files := s.upload("requirements.txt", "not a requirement!", "package.json", "{}", "data.json", "[7]", "main.py", "n = 8")
	if got := s.prints("8\n", "py", "import main; print(main.n)", files...); got.Stderr != "" || len(got.Files) > 0 {
		t.Errorf("importing an upload gave %+v", got)
	}
	s.prints("7\n", "js", `console.log(require("./data.json")[0] + "")`, files...)
	s.prints("n = 8", "bash", "cat main.py", files...)
}

func TestStderrTellsTheModelOfLimitsAndRepeatsNothing(t *testing.T) {
	s := start(t, sandpit.Policy{})
	if got := s.exec("bash", "echo out; echo err >&2; touch kept; exit 3"); got.Stderr != "err\n" || got.Code != 3 ||
		got.names() != "kept" {
		t.Errorf("a failure gave %+v", got)
	}
	if got := s.exec("py", "1 / 0"); !strings.HasSuffix(got.Stderr, "\nZeroDivisionError: division by zero\n") {
		t.Errorf("an exception gave %+v", got)
	}
	got := s.send(object{"lang": "bash", "code": "sleep 60", "timeout": 200})
	if !strings.Contains(got.Stderr, "sandpit: timed out after 200ms") || !strings.Contains(got.Stderr, "`timeout` can raise") {
		t.Errorf("a timeout gave %+v", got)
	}
	if got := s.exec("bash", "yes | head -c 1100000"); len(got.Stdout) >= 1100000 || !strings.Contains(got.Stderr, "was cut") {
		t.Errorf("long output gave %d bytes and %q", len(got.Stdout), got.Stderr)
	}
}

func TestFilesThatAreNotKeptAreReported(t *testing.T) {
	s := start(t, sandpit.Policy{MaxUploads: 101})
	got := s.exec("bash", "mkdir a; touch a/{001..100} z.png")
	if len(got.Files) != 100 || got.Files[0].Name != "z.png" || !strings.Contains(got.Stderr, "1 were left out (a/100)") {
		t.Errorf("too many files gave %d, and %q", len(got.Files), got.Stderr)
	}
	got = s.exec("bash", "touch x y")
	if got.names() != "x" || !strings.Contains(got.Stderr, "--max-uploads") ||
		fmt.Sprint(got.Delivery) != "map[attempted:2 code:artifact_delivery_failed delivered:1 failed:1 status:partial]" {
		t.Errorf("a full quota gave %+v", got)
	}
}

func TestASkillsFilesNeverComeBack(t *testing.T) {
	s := start(t, sandpit.Policy{})
	files := s.upload("kind=", "skill", "read_only=", "true", "skill/a.md", "A", "skill/b.md", "B")
	got := s.prints("AB", "bash", "cat skill/*; echo >skill/a.md; rm skill/b.md", files...)
	if len(got.Files)+len(got.Deleted) > 0 {
		t.Errorf("it gave %+v", got)
	}
}

func TestShellCodeGetsTheLibrariesThatItsPythonImports(t *testing.T) {
	s := start(t, sandpit.Policy{})
	s.prints("tabulate\n", "bash", "python3 <<'PY'\nimport os, tabulate as t\nprint(t.__name__)\nPY")
	files := s.upload("run.py", "import helper", "helper.py", "from tabulate import tabulate; print('found')")
	s.prints("found\n", "bash", "python3 /mnt/data/run.py", files...)
	got := s.exec("bash", "python3 -c \"__import__('tabulate')\"", files...)
	if !strings.Contains(got.Stderr, "No module named") {
		t.Errorf("code that names no script gave %+v", got)
	}

	s = start(t, sandpit.Policy{AllowPackages: []string{"six"}})
	if got := s.prints("import tabulate\n", "bash", "echo import tabulate"); !strings.Contains(got.Stderr, "ran without") {
		t.Errorf("a forbidden library gave %+v", got)
	}
}

func TestWhatCannotBeHonouredIsRefused(t *testing.T) {
	s := start(t, sandpit.Policy{})
	for part, body := range map[string]any{
		"malformed":           `{"lang": "py", "code": 1}`,
		"are required":        object{"lang": "py"},
		"cannot be negative":  object{"lang": "py", "code": "1", "timeout": -1},
		"shell_output_filter": object{"lang": "bash", "code": "ls", "shell_output_filter": "rtk"},
		"stays in the working folder": object{
			"lang": "bash", "code": "ls", "files": []ref{func(r ref) ref { r.Name = "../a"; return r }(s.upload("a", "")[0])},
		},
	} {
		s.expect(400, part, "POST", "/exec", body, key)
	}
	request := object{"lang": "bash", "code": "echo ran", "files": nil, "args": nil, "user_id": "u", "session_id": "s"}
	s.expect(400, "unsupported_capability", "POST", "/exec/programmatic", request, key)
	s.expect(409, "execution_profile_mismatch", "POST", "/exec", request, key, "X-CodeAPI-Expected-Profile: stateful")
	s.expect(200, "ran", "POST", "/exec", request, key, "X-CodeAPI-Expected-Profile: default")
}
