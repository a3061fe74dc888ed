package npm

import (
	_ "embed"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// What an environment has beside its node_modules.
const (
	importHookFile = "imports.cjs"
	wrapperFile    = "npm.cjs"
	// wrappersFolder has links to wrapperFile under the names of npm's commands.
	wrappersFolder = "wrappers"
)

var (
	//go:embed data/imports.cjs
	importHook []byte
	//go:embed data/npm.cjs
	wrapper []byte
)

// addLinks makes an environment's links. Where it cannot, as on Windows, only npm inside the run is the worse for it.
func addLinks(root *os.Root) {
	_ = root.Symlink("node_modules/.bin", "bin")
	for _, name := range []string{"npm", "npx"} {
		_ = safefs.Symlink(root, wrappersFolder+"/"+name, "../"+wrapperFile)
	}
}

// Expose leaves node_modules to the driver.
func (Ecosystem) Expose(e *packages.Environment, rt *toolchain.Runtime, p *packages.Part) error {
	e.Env = append(e.Env, "NODE_PATH="+p.Path(rt, "node_modules"))
	e.Bin = append(e.Bin, p.Path(rt, wrappersFolder), p.Path(rt, "node_modules", ".bin"))
	return nil
}

// ExposeForeign gives the working folder a node_modules of links, for tools that find packages by themselves.
// Its hook lets import find them from other folders too.
func (Ecosystem) ExposeForeign(e *packages.Environment, rt *toolchain.Runtime, p *packages.Part) {
	e.Env = append(e.Env, "NODE_OPTIONS=--require "+strconv.Quote(p.Path(rt, importHookFile)))
	e.Links.Root = p.Path(rt)
	for _, name := range slices.Sorted(maps.Keys(p.Packages)) {
		e.Links.Paths = append(e.Links.Paths, "node_modules/"+name)
	}
	if root, err := os.OpenRoot(p.Dir()); err == nil {
		defer root.Close()
		for command := range safefs.Walk(root, "node_modules/.bin", func(string, fs.FileInfo) bool { return false }) {
			e.Links.Paths = append(e.Links.Paths, command)
		}
	}
}
