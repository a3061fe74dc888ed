package sandpit_test

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

func read(ctx context.Context, t *testing.T, runner *sandpit.Runner, id, path string) string {
	t.Helper()
	file, info, err := runner.ReadFile(ctx, id, path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	content, err := io.ReadAll(file)
	if err != nil || int64(len(content)) != info.Size {
		t.Fatalf("read %d of %d bytes of %s, error %v", len(content), info.Size, path, err)
	}
	return string(content)
}

const makeFiles = `mkdir 'a b'; echo 1,2 > 'a b/é.csv'; head -c 300000 /dev/zero | tr '\0' x > big.txt
: > empty; echo more >> changed; ln -s /etc/passwd link; mkfifo pipe; echo printed`

func TestFilesThatWereMadeOrChangedCanBeRead(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{})
	request := bash(makeFiles)
	request.Files = []sandpit.File{{Path: "changed", Content: "old\n"}, {Path: "same", Content: "old\n"}}
	ctx, runner := t.Context(), as(runner, "ada")
	result, _ := runner.Run(ctx, request)
	if want := []sandpit.FileInfo{
		{Path: "a b/é.csv", Size: 4, MIMEType: "text/csv"},
		{Path: "big.txt", Size: 300000, MIMEType: "text/plain"},
		{Path: "changed", Size: 9, MIMEType: "application/octet-stream"},
		{Path: "empty", MIMEType: "application/octet-stream"},
	}; !slices.Equal(result.Files, want) {
		t.Fatalf("got %s", show(result))
	}
	for path, want := range map[string]string{
		"./a b/é.csv": "1,2\n", "big.txt": strings.Repeat("x", 300000), "changed": "old\nmore\n", "empty": "", ":stdout": "printed\n",
	} {
		if got := read(ctx, t, runner, result.ID, path); got != want {
			t.Errorf("%s holds %.40q", path, got)
		}
	}
	for _, c := range []struct {
		caller, id, path string
		want             error
	}{
		{"ada", result.ID, "link", sandpit.ErrNotFound},
		{"ada", result.ID, "../changed", sandpit.ErrInvalid},
		{"ada", "invented", "changed", sandpit.ErrNotFound},
		{"eve", result.ID, "changed", sandpit.ErrNotFound},
	} {
		if _, _, err := as(runner, c.caller).ReadFile(t.Context(), c.id, c.path); !errors.Is(err, c.want) {
			t.Errorf("%s reading %s: got %v, want %v", c.caller, c.path, err, c.want)
		}
	}
}

func TestOutDirReceivesFilesEvenWhenNothingIsKept(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	runner := sandpittest.Runner(t, sandpit.Policy{OutDir: out})
	result, _ := engine.With(runner, func(o *engine.Options) { o.KeepNothing = true }).Run(t.Context(), bash(makeFiles))
	if result.ID != "" || len(result.Files) != 4 {
		t.Fatalf("got %s", show(result))
	}
	for _, file := range result.Files {
		if info, err := os.Lstat(file.SavedAs); err != nil || info.Size() != file.Size || file.SavedAs != filepath.Join(out, file.Path) {
			t.Errorf("%s was saved as %q, error %v", file.Path, file.SavedAs, err)
		}
	}
	if _, err := os.Lstat(filepath.Join(out, "link")); err == nil {
		t.Error("a link was saved")
	}
}

func TestOutDirLosesNothing(t *testing.T) {
	out := t.TempDir()
	runner := sandpittest.Runner(t, sandpit.Policy{OutDir: out})
	var saved []string
	for _, word := range []string{"first", "second"} {
		saved = append(saved, prints(t, runner, bash("printf "+word+" > report"), "").Files[0].SavedAs)
	}
	first, _ := os.ReadFile(filepath.Join(out, "report"))
	if second, _ := os.ReadFile(saved[1]); string(first) != "first" || string(second) != "second" {
		t.Errorf("%q hold %q and %q", saved, first, second)
	}
}

func TestOutDirIsNotFollowedWhereAProgramCanReplaceIt(t *testing.T) {
	mount, elsewhere := t.TempDir(), t.TempDir()
	out := filepath.Join(mount, "out")
	if err := errors.Join(os.Chmod(filepath.Dir(mount), 0o755), os.Chmod(mount, 0o777)); err != nil {
		t.Fatal(err)
	}
	runner := sandpittest.Runner(t, sandpit.Policy{OutDir: out, Mounts: []sandpit.Mount{{Path: mount, Writable: true}}})
	if saved := prints(t, runner, bash("touch first"), "").Files[0].SavedAs; saved != filepath.Join(out, "first") {
		t.Fatalf("saved as %q", saved)
	}
	if err := errors.Join(os.RemoveAll(out), os.Symlink(elsewhere, out)); err != nil {
		t.Fatal(err)
	}
	result := prints(t, runner, bash("touch second"), "")
	if left, _ := os.ReadDir(elsewhere); len(left) > 0 || !noted(result, "could not be saved") {
		t.Errorf("the link's target holds %v after %s", left, show(result))
	}
}

func TestAHugeSparseFileCostsNoOtherItsPlace(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{Disk: 8 << 20})
	result := prints(t, runner, bash("for n in a b c; do truncate -s 5M $n; done; echo kept > z"), "")
	if got := read(t.Context(), t, runner, result.ID, "z"); got != "kept\n" {
		t.Errorf("got %q", got)
	}
	var refused int
	for _, name := range []string{"a", "b", "c"} {
		if file, _, err := runner.ReadFile(t.Context(), result.ID, name); err == nil {
			file.Close()
		} else if strings.Contains(err.Error(), "no room") {
			refused++
		}
	}
	if refused != 2 {
		t.Errorf("%d of three 5 MiB files were refused under an 8 MiB limit", refused)
	}
}

