package docker

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

// contextAddress is where the docker command would connect, or "" for its default.
// Colima's profiles, Lima and Rancher Desktop on Linux announce themselves only so.
func contextAddress(home string, getenv func(string) string) string {
	dir := cmp.Or(getenv("DOCKER_CONFIG"), filepath.Join(home, ".docker"))
	read := func(file string, into any) {
		if data, err := os.ReadFile(filepath.Join(dir, file)); err == nil && filepath.IsAbs(dir) {
			_ = json.Unmarshal(data, into) // The usual places remain.
		}
	}
	var config struct{ CurrentContext string }
	read("config.json", &config)
	name := cmp.Or(getenv("DOCKER_CONTEXT"), config.CurrentContext)
	var meta struct {
		Endpoints struct{ Docker struct{ Host string } }
	}
	read(fmt.Sprintf("contexts/meta/%x/meta.json", sha256.Sum256([]byte(name))), &meta)
	return meta.Endpoints.Docker.Host
}
