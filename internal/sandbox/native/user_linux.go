package native

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
)

type idRange struct{ first, count int }

// Ranges that no account, container manager or systemd uses: one for a whole machine, and one for a container with 16-bit ids.
var spareRanges = []idRange{{2_000_000_000, 1 << 20}, {60578, 600}}

var spareIDs = sync.OnceValues(func() (idRange, error) {
	if os.Geteuid() != 0 {
		return idRange{}, nil
	}
	uids, uidErr := os.ReadFile("/proc/self/uid_map")
	gids, gidErr := os.ReadFile("/proc/self/gid_map")
	if errors.Join(uidErr, gidErr) != nil {
		return spareRanges[0], nil // A kernel without user namespaces has every id.
	}
	return chooseIDs(string(uids), string(gids))
})

// chooseIDs picks the ids that root can run programs as. It picks none for a root that is an ordinary user outside.
func chooseIDs(uidMap, gidMap string) (idRange, error) {
	for _, spare := range spareRanges {
		if mapped(uidMap, spare) >= 0 && mapped(gidMap, spare) >= 0 {
			return spare, nil
		}
	}
	if mapped(uidMap, idRange{0, 1}) > 0 {
		return idRange{}, nil
	}
	return idRange{}, sandbox.Refuse("this user namespace has no id but root's to run programs as; start Sandpit as an ordinary user")
}

// mapped gives the outer id of the first of ids, or -1 when they are not all in the map.
func mapped(idMap string, ids idRange) int {
	for line := range strings.Lines(idMap) {
		var inner, outer, count int
		if _, err := fmt.Sscan(line, &inner, &outer, &count); err == nil && inner <= ids.first && ids.first+ids.count <= inner+count {
			return outer + ids.first - inner
		}
	}
	return -1
}

// SharedID is the uid and gid of a root server's programs, where namespaces keep
// them apart. It is 0 for any other server, whose programs run as it does.
func SharedID() (int, error) {
	ids, err := spareIDs()
	return ids.first, err
}

var (
	firstID = rand.Int32()
	nextID  atomic.Int32
)

// FreshID is SharedID for a sandbox that should have an id to itself.
func FreshID() (int, error) {
	ids, err := spareIDs()
	if ids.count == 0 {
		return 0, err
	}
	return ids.first + 1 + int(uint32(firstID+nextID.Add(1)))%(ids.count-1), nil
}

// HandOver gives id the view's writable folders of Sandpit's own, with what they hold.
func HandOver(view sandbox.View, id int) error {
	for _, mount := range view.Mounts {
		if id != 0 && mount.Writable && mount.Kind == sandbox.Own {
			if err := handOver(mount.Real, id); err != nil {
				return fmt.Errorf("handing over %s: %w", mount.Source, err)
			}
		}
	}
	return nil
}

func handOver(dir string, id int) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for rel := range safefs.Walk(root, ".", func(string, fs.FileInfo) bool { return true }) {
		if err := root.Lchown(rel, id, id); err != nil {
			return err
		}
	}
	return root.Lchown(".", id, id)
}
