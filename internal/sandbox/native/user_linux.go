package native

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"

	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// nobody is the id that systems keep for what should own nothing.
const nobody = 65534

// SpareID is the uid and gid of a root server's programs: one that no account,
// container manager or systemd uses, where the system has it. It is 0 for any
// other server, whose programs run as it does.
var SpareID = sync.OnceValues(func() (int, error) { return runAs(2_000_000_000, nobody) })

// NobodyID is SpareID for a sandbox that reads the host's passwd, in which programs expect to find themselves.
var NobodyID = sync.OnceValues(func() (int, error) { return runAs(nobody) })

func runAs(choices ...int) (int, error) {
	if os.Geteuid() != 0 {
		return 0, nil
	}
	uids, uidErr := os.ReadFile("/proc/self/uid_map")
	gids, gidErr := os.ReadFile("/proc/self/gid_map")
	if errors.Join(uidErr, gidErr) != nil {
		return choices[0], nil // A kernel without user namespaces has every id.
	}
	return chooseID(string(uids), string(gids), choices)
}

// chooseID picks the first choice that exists. It picks none for a root that is an ordinary user outside.
func chooseID(uidMap, gidMap string, choices []int) (int, error) {
	for _, id := range choices {
		if outerID(uidMap, id) > 0 && outerID(gidMap, id) > 0 {
			return id, nil
		}
	}
	if outerID(uidMap, 0) > 0 {
		return 0, nil
	}
	return 0, errors.New("this user namespace has no id but root's to run programs as; start Sandpit as an ordinary user")
}

// outerID is what a map makes of id, or -1.
func outerID(idMap string, id int) int {
	for line := range strings.Lines(idMap) {
		var inner, outer, count int
		if _, err := fmt.Sscan(line, &inner, &outer, &count); err == nil && inner <= id && id < inner+count {
			return outer + id - inner
		}
	}
	return -1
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
