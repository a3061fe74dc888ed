package safety

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/testing/sandboxtest"
)

const enterCopy = "os.chdir(os.environ['SANDPIT_COPY'])\n"

// eachCopy runs a test on a folder of the files, as the tier chooses and then with
// a hidden file that has two spellings, which rules out an overlay.
func eachCopy(t *testing.T, files []string, test func(t *testing.T, dir string, spec sandbox.Spec)) {
	if os.Getenv("SANDPIT_TEST_NESTED") != "" {
		t.Skip("a sandbox with a copy never starts within a fork server")
	}
	for _, kind := range []string{"as the tier chooses", "copied"} {
		t.Run(kind, func(t *testing.T) {
			dir := folder(t, append(files, "spelt", "")...)
			spec := sandbox.Spec{Mounts: []sandbox.Mount{{Source: dir, Kind: sandbox.Operator, Copy: true}}}
			if kind == "copied" {
				must(t, os.Link(dir+"/spelt", dir+"/SPELT"))
				spec.Hidden = []string{dir + "/spelt"}
			}
			test(t, dir, spec)
		})
	}
}

// seen gathers the paths of a walk of changes, and all that it can read of the host's side.
type seen struct {
	paths, skipped []string
	old            string
}

func (s *seen) Skip(rel string, _ error) { s.skipped = append(s.skipped, rel) }

func (s *seen) Visit(change sandbox.Change) bool {
	if change.Old != nil && !change.Old.IsDir() {
		data, _ := change.Old.Read(1 << 20)
		s.old += string(data)
	}
	s.paths = append(s.paths, change.Path)
	return true
}

func changes(t *testing.T, box *sandbox.Box) (s seen) {
	t.Helper()
	must(t, box.WalkChanges(t.Context(), box.Copies[0], &s))
	return s
}

func TestChangesToACopyReachNeitherTheHostNorAnotherSandbox(t *testing.T) {
	eachCopy(t, []string{"a", "host", ".git/config", "host"}, func(t *testing.T, dir string, spec sandbox.Spec) {
		const write = "for name in ('a', '.git/config', '.git/hook'): open(name, 'w').write('program')"
		const read = "print(open('a').read(), open('.git/config').read(), os.path.exists('.git/hook'))"
		first, beside := confined(t, spec), confined(t, spec)
		succeeds(t, first, enterCopy+write)
		python(t, first, "os.chdir(args[0])\n"+write, dir)
		for box, want := range map[*sandbox.Box]string{first: "program program True", beside: "host host False", confined(t, spec): "host host False"} {
			if got := succeeds(t, box, enterCopy+read); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		if other := first.Copies[0].Dir; other != beside.Copies[0].Dir {
			denied(t, beside, "open(args[0] + '/a').read()", other)
		}
		if got := succeeds(t, control(t), "os.chdir(args[0])\n"+read+"\n"+write+"\n"+read, dir); got != "host host False\nprogram program True" {
			t.Errorf("the host had, and then the control left: %s", got)
		}
	})
}

func TestWhatIsHiddenIsInNeitherACopyNorItsChanges(t *testing.T) {
	files := []string{"sub/token", "secret", "sub/plain", "plain", ".ssh/key", "secret"}
	eachCopy(t, files, func(t *testing.T, dir string, spec sandbox.Spec) {
		t.Setenv("HOME", dir)
		spec.Hidden = append(spec.Hidden, dir+"/sub/token", dir+"/later/token")
		box := confined(t, spec)
		if _, err := os.Lstat(dir + "/later"); err == nil {
			t.Error("a folder was made on the host")
		}
		must(t, os.Mkdir(dir+"/later", 0o777))
		must(t, os.WriteFile(dir+"/later/token", []byte("secret"), 0o666))
		must(t, box.Begin(sandboxtest.Limits.Memory))
		for _, name := range []string{"/sub/token", "/.ssh/key", "/later/token"} {
			denied(t, box, "open(os.environ.get('SANDPIT_COPY', args[0]) + args[1])", dir, name)
			denied(t, box, "open(args[0])", dir+name)
			if got := succeeds(t, box, "import glob; print(glob.glob('/sandpit/layers/*/*' + args[0]))", name); got != "[]" {
				t.Errorf("a layer shows %s", got)
			}
		}
		succeeds(t, box, enterCopy+`import shutil
shutil.rmtree('sub'); os.mkdir('sub'); os.mkdir('.ssh')
assert os.listdir('sub') == []
for name in ('sub/token', '.ssh/key'): open(name, 'w').write('mine')`)
		if s := changes(t, box); s.old != "plain" || !slices.Equal(s.paths, []string{"sub", "sub/plain"}) || !slices.Equal(s.skipped, []string{"sub/token"}) {
			t.Errorf("got %+v", s)
		}
	})
}

func TestTheHostFollowsNoLinkToFindACopysChanges(t *testing.T) {
	outside := folder(t, "key", "secret")
	eachCopy(t, []string{"sub/key", "plain"}, func(t *testing.T, dir string, spec sandbox.Spec) {
		must(t, os.Symlink(outside, dir+"/link"))
		box := confined(t, spec)
		denied(t, box, "open(os.environ.get('SANDPIT_COPY', args[0]) + '/link/key')", dir)
		succeeds(t, box, enterCopy+`import shutil
os.remove('link'); os.mkdir('link'); open('link/key', 'w').write('mine')
shutil.rmtree('sub'); os.symlink(args[0], 'sub'); os.mkfifo('pipe')`, outside)
		if s := changes(t, box); s.old != outside+"plain" || strings.Join(s.paths, " ") != "link link/key sub sub/key" {
			t.Errorf("got %+v", s)
		}
		if data, err := box.ReadCopy(t.Context(), box.Copies[0], "sub/key", 100); err == nil {
			t.Errorf("read %q through a link", data)
		}
	})
}

func TestARootServersCopyHoldsOnlyWhatTheFoldersOwnerCanRead(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("this needs root")
	}
	eachCopy(t, []string{"sub/roots", "secret", "sub/owners", "plain"}, func(t *testing.T, dir string, spec sandbox.Spec) {
		for _, name := range []string{"", "/sub", "/sub/owners"} {
			must(t, os.Chown(dir+name, 1234, 1234))
		}
		must(t, os.Chmod(dir+"/sub/roots", 0o600))
		must(t, os.Chmod(dir+"/sub/owners", 0o600))
		box := confined(t, spec)
		denied(t, box, "open(os.environ.get('SANDPIT_COPY', args[0]) + '/sub/roots')", dir)
		succeeds(t, box, enterCopy+"open('sub/owners', 'a').write('more')")
		python(t, box, enterCopy+"open('new', 'w'); os.rename('new', 'sub/roots')")
		if s := changes(t, box); s.old != "plain" {
			t.Errorf("got %+v", s)
		}
	})
}

