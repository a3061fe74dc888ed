package sandpit_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// alone returns the runner of "sandpit run".
func alone(runner *sandpit.Runner) *sandpit.Runner {
	return engine.With(runner, func(o *engine.Options) { o.OneShot, o.KeepNothing = true, true })
}

func holds(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%q holds %.40q, want %q (error %v)", path, got, want, err)
	}
}

func TestALoneRunKeepsTheUsersFileAsABackup(t *testing.T) {
	out := t.TempDir()
	report := filepath.Join(out, "report")
	if err := os.WriteFile(report, []byte("mine"), 0o644); err != nil {
		t.Fatal(err)
	}
	runner := sandpittest.Runner(t, sandpit.Policy{OutDir: out})
	result, _ := alone(runner).Run(t.Context(), bash("printf new > report"))
	holds(t, report, "new")
	holds(t, report+".~1~", "mine")
	if !noted(result, "report.~1~") || result.Files[0].SavedAs != report {
		t.Errorf("got %s", show(result))
	}
}

func TestAServerKeepsTokensRunsAndSessionsApart(t *testing.T) {
	out := t.TempDir()
	runner := sandpittest.Runner(t, sandpit.Policy{OutDir: out})
	write := func(caller, session, word string) *sandpit.Result {
		request := bash("printf " + word + " > report")
		request.Session = session
		result, _ := as(runner, caller).Run(t.Context(), request)
		if len(result.Files) != 1 {
			t.Fatalf("got %s", show(result))
		}
		return result
	}
	session := write("ada", "new", "draft").Session
	other, eves := write("ada", "", "other"), write("eve", "", "eve")
	newest := write("ada", session, "finished")

	holds(t, filepath.Join(out, "ada", "report"), "finished")
	holds(t, filepath.Join(out, "ada", "report.~1~"), "draft")
	holds(t, filepath.Join(out, "eve", "report"), "eve")
	holds(t, newest.Files[0].SavedAs, "finished")
	holds(t, other.Files[0].SavedAs, "other")
	holds(t, eves.Files[0].SavedAs, "eve")
}

func TestSettingsThatToolsObeyAreSavedUnderInertNames(t *testing.T) {
	out := t.TempDir()
	runner := sandpittest.Runner(t, sandpit.Policy{OutDir: out, Hidden: []string{filepath.Join(out, "tokens")}})
	result := prints(t, runner, bash(`mkdir .claude .vscode .Git
for name in .mcp.json .envrc .claude/settings.json .vscode/tasks.json .Git/config tokens .gitignore notes; do
	printf $name > $name
done`), "")
	for _, file := range result.Files {
		holds(t, file.SavedAs, file.Path)
		_, err := os.Lstat(filepath.Join(out, file.Path))
		harmless := file.Path == "notes" || file.Path == ".gitignore"
		if (err == nil) != harmless || noted(result, fmt.Sprintf("%q as", file.Path)) == harmless {
			t.Errorf("%s: error %v in %s", file.Path, err, show(result))
		}
	}
}

func TestEveryOneOfManyFilesIsSaved(t *testing.T) {
	const count = 10_050
	runner := sandpittest.Runner(t, sandpit.Policy{OutDir: t.TempDir()})
	result, _ := alone(runner).Run(t.Context(), bash(fmt.Sprintf("for n in {1..%d}; do printf $n > $n; done", count)))
	if result.Status != sandpit.StatusOK || len(result.Files) != count {
		t.Fatalf("%d files in %.300s", len(result.Files), show(result))
	}
	for _, file := range result.Files {
		holds(t, file.SavedAs, file.Path)
	}
}

