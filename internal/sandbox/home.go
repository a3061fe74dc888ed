package sandbox

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/sandpit/sandpit/internal/confine"
)

// HomeLinks makes the operator's mounts under the user's home appear under the
// sandbox's home too. inside gives a host path's name in the sandbox.
func HomeLinks(mounts []Mount, home string, inside func(string) string) []confine.Link {
	own, err := os.UserHomeDir()
	if err != nil {
		return nil
	}
	own = filepath.Clean(own)
	var shown []string
	for _, mount := range mounts {
		switch {
		case mount.Kind != Operator:
		case Within(own, mount.Source):
			// The sandbox keeps dot files of its own, for toolchains to write.
			entries, _ := os.ReadDir(own)
			for _, entry := range entries {
				if !strings.HasPrefix(entry.Name(), ".") {
					shown = append(shown, filepath.Join(own, entry.Name()))
				}
			}
		case Within(mount.Source, own):
			shown = append(shown, mount.Source)
		}
	}
	var links []confine.Link
next:
	for _, source := range shown {
		for _, other := range shown {
			if source != other && Within(source, other) {
				continue next
			}
		}
		links = append(links, confine.Link{Path: path.Join(home, filepath.ToSlash(source[len(own):])), Target: inside(source)})
	}
	return links
}