func TestMountsShowWhatThePolicySaysAndNoMore(t *testing.T) {
	// Not in the test's own folder, which a run's user cannot enter on every tier.
	dir := sandpittest.CacheDir() + "-mounts-" + strconv.Itoa(os.Getpid())
	t.Cleanup(func() { os.RemoveAll(dir) })
	in, out := filepath.Join(dir, "in"), filepath.Join(dir, "out")
	token := filepath.Join(in, "token")
	if err := errors.Join(os.MkdirAll(in, 0o755), os.Mkdir(out, 0o755), os.Chmod(out, 0o777), os.WriteFile(token, []byte("secret"), 0o644)); err != nil {
		t.Fatal(err)
	}
	policy := sandpit.Policy{Mounts: []sandpit.Mount{{Path: in}, {Path: out, Writable: true}}}
	runner := sandpittest.Runner(t, policy)
	isolation(t, runner, "none")
	prints(t, runner, bash("cp "+token+" "+out+"/copy"), "")
	if copied, _ := os.ReadFile(filepath.Join(out, "copy")); string(copied) != "secret" {
		t.Errorf("the copy holds %q", copied)
	}
	expect(t, runner, bash("touch "+in+"/new"), sandpit.StatusError, "--mount "+in+":rw")

	// A tier hides the file or refuses the mount.
	policy.Hidden = []string{token}
	if result, _ := sandpittest.Runner(t, policy).Run(t.Context(), bash("cat "+token)); result.Stdout != "" || result.Status == sandpit.StatusInternalError {
		t.Errorf("got %s", show(result))
	}
}

func TestFilesInTheFoldersOfHostedInterpretersAreResults(t *testing.T) {
	t.Parallel()
	runner := sandpittest.Runner(t, sandpit.Policy{})
	if tier := isolation(t, runner, "none"); tier == "landlock" {
		expect(t, runner, bash("mkdir -p /mnt/user-data/outputs"), sandpit.StatusError, "use a relative path")
		expect(t, runner, python("open('/mnt/data/a', 'w')"), sandpit.StatusError, "use a relative path")
		return
	}
	listed := func(result *sandpit.Result, want string) {
		t.Helper()
		var got []string
		for _, file := range result.Files {
			got = append(got, file.Path+"="+read(t.Context(), t, runner, result.ID, file.Path))
		}
		if strings.Join(got, " ") != want || len(result.Notes) > 0 {
			t.Errorf("got %q from %s", got, show(result))
		}
	}
	request := python(`import os, shutil
os.makedirs('/mnt/data/deep', exist_ok=True)
shutil.copy('/mnt/data/in/a', '/mnt/data/deep/a')
shutil.copy('b', '/tmp/outputs/c')
for path, text in ('copied', '1'), ('twice', '2'), ('/mnt/user-data/outputs/twice', '3'), ('/tmp/elsewhere', '4'):
    with open(path, 'w') as file: file.write(text)
shutil.copy('copied', '/mnt/data');`)
	request.Files = []sandpit.File{{Path: "in/a", Content: "A"}, {Path: "/mnt/data/b", Content: "B"}}
	session := runner.NewSession()
	for _, r := range []runs{runner, session} {
		result := expect(t, r, request, sandpit.StatusOK)
		listed(result, "c=B copied=1 deep/a=A mnt/user-data/outputs/twice=3 twice=2")
		for _, id := range []string{result.ID, cmp.Or(result.Session, result.ID)} {
			for path, want := range map[string]string{"/mnt/data/deep/a": "A", "/mnt/user-data/outputs/twice": "3", "c": "B"} {
				if got := read(t.Context(), t, runner, id, path); got != want {
					t.Errorf("%s holds %q", path, got)
				}
			}
			if _, _, err := runner.ReadFile(t.Context(), id, "/tmp/elsewhere"); err == nil || !strings.Contains(err.Error(), "are kept") {
				t.Errorf("got %v", err)
			}
		}
	}
	listed(prints(t, session, bash("rm -r /tmp/outputs; mkdir /tmp/outputs; printf 5 >/tmp/outputs/new"), ""), "new=5")
	listed(prints(t, session, bash("tr B b <b >/mnt/data/b; cat b /mnt/user-data/uploads/in/a"), "BA"), "mnt/data/b=b")
	inTheWay := bash("cat deep")
	inTheWay.Files = []sandpit.File{{Path: "deep", Content: "D"}}
	prints(t, session, inTheWay, "D")
	listed(prints(t, runner, python("import os\nout = '/tmp/outputs'\nos.mkdir(out)\nopen(out + '/a', 'w').close()"), ""), "a=")
	expect(t, session, bash("cat new"), sandpit.StatusError, "at /tmp/outputs/new")
	expect(t, session, python("open('/mnt/data/main.py')"), sandpit.StatusError, "at /workspace/main.py")
	expect(t, session, python("os.mkdir('/tmp/outputs')"), sandpit.StatusError, "exist_ok=True")

	// The guest can read more than a program can, so it follows no link.
	listed(prints(t, session, bash("rm -r /tmp/outputs; ln -s /etc /tmp/outputs"), ""), "")
	if _, _, err := runner.ReadFile(t.Context(), session.ID(), "/tmp/outputs/passwd"); !errors.Is(err, sandpit.ErrNotFound) {
		t.Errorf("got %v", err)
	}
}
