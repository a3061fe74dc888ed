//go:build unix

package patch

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sandpit/sandpit/internal/testing/sandboxtest"
)

// shell runs a script in dir, and returns the names that it prints between NULs.
func shell(t *testing.T, dir, script string) []string {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		sandboxtest.Missing(t, "git")
	}
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir, cmd.Stderr = dir, t.Output()
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	return strings.FieldsFunc(string(output), func(r rune) bool { return r == 0 })
}

func TestIgnoreRulesAgreeWithGit(t *testing.T) {
	dir := t.TempDir()
	shell(t, dir, `git init -q; for d in . a a/b a/b/c build a/build doc doc/x logs; do mkdir -p $d
for f in f.o keep.o top x1 xa x- '#h' '!b' 'sp ' 'a+b' '[' é.txt N.TXT; do : >"$d/$f"; done; done`)
	for _, rules := range [][2]string{
		{"*.o\n!keep.o\n/top\nbuild/\n!build/top", "!f.o\n/x1"},
		{"\uFEFFx[0-9]\r\n\\#h\r\n#h\r\n\\!b\r\nsp\\ \r\ntop  \r\na+b", "b/top\n"},
		{"**/b/*.o\ndoc/**\n!doc/x1\na/**/top\nlogs/*\n!logs/xa", "**/x-"},
		{"x[!a]\n[\n*.tx[[:lower:]]\ntop/\nk??p.*\na/*/f.o\na**b\nf.o\\", "x[a-]"},
		{"*\n!*/\n!*.o", "*\n"},
	} {
		for i, name := range []string{"/.gitignore", "/a/.gitignore"} {
			if err := os.WriteFile(dir+name, []byte(rules[i]), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		ignores := newIgnores(openRepository(dir), dir, func(rel string) ([]byte, error) { return os.ReadFile(filepath.Join(dir, rel)) })
		var kept []string
		_ = fs.WalkDir(os.DirFS(dir), ".", func(rel string, entry fs.DirEntry, _ error) error {
			switch {
			case rel == ".git":
				return fs.SkipDir
			case rel == ".":
			case entry.IsDir():
				ignores.enter(rel, ignores.match(rel, true), true)
			case !ignores.match(rel, false):
				kept = append(kept, rel)
			}
			return nil
		})
		slices.Sort(kept)
		if diff := cmp.Diff(shell(t, dir, "git ls-files -z --others --exclude-standard"), kept); diff != "" {
			t.Errorf("%q: %s", rules, diff)
		}
	}
}

func TestEveryFormOfIndexIsReadAndNoDamagedOnePanics(t *testing.T) {
	for _, form := range [][2]string{
		{"", "true"}, {"", "git add -N later"}, {"", "git update-index --index-version 4"}, {"--object-format=sha256", "true"},
	} {
		dir := t.TempDir()
		want := shell(t, dir, "git init -q "+form[0]+`; long=$(printf %0200d 1); mkdir -p a/$long; touch a/$long/{f,g} a.b ab é
git add -A; touch later; `+form[1]+"; git ls-files -z")
		r := openRepository(dir)
		if diff := cmp.Diff(want, r.tracked()); diff != "" {
			t.Errorf("%q: %s", form, diff)
		}
		index := r.read("index", maxIndex)
		for i := range index {
			damaged := slices.Clone(index)
			damaged[i] ^= 0xff
			indexPaths(damaged, r.newHash().Size())
			if paths := indexPaths(index[:i], r.newHash().Size()); paths != nil && !slices.Equal(paths, want) {
				t.Fatalf("%q, cut at %d, gave %q", form, i, paths)
			}
		}
		shell(t, dir, "git update-index --split-index")
		if _, known := openRepository(dir).tracks("ab"); known {
			t.Errorf("%q: a split index was taken for a whole one", form)
		}
	}
}
