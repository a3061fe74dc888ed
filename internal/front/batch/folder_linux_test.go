package batch_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/batch"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

func save(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestALineReadsOnlyRegularFilesInTheInputsFolder(t *testing.T) {
	outer := t.TempDir()
	dir := filepath.Join(outer, "set")
	save(t, outer, map[string]string{"secret": "secret", "set/cases/1.in": "inside"})
	if err := errors.Join(
		os.Symlink("cases/1.in", dir+"/near"), os.Symlink("../secret", dir+"/out"), os.Symlink(outer, dir+"/up"), syscall.Mkfifo(dir+"/fifo", 0o600),
	); err != nil {
		t.Fatal(err)
	}
	runner := sandpittest.Runner(t, sandpit.Policy{})
	run := func(folder, fields string) result {
		var output strings.Builder
		input := strings.NewReader(`{"language": "bash", "code": "cat - *", ` + fields + `}`)
		if _, err := batch.Run(t.Context(), runner, input, batch.Stream(&output), batch.Options{Folder: folder}); err != nil {
			t.Fatal(err)
		}
		return decode(t, output.String())[0]
	}
	if got := run(dir, `"stdin_file": "./cases/1.in", "files": [{"path": "a", "source": "near"}]`); !strings.HasPrefix(got.Stdout, "insideinside") {
		t.Errorf("got %+v", got)
	}
	if got := run("", `"stdin_file": "cases/1.in"`); got.Status != "refused" || !strings.Contains(got.Error, "standard input") {
		t.Errorf("with no folder: %+v", got)
	}
	for name, want := range map[string]string{
		"../secret": "leaves", "cases/../../secret": "leaves", outer + "/secret": "leaves", "out": "escapes", "up/secret": "escapes",
		"fifo": "not a regular file", "cases": "not a regular file", "absent": "no such file",
	} {
		for _, fields := range []string{
			`"stdin_file": "NAME"`, `"expected_file": "NAME"`, `"files": [{"path": "a", "source": "NAME"}]`,
			`"cases": [{"stdin_file": "NAME"}]`, `"cases": [{"expected_file": "NAME"}]`,
			`"cases": [{}], "checker": {"language": "bash", "code": ":", "files": [{"path": "a", "source": "NAME"}]}`,
		} {
			if got := run(dir, strings.Replace(fields, "NAME", name, 1)); got.Status != "refused" || !strings.Contains(got.Error, want) {
				t.Errorf("%s of %s: got %+v, want %q", fields, name, got, want)
			}
		}
	}
}

func TestCasesSavedOnWindowsGetTheSameVerdict(t *testing.T) {
	dir := t.TempDir()
	save(t, dir, map[string]string{
		"notepad.in": "\ufeffab\r\n", "powershell.out": "\xff\xfe3\x00\r\x00\n\x00", "binary.in": "\r\n\x00", "clean.out": "3\n", "7.out": "7\n",
	})
	var input, output strings.Builder
	for _, fields := range []string{
		`"stdin_file": "notepad.in", "expected_file": "powershell.out"`,
		`"cases": [{"stdin_file": "binary.in", "expected_file": "clean.out"}]`,
		`"cases": [{"stdin_file": "notepad.in", "expected_file": "7.out"}], "compare": "exact"`,
		`"stdin": "abc", "expected_file": "powershell.out", "compare": "exact"`,
		`"stdin_file": "notepad.in"`,
	} {
		input.WriteString(`{"language": "bash", "code": "wc -c | tr -d ' '", ` + fields + "}\n")
	}
	_, err := batch.Run(t.Context(), sandpittest.Runner(t, sandpit.Policy{}), strings.NewReader(input.String()), batch.Stream(&output), batch.Options{Folder: dir})
	if got := output.String(); err != nil || brief(t, got) != "1:ok: 2:ok: 3:ok: 4:error: 5:ok:7" || strings.Count(got, "were read as UTF-8") != 1 {
		t.Errorf("got %v and %s", err, got)
	}
}

func TestResumeRunsAgainTheLinesWhoseFilesChanged(t *testing.T) {
	dir, runner := t.TempDir(), sandpittest.Runner(t, sandpit.Policy{})
	path, large := filepath.Join(dir, "results"), strings.Repeat(" ", 100_000)
	const input = `{"language": "bash", "code": "echo 1", "cases": [{"expected_file": "1.out"}]}
{"language": "bash", "code": "head -c1", "stdin_file": "2.in"}
{"language": "bash", "code": "cat a", "files": [{"path": "a", "source": "late"}]}`
	run := func(want string, wantKept int) error {
		t.Helper()
		output, err := batch.Open(path, true)
		if err != nil {
			t.Fatal(err)
		}
		defer output.Close()
		summary, err := batch.Run(t.Context(), runner, strings.NewReader(input), output, batch.Options{Folder: dir})
		if content, _ := os.ReadFile(path); brief(t, string(content)) != want || summary.Kept != wantKept {
			t.Errorf("got %s with %d kept, want %s with %d", brief(t, string(content)), summary.Kept, want, wantKept)
		}
		return err
	}
	save(t, dir, map[string]string{"1.out": "2", "2.in": "a" + large})
	_ = run("1:error: 2:ok:a 3:refused:", 0)
	save(t, dir, map[string]string{"1.out": "2", "2.in": "a" + large})
	_ = run("1:error: 2:ok:a 3:refused:", 3)
	save(t, dir, map[string]string{"1.out": "1", "late": "c"})
	_ = run("1:ok: 2:ok:a 3:ok:c", 1)

	before, _ := os.Stat(dir + "/2.in")
	save(t, dir, map[string]string{"2.in": "b" + large})
	if err := os.Chtimes(dir+"/2.in", before.ModTime(), before.ModTime()); err != nil {
		t.Fatal(err)
	}
	_ = run("1:ok: 2:ok:b 3:ok:c", 2)

	_ = os.Remove(dir + "/2.in")
	if err := run("1:ok: 2:ok:b 3:ok:c", 1); err == nil || !strings.Contains(err.Error(), `"2.in" is no longer readable`) {
		t.Errorf("got %v", err)
	}
}
