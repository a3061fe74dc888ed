// Package cache is a store of immutable folders that several processes share.
//
//	DIR/sandpit-store/
//	    format            the layout's version, and a mark that is new whenever folders were made
//	    usage             an upper estimate of the entries' total size
//	    AREA/KEY/         an entry's files
//	    records/AREA-KEY  its size and language; the time is its last use, a shared lock its use now
//	    locks/AREA-KEY    held by whoever fills or removes it
//	    work/AREA-KEY.*/  an entry on its way in or out
//
// The kernel drops a dead process's locks, so a crash needs no recovery beyond
// emptying work. Nothing outside sandpit-store is ever removed.
package cache

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/gofrs/flock"
	"github.com/zeebo/blake3"
)

// An Area holds entries of one kind.
type Area string

const (
	// Packages holds package environments. It is the only area that programs see.
	Packages Area = "packages"
	// Builds holds callers' compiled programs. Only the host reads it.
	Builds Area = "builds"
	// Tools holds fetched tools and what compilers share, such as precompiled headers.
	Tools Area = "tools"
)

// Areas lists every area.
func Areas() []Area { return []Area{Packages, Builds, Tools} }

// DefaultSize is the cap of a store that is opened with none.
const DefaultSize = 10 << 30

const (
	storeFolder = "sandpit-store"
	formatLine  = "sandpit cache 1\n"
)

// A Store is one process's handle on a cache folder. It is safe for concurrent use.
type Store struct {
	root string
	size int64

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	flights map[name]*flight
	checks  map[name]check
}

// DefaultDir is the cache folder of a user who names none.
func DefaultDir() string {
	// Root's programs run as another user, who cannot enter root's home.
	if runtime.GOOS == "linux" && os.Geteuid() == 0 {
		return "/var/cache/sandpit"
	}
	if dir, err := os.UserCacheDir(); err == nil {
		return filepath.Join(dir, "sandpit")
	}
	return filepath.Join(os.TempDir(), fmt.Sprintf("sandpit-cache-%d", os.Geteuid()))
}

// Key is the BLAKE3 digest of a list. Where one part ends and the next begins is part of it.
func Key(parts ...string) string {
	hash := blake3.New()
	var length [8]byte
	for _, part := range parts {
		binary.LittleEndian.PutUint64(length[:], uint64(len(part)))
		_, _ = hash.Write(length[:])
		_, _ = hash.WriteString(part)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Open opens the store in dir, making it if need be. An empty dir and a zero size are the defaults.
func Open(dir string, size int64) (*Store, error) {
	if dir == "" {
		dir = DefaultDir()
	}
	if size <= 0 {
		size = DefaultSize
	}
	root, err := filepath.Abs(filepath.Join(dir, storeFolder))
	if err != nil {
		return nil, err
	}
	s := &Store{root: root, size: size, flights: map[name]*flight{}, checks: map[name]check{}}
	if _, err := s.ensure(); err != nil {
		return nil, err
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s, nil
}

// Close cancels the fills in progress and waits for them. Held entries stay held.
func (s *Store) Close() {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.running.Wait()
}

// Size is the store's cap in bytes.
func (s *Store) Size() int64 { return s.size }

// Dir is an area's folder. It is made again if it was deleted.
func (s *Store) Dir(area Area) string {
	_, _ = s.ensure() // whoever uses the folder reports its absence
	return s.path(string(area))
}

// Path is the folder that an entry has, or will have once it is filled.
func (s *Store) Path(area Area, key string) string { return s.path(string(area), key) }

// Generation changes when the areas' folders were made anew. A sandbox that
// mounted one before then would never see another entry.
func (s *Store) Generation() string {
	generation, _ := s.ensure()
	return generation
}

func (s *Store) path(parts ...string) string {
	return filepath.Join(append([]string{s.root}, parts...)...)
}

type folder struct {
	name string
	mode fs.FileMode
}

// folders are the store's own. Where sandboxes of another uid use real paths,
// they must be able to pass through work and Tools to a name that they were given.
func folders() []folder {
	return []folder{
		{string(Packages), 0o755}, {string(Tools), 0o711}, {string(Builds), 0o700},
		{"records", 0o700}, {"locks", 0o700}, {"work", 0o711},
	}
}

// ensure returns the generation, after repairing the layout if it is not whole.
func (s *Store) ensure() (string, error) {
	if generation, ok := s.whole(); ok {
		return generation, nil
	}
	generation, err := s.repair()
	if err != nil {
		return "", fmt.Errorf("cannot use the cache folder %s: %w; choose another with --cache-dir", filepath.Dir(s.root), err)
	}
	return generation, nil
}

func (s *Store) whole() (generation string, ok bool) {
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
	if generation, ok := s.whole(); ok {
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