func TestNamesThatAreNotUTF8AreSavedAndRead(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{OutDir: t.TempDir()})
	request := bash(`mkdir $'\xff'; n=0
for name in $'caf\xe9' $'caf\xe8' $'caf\xef\xbf\xbd' $'caf\xef\xbf\xbdE9' $'\xff/a' $(printf '\xe9%.0s' {1..200}); do
	printf $((n++)) > $name
done`)
	request.Session = "new"
	result := prints(t, runner, request, "")
	contents := map[string]bool{}
	for _, file := range result.Files {
		content := read(t.Context(), t, runner, result.ID, file.Path)
		contents[content] = true
		holds(t, file.SavedAs, content)
		if read(t.Context(), t, runner, result.Session, file.Path) != content || !utf8.ValidString(file.Path+file.SavedAs) {
			t.Errorf("%q, saved as %q", file.Path, file.SavedAs)
		}
	}
	if len(contents) != 6 {
		t.Errorf("got %s", show(result))
	}
}

func TestFilesThatCannotBeSavedAreNoSuccess(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{OutDir: t.TempDir(), Disk: 8 << 20})
	for code, phrase := range map[string]string{
		"truncate -s 5M a b": "pass --disk",
		"d=$(printf 'd%.0s' {1..250}); for n in {1..5}; do mkdir $d; cd $d; done; touch a": "too long",
	} {
		if result := expect(t, runner, bash(code), sandpit.StatusError, "could be saved"); !noted(result, phrase) || result.Retry {
			t.Errorf("got %s", show(result))
		}
	}
	if result := prints(t, runner, bash("ln -s a link"), ""); !noted(result, `"link" was left out`) {
		t.Errorf("got %s", show(result))
	}

	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	out := filepath.Join(t.TempDir(), "out")
	runner = sandpittest.Runner(t, sandpit.Policy{OutDir: out})
	if err := os.Rename(file, out); err != nil {
		t.Fatal(err)
	}
	if result := prints(t, runner, bash("touch a"), ""); !result.Retry || !noted(result, "could not be saved") {
		t.Errorf("with a file for a folder: %s", show(result))
	}
}

func TestACancelledRunsFilesAreSaved(t *testing.T) {
	out := t.TempDir()
	runner := sandpittest.Runner(t, sandpit.Policy{OutDir: out})
	for _, request := range []sandpit.Request{
		bash("printf half > bash; echo begun; sleep 600"),
		python("import os, time\nwith open('python', 'w') as f: f.write('half')\nos.write(1, b'begun')\ntime.sleep(600)"),
	} {
		// The first output can come before the engine knows that the program has begun.
		ctx, cancel := context.WithCancel(t.Context())
		request.Stdout = writerFunc(func([]byte) { cancel() })
		if _, err := runner.Run(ctx, request); !errors.Is(err, context.Canceled) {
			t.Errorf("got the error %v", err)
		}
		cancel()
		holds(t, filepath.Join(out, request.Language), "half")
	}
}

func TestOfThreeLargeFilesAtOnceTwoAreKeptAndAllSaved(t *testing.T) {
	const size = 400_000_000
	runner := sandpittest.Runner(t, sandpit.Policy{OutDir: t.TempDir(), Concurrency: 3})
	var results [3]*sandpit.Result
	var running sync.WaitGroup
	for i := range results {
		running.Go(func() {
			results[i], _ = runner.Run(t.Context(), bash(fmt.Sprintf("truncate -s %d big; printf %d >> big", size, i)))
		})
	}
	running.Wait()
	kept := 0
	for i, result := range results {
		if len(result.Files) != 1 {
			t.Fatalf("got %s", show(result))
		}
		if info, err := os.Stat(result.Files[0].SavedAs); err != nil || info.Size() != size+1 {
			t.Errorf("not saved: %s", show(result))
		}
		file, _, err := runner.ReadFile(t.Context(), result.ID, "big")
		if err != nil {
			if !strings.Contains(err.Error(), "room") {
				t.Errorf("the error names no cause: %v", err)
			}
			continue
		}
		_, _ = file.Seek(size, io.SeekStart)
		if end, _ := io.ReadAll(file); string(end) == fmt.Sprint(i) {
			kept++
		}
		file.Close()
	}
	if kept != 2 {
		t.Errorf("%d of the files can be read", kept)
	}
}
