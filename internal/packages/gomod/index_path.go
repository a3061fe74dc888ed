package gomod

import (
	"path"
	"strings"

	"golang.org/x/mod/module"

	"github.com/sandpit/sandpit/internal/packages/gateway"
)

// The values of a request's File and Page. They end the paths of the module proxy protocol.
const (
	zipFile, modFile = ".zip", ".mod"

	listPage, latestPage, infoPage = "/@v/list", "/@latest", ".info"
)

// parseModulePath reads a path of the module proxy protocol.
func parseModulePath(file string) (r gateway.Request, ok bool) {
	escaped, rest, _ := strings.Cut(file, "/@")
	name, err := module.UnescapePath(escaped)
	if r.Package, r.Page = name, "/@"+rest; err != nil || r.Page == listPage || r.Page == latestPage {
		return r, err == nil
	}
	extension := path.Ext(rest)
	escaped, ok = strings.CutPrefix(strings.TrimSuffix(rest, extension), "v/")
	if r.Version, err = module.UnescapeVersion(escaped); !ok || err != nil {
		return r, false
	}
	if extension == infoPage {
		// Its version may be a branch, which moves.
		r.Page = infoPage
		return r, true
	}
	r.Page, r.File, r.Metadata = "", extension, extension == modFile
	return r, (extension == zipFile || extension == modFile) && module.CanonicalVersion(r.Version) == r.Version
}

// modulePath undoes parseModulePath.
func modulePath(r gateway.Request) string {
	name, _ := module.EscapePath(r.Package)
	if r.Version == "" {
		return name + r.Page
	}
	version, _ := module.EscapeVersion(r.Version)
	return name + "/@v/" + version + r.File + r.Page
}
