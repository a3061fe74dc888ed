package mcpserver

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/mcpserver/tool"
)

// toolFolders are the names of folders that tools fill for their own use.
var toolFolders = strings.Fields(`.git .hg .svn __pycache__ node_modules site-packages .venv .tox .nox .eggs
	.cache .pytest_cache .mypy_cache .ruff_cache .hypothesis .ipynb_checkpoints
	.npm .pnpm-store .nyc_output .parcel-cache .turbo .gradle .m2 .zig-cache`)

// toolMarkers are files that show their folder to be a virtual environment or a cache, whatever its name.
var toolMarkers = []string{"pyvenv.cfg", "CACHEDIR.TAG"}

// withoutToolFolders takes tools' own files out of a list, and returns a note on them unless there are none.
func withoutToolFolders(files []sandpit.FileInfo) (kept []sandpit.FileInfo, note string) {
	marked := map[string]bool{}
	for _, file := range files {
		if folder, name := path.Split(file.Path); slices.Contains(toolMarkers, name) {
			marked[folder] = true
		}
	}
	found := map[string]bool{}
	for _, file := range files {
		if name := toolFolderOf(file.Path, marked); name != "" {
			found[printable(name)] = true
		} else {
			kept = append(kept, file)
		}
	}
	if len(kept) == len(files) {
		return files, ""
	}
	names := tool.List(slices.Sorted(maps.Keys(found)), 200)
	return kept, fmt.Sprintf("not listed: %s in %s", countFiles(len(files)-len(kept)), names)
}

// toolFolderOf returns the name of the outermost tool's folder on a file's path, or "".
func toolFolderOf(file string, marked map[string]bool) string {
	for rest := file; ; {
		name, after, isFolder := strings.Cut(rest, "/")
		if !isFolder {
			return ""
		}
		if rest = after; slices.Contains(toolFolders, name) || marked[file[:len(file)-len(rest)]] {
			return name
		}
	}
}

// A reportIcons has the names of the pictures that a coverage tool puts in its HTML report. Since a
// user's own picture may be called favicon.png, they count only beside a file that the tool alone writes.
type reportIcons struct{ beside, icons *regexp.Regexp }

var coverageReports = sync.OnceValue(func() (reports []reportIcons) {
	for beside, icons := range map[string]string{
		`keybd_closed\w*\.png`:   `(favicon_32|keybd_closed|keybd_open)\w*\.png`, // coverage.py
		`sort-arrow-sprite\.png`: `(favicon|sort-arrow-sprite)\.png`,             // istanbul, so also nyc, c8, jest and vitest
		`gcov\.css`:              `(amber|emerald|glass|ruby|snow|updown)\.png`,  // lcov
		`greenbar\.gif`:          `\w+\.gif`,                                     // JaCoCo
	} {
		reports = append(reports, reportIcons{regexp.MustCompile("^" + beside + "$"), regexp.MustCompile("^" + icons + "$")})
	}
	return reports
})

// reportIconsAmong returns a test for the icons of the coverage reports among files.
func reportIconsAmong(files []sandpit.FileInfo) (isIcon func(sandpit.FileInfo) bool) {
	icons := map[string]*regexp.Regexp{}
	for _, file := range files {
		folder, name := path.Split(file.Path)
		for _, report := range coverageReports() {
			if report.beside.MatchString(name) {
				icons[folder] = report.icons
			}
		}
	}
	return func(file sandpit.FileInfo) bool {
		folder, name := path.Split(file.Path)
		return icons[folder] != nil && icons[folder].MatchString(name)
	}
}
