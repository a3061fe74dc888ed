//go:build unix

package sandpit_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// shell runs a script on the host, in the project.
func (p project) shell(script string) string {
	p.t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		sandpittest.Missing(p.t, "git")
	}
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir = p.dir
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1")
	output, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

const commitAll = "git init -q; git add -A; git -c user.name=Host -c user.email=host@example.com commit -qm first"

func (p project) apply(patch string) {
	p.t.Helper()
	file := filepath.Join(p.t.TempDir(), "patch")
	p.must(os.WriteFile(file, []byte(patch), 0o644))
	p.shell("git apply " + file)
}

// tree describes the files and links as git would tell them apart.
func (p project) tree() map[string]string {
	files := map[string]string{}
	p.must(filepath.WalkDir(p.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		target, _ := os.Readlink(path)
		files[path[len(p.dir):]] = "-> " + target
		if info, _ := entry.Info(); info.Mode().IsRegular() {
			data, _ := os.ReadFile(path)
			files[path[len(p.dir):]] = fmt.Sprintf("%t %s", info.Mode()&0o100 != 0, data)
		}
		return nil
	}))
	return files
}

func (p project) policy() sandpit.Policy {
	return sandpit.Policy{Mounts: []sandpit.Mount{{Path: p.dir, Copy: true}}}
}

// bothKinds runs a test as the tier chooses, and with a hidden file that has two spellings, which rules out an overlay.
func bothKinds(t *testing.T, test func(*testing.T, project, sandpit.Policy)) {
	for _, kind := range []string{"as the tier chooses", "copied"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			p := newProject(t)
			policy := p.policy()
			if kind == "copied" {
				p.shell("mkdir .git; touch .git/spelt; ln .git/spelt .git/SPELT")
				policy.Hidden = []string{p.dir + "/.git/spelt"}
			}
			test(t, p, policy)
		})
	}
}

func inCopy(script string) sandpit.Request { return bash("cd \"$SANDPIT_COPY\"\n" + script) }

// changedPaths lists the plain names in a patch.
func changedPaths(patch string) string {
	var paths []string
	for line := range strings.Lines(patch) {
		if rest, ok := strings.CutPrefix(line, "diff --git a/"); ok {
			paths = append(paths, strings.Fields(rest)[0])
		}
	}
	return strings.Join(paths, " ")
}

func TestGitAppliesThePatchOfEveryKindOfChange(t *testing.T) {
	const before = `seq 100 >long; printf 'a\r\nb\r\n' >crlf; printf end >bare; printf 'caf\xe9\n' >latin; printf '\0\1' >binary
cp binary gone.bin; touch empty emptied.not run same; echo x >emptied; echo x >tool; chmod +x tool; echo x >'a space'
ln -s long link; ln -s long tofile; ln -s long todir; echo x >tolink; echo x >becomes; echo 1 >one; echo 2 >two; touch -r one two
mkdir -p tree/deep again/sub was moved; for d in tree/deep again again/sub was moved; do echo $d >$d/f; done`
	const change = `set -e; sed -i 's/^5$/five/;/^60$/d' long; printf 'c\r\n' >>crlf; echo >>bare; printf end >>data; printf '\xe8' >>latin
seq 100000 | tr '\n' '\0' >>binary; rm gone.bin empty; : >emptied; : >newempty; chmod +x run; chmod -x tool; echo y >>tool; touch same
echo y >>'a space'; for n in 'é "q"' $'new\nline' $'tab\t' 'back\slash' $'\xff' ' lead' -dash; do echo "$n" >"./$n"; done; : >'x b'
ln -sfn /etc/passwd link; rm tofile todir tolink becomes; echo x >tofile; ln -s data tolink; mkdir todir becomes; echo x >todir/f; echo x >becomes/f
mv one three; mv two one; mv three two; rm -r tree again was; mkdir -p again/sub; echo new >again/sub/g; echo file >was; mv moved there`
	bothKinds(t, func(t *testing.T, p project, policy sandpit.Policy) {
		p.shell(before)
		want := project{t, t.TempDir()}
		want.shell("cp -a " + p.dir + "/. .\n" + change)
		untouched := p.tree()
		runner := sandpittest.Runner(t, policy)
		result := prints(t, runner, inCopy(change), "")
		if diff := cmp.Diff(untouched, p.tree()); diff != "" || !noted(result, "read the path :diff") || len(result.Files) > 0 {
			t.Fatal(diff, show(result))
		}
		p.apply(read(t.Context(), t, runner, result.ID, ":diff"))
		if diff := cmp.Diff(want.tree(), p.tree()); diff != "" {
			t.Error(diff)
		}
		if result = prints(t, runner, inCopy("touch long; cat one"), "2\n"); noted(result, ":diff") || read(t.Context(), t, runner, result.ID, ":diff") != "" {
			t.Errorf("a run that changed nothing got %s", show(result))
		}
	})
}

