package npm

import (
	"os"
	"path/filepath"

	"github.com/sandpit/sandpit/internal/toolchain"
)

// NodeDir gives the value of npm's setting "nodedir" for a Node toolchain: the folder that has include/node.
// Without that setting node-gyp downloads the headers, which no sandbox lets it do. It is "" where Node came without them.
func NodeDir(node *toolchain.Toolchain) string {
	if node.Image != "" {
		// Node's own images have it there.
		return "/usr/local"
	}
	if _, err := os.Stat(filepath.Join(node.Root, "include", "node", "node.h")); err != nil {
		return ""
	}
	return node.Root
}
