package safety

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestFoldersKeepTheirSetGroupID(t *testing.T) {
	dir := folder(t)
	succeeds(t, confined(t, operator(dir, true)), `import shutil
os.chdir(args[0])
os.makedirs("tree/inner"); open("tree/inner/file", "w").close()
os.chmod("tree", 0o2775)
os.fchmod(os.open("tree/inner", os.O_RDONLY), 0o2775)
shutil.copytree("tree", args[0] + "/copytree")
shutil.copytree("tree", os.environ["TMPDIR"] + "/away")
subprocess.run("cp -a tree cp && mkdir tar && tar -cf - -C tree . | tar -xpf - -C tar && mkdir -p -m 2775 mkdir/inner", shell=True, check=True)
if shutil.which("git"): subprocess.run(["git", "init", "-q", "--shared", "git"], check=True)`, dir)
	for _, name := range []string{"tree", "copytree", "cp", "tar", "mkdir"} {
		info, err := os.Stat(dir + "/" + name + "/inner")
		if must(t, err); info.Mode() != fs.ModeDir|fs.ModeSetgid|0o775 {
			t.Errorf("%s: got %v", name, info.Mode())
		}
	}
}

func TestNoFileBecomesSetID(t *testing.T) {
	dir := folder(t)
	box := confined(t, operator(dir, true))
	const prepare = `os.chdir(args[0]); name = str(time.time_ns()); fd = os.open(name, os.O_CREAT | os.O_RDWR)
`
	attempts := []string{
		`os.chmod(name, 0o2755)`,
		`os.fchmod(fd, 0o2755)`,
		`os.chmod(name, 0o6755, dir_fd=os.open(".", os.O_RDONLY))`,
		`os.chmod(f"/proc/self/fd/{fd}", 0o2755)`,
		`os.symlink(name, name + "link"); os.chmod(name + "link", 0o2755)`,
		`os.open(name + "new", os.O_CREAT, 0o2755)`,
		`os.mknod(name + "new", 0o102755)`,
		`assert libc.syscall(452, -100, name.encode(), 0o2755, 0) == 0  # fchmodat2`,
	}
	for _, code := range attempts {
		if exit, output := python(t, box, prepare+code, dir); exit.Code != 1 {
			t.Errorf("%s was not denied: %s", code, output)
		}
	}
	// The name is a folder's one moment and a file's the next.
	succeeds(t, box, prepare+`os.mkdir("other")
if os.fork() == 0:
    while libc.renameat2(-100, name.encode(), -100, b"other", 2) == 0: pass
    os._exit(0)
for _ in range(2000): libc.chmod(name.encode(), 0o6755)`, dir)
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() && info.Mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return nil // The last swap may still be under way.
	}))
	for _, code := range attempts[:len(attempts)-1] { // Older kernels lack the last.
		succeeds(t, control(t), prepare+code, folder(t))
	}
}

func TestSetGroupIDReachesOnlyWhatIsWritable(t *testing.T) {
	writable, readOnly := folder(t), folder(t, "inner/file", "")
	spec := operator(writable, true)
	spec.Mounts = append(spec.Mounts, operator(readOnly, false).Mounts...)
	box := confined(t, spec)
	denied(t, box, `os.chmod(args[0], 0o2777)`, readOnly+"/inner")
	denied(t, box, `os.chown(args[0], -1, os.getgid())`, readOnly+"/inner")
	if !traits(t).OwnRoot { // The guest shares the host's root, and checks where a path ends.
		return
	}
	// The guest, which makes the change, could follow its own links in /proc.
	succeeds(t, box, `
for path in [f"/proc/{os.getppid()}/root{args[0]}", *(f"/proc/{os.getppid()}/fd/{fd}" for fd in range(32))]:
    assert libc.chmod(path.encode(), 0o2777) != 0, path`, writable)
}