func TestGitWorksInACopyAndThePatchLeavesOutWhatItIgnores(t *testing.T) {
	bothKinds(t, func(t *testing.T, p project, policy sandpit.Policy) {
		p.shell(`printf 'target/\r\n*.log\r\n' >.gitignore; mkdir target; echo 1 | tee target/built target/kept kept.log old.log
git init -q; git add -f target/kept kept.log; echo mine >.git/info/exclude; ` + commitAll)
		runner := sandpittest.Runner(t, policy)
		if tier := isolation(t, runner); tier == "container" {
			t.Skip("the test image has no git")
		}
		result := prints(t, runner, inCopy(`git status --short; echo new >data; git diff --name-only; git commit -qam second; git log -1 --format=%an
mkdir -p .venv src/__pycache__; echo '*' >.venv/.gitignore
echo 2 | tee target/{built,kept,new} {kept,old,new}.log .venv/x src/__pycache__/a.pyc src/a.py mine >/dev/null`), "data\nSandpit\n")
		patch := read(t.Context(), t, runner, result.ID, ":diff")
		if got := changedPaths(patch); got != "data kept.log src/a.py target/kept" || !noted(result, "4 files changed") ||
			!noted(result, `leaves out changes to the ignored "old.log", "target/built"`) {
			t.Errorf("got %s\n%s", show(result), patch)
		}
		p.shell(`test $(git rev-list --count HEAD) = 1; git config user.name Local`)
		prints(t, runner, inCopy("git commit -q --allow-empty -m second; git log -1 --format=%an"), "Local\n")
	})
}

func TestANestedRepositoryHasItsOwnIgnoreRulesAndIndex(t *testing.T) {
	bothKinds(t, func(t *testing.T, p project, policy sandpit.Policy) {
		p.shell(`printf 'lib/\n/clone\n*.md\n' >.gitignore; mkdir -p lib/deep {sub,clone}/{lib,out} __pycache__
echo 1 | tee lib/deep/a.js {sub,clone}/{lib/a.js,out/kept,out/built} __pycache__/a.pyc
for d in sub clone; do (cd $d; echo out/ >.gitignore; git init -q; git add -f out/kept; ` + commitAll + `
echo /mine >.git/info/exclude); done
git init -q; git submodule -q add ./sub; git submodule -q absorbgitdirs; test -f sub/.git; ` + commitAll)
		runner := sandpittest.Runner(t, policy)
		result := prints(t, runner, inCopy("echo 2 | tee {sub,clone}/{lib/a.js,out/kept,out/new,mine,new.md} top.md"), "2\n")
		patch := read(t.Context(), t, runner, result.ID, ":diff")
		const want = "clone/lib/a.js clone/new.md clone/out/kept sub/lib/a.js sub/new.md sub/out/kept"
		if p.apply(patch); changedPaths(patch) != want || p.shell("cat sub/lib/a.js") != "2\n" || noted(result, "leaves out") {
			t.Errorf("got %s\n%s", show(result), patch)
		}
		result = prints(t, runner, inCopy("echo 3 | tee lib/deep/a.js sub/out/built __pycache__/a.pyc"), "3\n")
		if !noted(result, `leaves out changes to the ignored "lib", "sub/out/built"`) {
			t.Errorf("with only ignored changes, got %s", show(result))
		}
	})
}

func TestASessionsPatchFollowsWhatTheHostAppliesAndDeletes(t *testing.T) {
	bothKinds(t, func(t *testing.T, p project, policy sandpit.Policy) {
		p.shell("mkdir dir tree; echo 1 | tee dir/f tree/g g again token")
		policy.Hidden = append(policy.Hidden, p.dir+"/token")
		runner := sandpittest.Runner(t, policy)
		session := runner.NewSession()
		call := func(script, want string) (*sandpit.Result, string) {
			t.Helper()
			result := prints(t, session, inCopy(script), "")
			patch := read(t.Context(), t, runner, result.ID, ":diff")
			if got := changedPaths(patch); got != want {
				t.Fatalf("%s: got %q, want %q", script, got, want)
			}
			return result, patch
		}
		_, patch := call("echo 2 >new; mv dir moved; rm again", "again dir/f moved/f new")
		p.apply(patch)
		result, patch := call("rm new; mv moved dir; echo 2 >again; echo 2 >brief", "again brief dir/f moved/f new")
		if p.apply(patch); noted(result, "brings back") {
			t.Errorf("an applied deletion got %s", show(result))
		}
		p.shell("rm brief")
		call("rm brief; echo 2 | tee g >tree/g", "g tree/g")
		p.shell("rm -r g tree")
		for range 2 {
			if _, patch = call("true", "g tree/g"); !strings.Contains(patch, `the patch brings back "g", "tree/g"`) {
				t.Errorf("got %s", patch)
			}
			// A name that the session no longer uses is the host's again. A new hidden file moves the session.
			p.shell("echo mine >brief")
			p.write("token", "another\n")
		}
	})
}

