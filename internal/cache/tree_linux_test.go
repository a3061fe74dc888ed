package cache

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func secretFile(t *testing.T) (path string, untouched func()) {
	path = filepath.Join(t.TempDir(), "secret")
	must(t, os.WriteFile(path, make([]byte, 1<<20), 0o600))
	return path, func() {
		t.Helper()
		if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 {
			t.Fatalf("the file outside is now %v, %v", info, err)
		}
	}
}

func TestHostileEntryIsSealedAndRemovedWithoutFollowingIt(t *testing.T) {
	secret, untouched := secretFile(t)
	s := open(t, t.TempDir(), 0)
	put(t, s, "a", func(_ context.Context, dir string) error {
		at := func(name string) string { return filepath.Join(dir, name) }
		err := errors.Join(
			os.Symlink(secret, at("link")), os.Symlink(filepath.Dir(secret), at("folder link")),
			syscall.Mkfifo(at("pipe"), 0o666),
			os.Mkdir(at("shut"), 0o700), os.WriteFile(at("shut/data"), nil, 0), os.Link(at("shut/data"), at("twin")),
			os.WriteFile(at("tool"), nil, 0o700),
		)
		if os.Geteuid() == 0 {
			for _, name := range []string{".", "link", "shut", "twin", "tool"} {
				err = errors.Join(err, os.Lchown(at(name), 65534, 65534))
			}
		}
		return errors.Join(err, os.Chmod(at("shut"), 0), os.Chmod(at("tool"), 0o777|fs.ModeSetuid))
	})
	for name, want := range map[string]fs.FileMode{
		".": fs.ModeDir | 0o755, "shut": fs.ModeDir | 0o755, "shut/data": 0o644, "tool": 0o755, "link": fs.ModeSymlink | 0o777,
	} {
		info, err := os.Lstat(filepath.Join(s.Path(Packages, "a"), name))
		must(t, err)
		if info.Mode() != want || !inodeOf(info).mine {
			t.Errorf("%s is %v, %+v; want %v and ours", name, info.Mode(), inodeOf(info), want)
		}
	}
	if _, err := os.Lstat(filepath.Join(s.Path(Packages, "a"), "pipe")); err == nil {
		t.Error("a pipe, through which runs could talk, was published")
	}
	if size := sum(s.List()); size >= 1<<20 {
		t.Errorf("a link's target was counted: %d", size)
	}
	_, _, err := s.Clear(func(Item) bool { return true })
	must(t, err)
	wantKeys(t, s)
	untouched()
}

func TestEntriesThatCannotBeSealedAreRefused(t *testing.T) {
	secret, untouched := secretFile(t)
	s := open(t, t.TempDir(), 0)
	for want, fill := range map[string]func(dir string) error{
		"hard link":      func(dir string) error { return os.Link(secret, filepath.Join(dir, "x")) },
		"folder is gone": func(dir string) error { return errors.Join(os.Remove(dir), os.Symlink(filepath.Dir(secret), dir)) },
		"nested":         func(dir string) error { return os.MkdirAll(dir+strings.Repeat("/d", maxDepth+1), 0o700) },
	} {
		_, _, err := s.Fill(t.Context(), Packages, "", "a", func(_ context.Context, dir string) error { return fill(dir) })
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		wantKeys(t, s)
		untouched()
	}
}

func TestEntriesShareFilesByHardLink(t *testing.T) {
	s := open(t, t.TempDir(), 0)
	put(t, s, "wheel", files(1, 10))
	put(t, s, "environment", func(_ context.Context, dir string) error {
		return os.Link(filepath.Join(s.Path(Packages, "wheel"), "0"), filepath.Join(dir, "0"))
	})
	_, _, err := s.Clear(func(item Item) bool { return item.Key == "wheel" })
	must(t, err)
	if !has(s, "environment") {
		t.Fatal("the environment went with the wheel")
	}
}

func TestStoreIsPrivateWhateverTheUmask(t *testing.T) {
	for _, umask := range []int{0, 0o077} {
		dir := t.TempDir()
		old := syscall.Umask(umask)
		s := open(t, dir, 0)
		syscall.Umask(old)
		root := fs.FileMode(0o700)
		if os.Geteuid() == 0 {
			root = 0o711
		}
		for path, want := range map[string]fs.FileMode{s.root: root, s.Dir(Builds): 0o700, s.Dir(Packages): 0o755} {
			if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
				t.Errorf("umask %o: %s is not %o", umask, path, want)
			}
		}
	}
}

func TestStoreOfAnotherUserIsRefused(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a folder away")
	}
	dir := t.TempDir()
	must(t, os.Chown(open(t, dir, 0).root, 65534, 65534))
	if _, err := Open(dir, 0); err == nil || !strings.Contains(err.Error(), "another user") {
		t.Fatal(err)
	}
}
