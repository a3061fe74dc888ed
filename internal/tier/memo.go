package tier

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

// A memo keeps verdicts in the cache folder. Losing one costs a probe, and a
// wrong one a failed start, so its errors are of no interest.
type memo struct{ cacheDir string }

type note struct {
	Host string
	verdict
}

// host tells apart the machines, users and binaries that may share a cache folder.
func host() string {
	name, _ := os.Hostname()
	self, _ := os.Executable()
	return fmt.Sprint(name, " ", os.Geteuid(), " ", self)
}

func (m memo) path(tier string) string {
	return filepath.Join(m.cacheDir, "tier-"+tier+".json")
}

func (m memo) recall(tier string) verdict {
	var n note
	data, err := os.ReadFile(m.path(tier))
	if err != nil || json.Unmarshal(data, &n) != nil || n.Host != host() {
		return verdict{}
	}
	return n.verdict
}

func (m memo) remember(tier string, v verdict) {
	// An engine comes and goes, and asking for one costs little.
	if data, err := json.Marshal(note{host(), v}); err == nil && tier != Container {
		_ = os.WriteFile(m.path(tier), data, 0o600)
	}
}