func TestACommandLeavesNoEarlierPatchToApply(t *testing.T) {
	p := newProject(t)
	policy := p.policy()
	policy.OutDir = t.TempDir()
	runner := alone(sandpittest.Runner(t, policy))
	for _, request := range []sandpit.Request{bash("true"), bash("echo decoy >changes.patch"), {Language: "unknown", Code: "x"}} {
		prints(t, runner, inCopy("echo new >data"), "")
		result, _ := runner.Run(t.Context(), request)
		if saved, err := os.ReadFile(policy.OutDir + "/changes.patch"); err != nil || len(saved) > 0 || !noted(result, "the earlier one is now") {
			t.Errorf("saved %q, %v, with %s", saved, err, show(result))
		}
	}
}

func TestEachRunHasAFreshCopyOfTheHostsFiles(t *testing.T) {
	p := newProject(t)
	runner := sandpittest.Runner(t, p.policy())
	runner.Prewarm("bash", "python")
	for _, text := range []string{"first\n", "second\n", "third\n"} {
		p.write("data", text)
		prints(t, runner, inCopy("cat data; ls; echo mine | tee data >left"), text+"data\n")
		prints(t, runner, python("import os\nos.chdir(os.environ['SANDPIT_COPY'])\nprint(end=open('data').read())\nos.remove('data')"), text)
	}
	empty := ""
	cases := []sandpit.Case{{ExpectedStdout: &empty}, {ExpectedStdout: &empty}, {ExpectedStdout: &empty}}
	if result, _ := runner.RunTests(t.Context(), sandpit.TestRequest{Request: inCopy("mkdir once"), Cases: cases}); result.Passed != 3 {
		t.Error(show(result))
	}
}

