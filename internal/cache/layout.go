package cache

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	storeFolder = "sandpit-store"
	formatLine  = "sandpit cache 1\n"
	// packagesMode lets in root's programs, which run as another user.
	packagesMode = 0o755
)

type folder struct {
	name string
	mode fs.FileMode
}

// folders are the store's own. Where sandboxes of another uid use real paths,
// they must be able to pass through work and Tools to a name that they were given.
func folders() []folder {
	return []folder{
		{string(Packages), packagesMode}, {string(Tools), 0o711}, {string(Builds), 0o700}, {string(Downloads), 0o700},
		{"records", 0o700}, {"locks", 0o700}, {"work", 0o711},
	}
}

// A wholeLayout spares each run a look at every folder: to add or remove one changes the root's time.
type wholeLayout struct {
	root, format fs.FileInfo
	generation   string
}

// settled describes a file of this user's whose next change will show in its time, or else is nil.
func settled(path string) fs.FileInfo {
	const coarsestTick = 2 * time.Second
	info, err := os.Lstat(path)
	if err != nil || !inodeOf(info).mine || time.Since(info.ModTime()).Abs() < coarsestTick {
		return nil
	}
	return info
}

func unchanged(before, now fs.FileInfo) bool {
	return before != nil && now != nil && before.ModTime().Equal(now.ModTime()) && os.SameFile(before, now)
}

// ensure returns the generation, after repairing the layout if it is not whole.
func (s *Store) ensure() (string, error) {
	root, format := settled(s.root), settled(s.path("format"))
	if last := s.layout.Load(); last != nil && unchanged(last.root, root) && unchanged(last.format, format) {
		return last.generation, nil
	}
	if generation, ok := s.layoutIntact(); ok {
		s.layout.Store(&wholeLayout{root, format, generation})
		return generation, nil
	}
	generation, err := s.repair()
	if err != nil {
		return "", fmt.Errorf("cannot use the cache folder %s: %w; choose another with --cache-dir", filepath.Dir(s.root), err)
	}
	return generation, nil
}

func (s *Store) layoutIntact() (generation string, ok bool) {
	if s.checkOwner() != nil {
		return "", false
	}
	for _, folder := range folders() {
		if info, err := os.Lstat(s.path(folder.name)); err != nil || !info.IsDir() {
			return "", false
		}
	}
	return s.readFormat()
}

func (s *Store) readFormat() (generation string, understood bool) {
	data, _ := os.ReadFile(s.path("format"))
	return strings.CutPrefix(string(data), formatLine)
}

// checkOwner refuses a store that another user could have planted programs in.
func (s *Store) checkOwner() error {
	info, err := os.Lstat(s.root)
	switch {
	case err != nil:
		return err
	case !info.IsDir():
		return fmt.Errorf("%s is not a folder", storeFolder)
	case !inodeOf(info).mine:
		return fmt.Errorf("%s belongs to another user", storeFolder)
	}
	return nil
}

func (s *Store) repair() (string, error) {
	private := fs.FileMode(0o700)
	if os.Geteuid() == 0 {
		private = 0o711
	}
	if err := makeFolder(s.root, private); err != nil {
		return "", err
	}
	if err := s.checkOwner(); err != nil {
		return "", err
	}
	lock := flock.New(s.path("format.lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer unlock(lock)
	if generation, ok := s.layoutIntact(); ok {
		return generation, nil
	}
	if _, understood := s.readFormat(); !understood {
		for _, child := range list(s.root) {
			if child == "format.lock" {
				continue
			}
			if err := removeTree(s.path(child)); err != nil {
				return "", err
			}
		}
	}
	// The mark changes first, so that nobody finds new folders under the old one.
	generation := rand.Text()
	if err := writeFile(s.path("format"), s.path("format.new"), formatLine+generation); err != nil {
		return "", err
	}
	for _, folder := range folders() {
		if err := makeFolder(s.path(folder.name), folder.mode); err != nil {
			return "", err
		}
	}
	return generation, nil
}

// writeFile replaces a file in one step.
func writeFile(path, temporary, content string) error {
	if err := os.WriteFile(temporary, []byte(content), 0o600); err != nil {
		_ = os.Remove(temporary)
		return err
	}
	return os.Rename(temporary, path)
}

// makeFolder is os.MkdirAll whatever the umask. Folders that exist keep their modes.
func makeFolder(path string, mode fs.FileMode) error {
	err := os.Mkdir(path, mode)
	if parent := filepath.Dir(path); errors.Is(err, fs.ErrNotExist) && parent != path {
		if err = makeFolder(parent, mode); err == nil {
			err = os.Mkdir(path, mode)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return os.Chmod(path, mode)
}

// list names what is in a folder. One that cannot be read is empty.
func list(dir string) []string {
	folder, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(-1)
	return names
}
