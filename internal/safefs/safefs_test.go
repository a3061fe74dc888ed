package safefs_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit/sandpit/internal/safefs"
)

func FuzzCheckPath(f *testing.F) {
	for _, seed := range []string{"a", "relevé de mai.txt", "a/b", "../a", "a/../../b", "/etc/x", "", ".", "a\x00b", "a//b", "..."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, rel string) {
		if safefs.CheckPath(rel) == nil && (filepath.ToSlash(filepath.Join("/w", rel)) != "/w/"+rel || strings.ContainsRune(rel, 0)) {
			t.Errorf("%q was accepted", rel)
		}
	})
}

func TestLinksAreNeverFollowed(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	victim := filepath.Join(outside, "victim")
	err := errors.Join(os.WriteFile(victim, []byte("kept"), 0o644), os.Symlink(victim, dir+"/file"), os.Symlink(outside, dir+"/folder"))
	if err != nil {
		t.Fatal(err)
	}
	for _, rel := range []string{"file", "folder/victim"} {
		if data, err := safefs.ReadFile(dir, rel, 100); err == nil {
			t.Errorf("%s gave %q", rel, data)
		}
		_, _ = safefs.Save(dir, rel, strings.NewReader("new"), 100, false)
	}
	if data, _ := os.ReadFile(victim); string(data) != "kept" {
		t.Errorf("the file outside holds %q", data)
	}
	if data, err := safefs.ReadFile(dir, "file", 100); string(data) != "new" {
		t.Errorf("the link was not replaced: %q, %v", data, err)
	}
}

func TestFailedSaveKeepsTheEarlierFile(t *testing.T) {
	dir := t.TempDir()
	path, err := safefs.Save(dir, "a/report", strings.NewReader("first"), 5, false)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := safefs.Save(dir, "a/report", strings.NewReader("second"), 5, false); !errors.Is(err, safefs.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
	data, _ := os.ReadFile(path)
	if left, _ := os.ReadDir(filepath.Dir(path)); string(data) != "first" || len(left) != 1 {
		t.Errorf("got %q among %v", data, left)
	}
}

func TestRemoveAllChangesNothingBehindALink(t *testing.T) {
	if os.Geteuid() <= 0 {
		t.Skip("no folder's permissions stop this user")
	}
	dir, outside := t.TempDir(), t.TempDir()
	if err := errors.Join(os.Mkdir(outside+"/folder", 0o500), os.Symlink(outside, dir+"/link"), os.Chmod(dir, 0o500)); err != nil {
		t.Fatal(err)
	}
	_ = safefs.RemoveAll(dir + "/link")
	if info, err := os.Stat(outside + "/folder"); err != nil || info.Mode().Perm() != 0o500 {
		t.Errorf("the folder outside is now %v, %v", info, err)
	}
	if err := os.Chmod(dir, 0o700); err != nil {
		t.Fatal(err)
	}
}
