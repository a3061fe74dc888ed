package tiers

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

// A record keeps in the cache folder which tiers have worked. Losing it costs a
// probe, and a wrong one a failed start, so its errors are of no interest.
//
// It keeps no failure. The process that met one may have been confined or short
// of something, and the next would get a weaker tier for it.
type record struct{ cacheDir string }

type note struct{ WorksOn string }

// host tells apart the machines, users and binaries that may share a cache folder.
func host() string {
	name, _ := os.Hostname()
	self, _ := os.Executable()
	return fmt.Sprint(name, " ", os.Geteuid(), " ", self)
}

func (r record) path(tier string) string {
	return filepath.Join(r.cacheDir, "tier-"+tier+".json")
}

func (r record) works(tier string) bool {
	var n note
	data, err := os.ReadFile(r.path(tier))
	return err == nil && json.Unmarshal(data, &n) == nil && n.WorksOn == host()
}

func (r record) remember(tier string) {
	if data, err := json.Marshal(note{host()}); err == nil {
		_ = os.WriteFile(r.path(tier), data, 0o600)
	}
}

func (r record) forget(tier string) { _ = os.Remove(r.path(tier)) }