func TestOnlyTheChangesToACopyCountAgainstTheDiskLimit(t *testing.T) {
	const write = `for i in range(int(args[0])): open('%s-%d' % (args[0], i), 'wb').write(b'x' * (1 << 20))`
	eachCopy(t, []string{"large", strings.Repeat("x", 6<<20)}, func(t *testing.T, dir string, spec sandbox.Spec) {
		spec.Limits = sandboxtest.Limits
		spec.Limits.Disk = 8 << 20
		box := confined(t, spec)
		succeeds(t, box, enterCopy+write, "6")
		if exit, output := python(t, box, enterCopy+write+"\nawait_kill()", "5"); !exit.OutOfDisk && !strings.Contains(output, "No space left") {
			t.Errorf("got %+v: %s", exit, output)
		}
		succeeds(t, control(t), write, "11")
		if box.Copies[0].Overlay {
			return
		}
		spec.Limits.Disk = 4 << 20
		if _, err := sandboxtest.Backend(t).Start(t.Context(), spec); err == nil || !strings.Contains(err.Error(), "raise --disk") {
			t.Errorf("a folder past the limit got %v", err)
		}
	})
}

func TestTheChangesToAnOverlayAreFoundWithoutLookingElsewhere(t *testing.T) {
	eachCopy(t, []string{"a/f", "", "b/f", "", "b/g", ""}, func(t *testing.T, _ string, spec sandbox.Spec) {
		box := confined(t, spec)
		succeeds(t, box, enterCopy+"open('b/f', 'w').write('new')")
		want := "a b b/f"
		if release, _ := os.ReadFile("/proc/sys/kernel/osrelease"); tier(t) == "namespaces" && spec.Hidden == nil && sandbox.KernelAtLeast(string(release), 6, 6) {
			want = "b b/f"
		}
		if got := strings.Join(changes(t, box).paths, " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
