package tier

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

// A memo keeps in the cache folder which tiers have worked. Losing it costs a
// probe, and a wrong one a failed start, so its errors are of no interest.
//
// It keeps no failure. The process that met one may have been confined or short
// of something, and the next would get a weaker tier for it.
type memo struct{ cacheDir string }

type note struct{ WorksOn string }

// host tells apart the machines, users and binaries that may share a cache folder.
func host() string {
	name, _ := os.Hostname()
	self, _ := os.Executable()
	return fmt.Sprint(name, " ", os.Geteuid(), " ", self)
}

func (m memo) path(tier string) string {
	return filepath.Join(m.cacheDir, "tier-"+tier+".json")
}

func (m memo) works(tier string) bool {
	var n note
	data, err := os.ReadFile(m.path(tier))
	return err == nil && json.Unmarshal(data, &n) == nil && n.WorksOn == host()
}

func (m memo) remember(tier string) {
	// An engine comes and goes, and asking for one costs little.
	if data, err := json.Marshal(note{host()}); err == nil && tier != Container {
		_ = os.WriteFile(m.path(tier), data, 0o600)
	}
}

func (m memo) forget(tier string) { _ = os.Remove(m.path(tier)) }
