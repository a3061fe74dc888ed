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
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/zeebo/blake3"
)

// An Area holds entries of one kind.
type Area string

const (
	// Packages holds package environments. Programs see no other area, or else only a Partition.
	Packages Area = "packages"
	// Builds holds callers' compiled programs. Only the host reads it.
	Builds Area = "builds"
	// Tools holds fetched tools and what compilers share, such as precompiled headers.
	Tools Area = "tools"
	// Downloads holds the files that programs' own package managers have fetched. Only the host reads it.
	Downloads Area = "downloads"
)

// Areas lists every area.
func Areas() []Area { return []Area{Packages, Builds, Tools, Downloads} }

// DefaultSize is the cap of a store that is opened with none.
const DefaultSize = 10 << 30

// A Store is one process's handle on a cache folder. It is safe for concurrent use.
type Store struct {
	root string
	size int64

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	flights  map[name]*flight
	verified map[name]verification

	// layout is the last one that was found whole.
	layout atomic.Pointer[wholeLayout]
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
	// With no home there is only a shared folder, where anyone may have taken the name.
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("sandpit-cache-%d", os.Geteuid()))
	_ = os.Mkdir(dir, 0o700)
	if info, err := os.Lstat(dir); err == nil && (!info.IsDir() || !inodeOf(info).mine) {
		return dir + "-" + rand.Text()
	}
	return dir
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
	s := &Store{root: root, size: size, flights: map[name]*flight{}, verified: map[name]verification{}}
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
	if _, err := s.ensure(); err == nil {
		_ = s.makePartition(area) // whoever uses the folder reports its absence
	}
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