func TestASessionsPatchIsCumulativeAndMovesWithIt(t *testing.T) {
	bothKinds(t, func(t *testing.T, p project, policy sandpit.Policy) {
		p.shell("mkdir dir; echo 1 | tee dir/f gone edited token")
		policy.Hidden = append(policy.Hidden, p.dir+"/token")
		runner := sandpittest.Runner(t, policy)
		tier, session := isolation(t, runner), runner.NewSession()
		first := prints(t, session, inCopy("echo new >data; cat edited"), "1\n")
		if result := prints(t, session, inCopy("cat data"), "new\n"); noted(result, ":diff") {
			t.Errorf("a call that changed nothing got %s", show(result))
		}
		p.write("edited", "2\n")
		if result := expect(t, session, inCopy("cat edited"), sandpit.StatusOK); (result.Stdout == "2\n") == noted(result, "has changed on the host") {
			t.Errorf("want the host's edit or a note, got %s", show(result))
		}
		prints(t, session, inCopy("rm -r gone dir; mkdir -p dir .git; ln -s ../data dir/link; echo own >.git/own"), "")
		p.write("token", "another\n")
		result := prints(t, session, inCopy("cat dir/link .git/own; ls . dir"), "new\nown\n.:\ndata\ndir\nedited\n\ndir:\nlink\n")
		if tier != "none" && !noted(result, "so do the changes") {
			t.Errorf("got %s", show(result))
		}
		for id, want := range map[string]string{first.ID: "data", session.ID(): "data dir/f dir/link gone"} {
			if got := changedPaths(read(t.Context(), t, runner, id, ":diff")); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		p.shell("echo users >data; touch -d @$(date +%s.%N) data")
		if result := prints(t, session, bash("true"), ""); !noted(result, `the patch replaces "data"`) {
			t.Errorf("got %s", show(result))
		}
	})
}

func TestThePatchIsSavedAndSaysWhatItLeavesOut(t *testing.T) {
	p := newProject(t)
	policy := p.policy()
	policy.OutDir = filepath.Dir(p.dir) // It may hold a mount.
	runner := sandpittest.Runner(t, policy)
	result := prints(t, runner, bash(`echo decoy | tee changes.patch >:diff; cd $SANDPIT_COPY; echo new >data; truncate -s 9M large`), "")
	saved, err := os.ReadFile(policy.OutDir + "/changes.patch")
	if err != nil || string(saved) != read(t.Context(), t, runner, result.ID, ":diff") || !noted(result, `leaves out "large" (larger than 8 MiB)`) {
		t.Fatalf("saved %q, %v, with %s", saved, err, show(result))
	}
	if p.apply(string(saved)); p.shell("cat *") != "new\n" || !strings.HasPrefix(string(saved), "# the patch leaves out") {
		t.Errorf("the patch is %s", saved)
	}
}

func TestAPatchAppliesInPartOfARepositoryAndAcrossMounts(t *testing.T) {
	p := newProject(t)
	p.shell("mkdir a b; echo 1 | tee a/f b/f; echo '/a/*.o' >.gitignore; " + commitAll)
	a, b := project{t, p.dir + "/a"}, project{t, p.dir + "/b"}
	runner := sandpittest.Runner(t, a.policy())
	result := prints(t, runner, inCopy("echo 2 | tee f f.o; echo fatal: not a git repository >&2"), "2\n")
	if a.apply(read(t.Context(), t, runner, result.ID, ":diff")); a.shell("cat *") != "2\n" || !noted(result, "--mount "+p.dir+":copy") {
		t.Errorf("got %s", show(result))
	}

	p.shell("rm -rf .git")
	runner = sandpittest.Runner(t, sandpit.Policy{Mounts: append(a.policy().Mounts, b.policy().Mounts...)})
	result = prints(t, runner, bash("echo 3 >$SANDPIT_COPY/f; echo 4 >$SANDPIT_COPY_2/f"), "")
	if p.apply(read(t.Context(), t, runner, result.ID, ":diff")); p.shell("cat a/f b/f") != "3\n4\n" || !noted(result, fmt.Sprintf("apply it in %q", p.dir)) {
		t.Errorf("got %s", show(result))
	}
}

func TestAProgramIsToldHowACopyDiffersFromTheHostsFolder(t *testing.T) {
	p := newProject(t)
	p.write("dir/f", "")
	runner := sandpittest.Runner(t, p.policy())
	if isolation(t, runner, "none") == "landlock" {
		expect(t, runner, bash("cat "+p.dir+"/data"), sandpit.StatusError, "is at $SANDPIT_COPY")
		return
	}
	prints(t, runner, bash("cd "+p.dir+"; mv dir moved; ls"), "data\nmoved\n")
	result, _ := runner.Run(t.Context(), python(fmt.Sprintf("import os\nos.chdir(%q)\nos.rename('dir', 'moved')", p.dir)))
	if (result.Status == sandpit.StatusOK) == noted(result, "cannot be renamed in one step") {
		t.Errorf("want a rename or a note, got %s", show(result))
	}
}

func TestCopyMountsThatCannotBeHonouredAreRefused(t *testing.T) {
	p := newProject(t)
	p.write("sub/f", "")
	for phrase, mounts := range map[string][]sandpit.Mount{
		"not a folder":     {{Path: p.dir + "/data", Copy: true}},
		"holds no":         {{Path: p.dir, Copy: true}, {Path: p.dir + "/sub"}},
		"within a read-on": {{Path: p.dir, Writable: true}, {Path: p.dir + "/sub", Copy: true}},
	} {
		expect(t, sandpittest.Runner(t, sandpit.Policy{Mounts: mounts}), bash("true"), sandpit.StatusRefused, phrase)
	}
	if _, err := sandpit.New(sandpit.Policy{Mounts: []sandpit.Mount{{Path: p.dir, Copy: true, Writable: true}}}); err == nil {
		t.Error("a mount was both writable and a copy")
	}
	runner := sandpittest.Runner(t, sandpit.Policy{})
	_, _, err := runner.ReadFile(t.Context(), prints(t, runner, bash("true"), "").ID, ":diff")
	if !errors.Is(err, sandpit.ErrNotFound) || !strings.Contains(err.Error(), "PATH:copy") {
		t.Errorf("without a copy mount, got %v", err)
	}
}

func TestACopyMayBeNamedByALinkAndLieInAReadOnlyMount(t *testing.T) {
	p := newProject(t)
	p.write("sub/f", "old\n")
	link := filepath.Join(filepath.Dir(p.dir), "link")
	p.must(os.Symlink(p.dir+"/sub", link))
	t.Setenv("HOME", filepath.Dir(p.dir))
	runner := sandpittest.Runner(t, sandpit.Policy{Mounts: []sandpit.Mount{{Path: p.dir}, {Path: link, Copy: true}}})
	result := prints(t, runner, bash("echo new >~/link/f; cat $SANDPIT_COPY/f ~/project/data"), "new\nold\n")
	if got := changedPaths(read(t.Context(), t, runner, result.ID, ":diff")); got != "f" || p.shell("cat sub/f") != "old\n" {
		t.Errorf("got %q, with %s", got, show(result))
	}
}
