package patch

import (
	"bytes"
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sandpit/sandpit/internal/safefs"
)

const maxIndex = 256 << 20

// A repository is the host's git repository around a mount, or one within it.
// Where there is none, it is the mount and holds nothing.
type repository struct {
	top, gitDir string
	// within leads from top to the mount. For a repository within the mount, nestedAt leads back, and ends in a slash.
	within, nestedAt string
	newHash          func() hash.Hash
	// tracked is sorted, and nil if the index cannot be read. It is read only for an ignored file that the host has.
	tracked func() []string
}

// RepositoryOf returns the top of the git repository that dir lies in, or nothing.
func RepositoryOf(dir string) string {
	for ; filepath.Dir(dir) != dir; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(gitDirOf(dir), "HEAD")); err == nil {
			return dir
		}
	}
	return ""
}

// gitDirOf follows the file that stands for .git in a worktree or a submodule.
func gitDirOf(top string) string {
	text, _ := safefs.ReadFile(top, ".git", 4096)
	dir, ok := strings.CutPrefix(strings.TrimSpace(string(text)), "gitdir: ")
	if !ok {
		dir = ".git"
	}
	if filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(top, dir)
}

var usesSHA256 = regexp.MustCompile(`(?im)^\s*objectformat\s*=\s*sha256`)

func openRepository(mount string) *repository {
	r := repositoryAt(cmp.Or(RepositoryOf(mount), mount))
	within, _ := filepath.Rel(r.top, mount) // Both are absolute, and on one drive.
	r.within = filepath.ToSlash(within)
	return r
}

// openNested returns the submodule or other repository whose top is the mount's folder rel, or nil.
func openNested(mount, rel string) *repository {
	top := filepath.Join(mount, rel)
	if _, err := os.Lstat(filepath.Join(top, ".git")); err != nil {
		return nil
	}
	r := repositoryAt(top)
	r.nestedAt = rel + "/"
	return r
}

func repositoryAt(top string) *repository {
	r := &repository{top: top, gitDir: gitDirOf(top), newHash: sha1.New}
	if usesSHA256.Match(r.read("config", 1<<20)) {
		r.newHash = sha256.New
	}
	r.tracked = sync.OnceValue(func() []string { return indexPaths(r.read("index", maxIndex), r.newHash().Size()) })
	return r
}

// read returns nothing for a file of git's that cannot be read.
func (r *repository) read(name string, limit int64) []byte {
	data, _ := safefs.ReadFile(r.gitDir, name, limit)
	return data
}

// tracks says whether the index has the mount's file rel, or any beneath it.
func (r *repository) tracks(rel string) (tracked, known bool) {
	paths, name := r.tracked(), path.Join(r.within, strings.TrimPrefix(rel, r.nestedAt))
	_, found := slices.BinarySearch(paths, name)
	next, _ := slices.BinarySearch(paths, name+"/")
	return found || next < len(paths) && strings.HasPrefix(paths[next], name+"/"), paths != nil
}

// indexPaths reads versions 2 to 4 of gitformat-index(5). It returns nil for any other, and for a split index.
func indexPaths(index []byte, hashSize int) []string {
	const header, statSize, extended = 12, 40, 0x4000
	if len(index) < header || string(index[:4]) != "DIRC" {
		return nil
	}
	version, count := binary.BigEndian.Uint32(index[4:]), binary.BigEndian.Uint32(index[8:])
	paths, previous, rest, room := []string{}, "", index[header:], maxIndex
	for range count {
		at := statSize + hashSize + 2
		if version < 2 || version > 4 || len(rest) < at+4 {
			return nil
		}
		if binary.BigEndian.Uint16(rest[at-2:])&extended != 0 {
			at += 2
		}
		kept := 0
		if version == 4 {
			// A name begins with that before it, less a count of bytes that is written in git's own varint.
			dropped := -1
			for more := true; more && at < len(rest) && dropped <= len(previous); at++ {
				dropped, more = (dropped+1)<<7|int(rest[at]&0x7f), rest[at]&0x80 != 0
			}
			kept = len(previous) - dropped
		}
		name, _, ok := bytes.Cut(rest[at:], []byte{0})
		if at += len(name) + 1; version < 4 {
			at = (at + 7) &^ 7
		}
		if room -= kept + len(name); !ok || kept < 0 || at > len(rest) || room < 0 {
			return nil
		}
		previous, rest = previous[:kept]+string(name), rest[at:]
		paths = append(paths, previous)
	}
	if bytes.HasPrefix(rest, []byte("link")) {
		return nil
	}
	return paths
}
