package harness

import (
	"fmt"
	"path"
	"strconv"
	"strings"
)

// usualGoImports are the packages that tests get without an import, by name.
func usualGoImports() map[string]string {
	paths := map[string]string{}
	for _, name := range strings.Fields(`bytes encoding/json errors fmt log maps math math/rand os reflect slices sort strconv
		strings sync testing time github.com/stretchr/testify/assert github.com/stretchr/testify/require`) {
		paths[path.Base(name)] = name
	}
	return paths
}

// A goHeader is a file's package clause and imports. Graders join solution and tests into one file,
// so either may hold imports that only the other uses. Go refuses both a missing and an unused one.
type goHeader struct {
	*source
	packageName string
	imports     map[string]goImport
	// end is the first token after it.
	end int
}

type goImport struct {
	path string
	// start is its first token: the path, or a name before that.
	start int
}

func readGoHeader(s *source) *goHeader {
	h := &goHeader{source: s, imports: map[string]goImport{}}
	if s.at(0) == "package" {
		h.packageName, h.end = s.at(1), 2
	}
	for ; h.end < len(s.tokens) && !among(s.at(h.end), "func type var const"); h.end++ {
		imported, err := strconv.Unquote(s.at(h.end))
		if err != nil {
			continue
		}
		if name := s.at(h.end - 1); name == "." || isName(name) && name != "import" {
			h.imports[name] = goImport{imported, h.end - 1}
		} else {
			h.imports[goPackageName(imported)] = goImport{imported, h.end}
		}
	}
	return h
}

// goPackageName takes "math/rand/v2" and "gopkg.in/yaml.v3" for rand and yaml.
func goPackageName(imported string) string {
	name := path.Base(imported)
	if strings.TrimRight(name, "0123456789") == "v" {
		name = path.Base(path.Dir(imported))
	}
	name, _, _ = strings.Cut(name, ".")
	return name
}

// borrow returns the imports that h lacks and that the other file or the usual ones have.
// It blanks those that the other file had only for h.
func (h *goHeader) borrow(other *goHeader, usual map[string]string) string {
	var imports strings.Builder
	usedThere := map[string]bool{}
	for i := other.end; i < len(other.tokens); i++ {
		if other.qualifies(i) {
			usedThere[other.at(i)] = true
		}
	}
	seen := map[string]bool{}
	for i := h.end; i < len(h.tokens); i++ {
		name := h.at(i)
		// A name that first occurs on its own is a variable. testify has `assert := assert.New(t)`.
		if seen[name] || h.at(i-1) == "." || h.reads(i+1, ": = "+name+" .") {
			continue
		}
		seen[name] = true
		if !h.qualifies(i) {
			continue
		}
		theirs, isTheirs := other.imports[name]
		if isTheirs && !usedThere[name] {
			other.replace(theirs.start, "_ "+strings.TrimPrefix(other.at(theirs.start), name))
		}
		if _, has := h.imports[name]; has {
			continue
		}
		if isTheirs {
			fmt.Fprintf(&imports, "; import %s %q", name, theirs.path)
		} else if usual[name] != "" {
			fmt.Fprintf(&imports, "; import %q", usual[name])
		}
	}
	return imports.String()
}

// qualifies says whether token i could be a package's name before one that it exports.
func (h *goHeader) qualifies(i int) bool {
	exported := h.at(i + 2)
	return h.at(i+1) == "." && exported != "" && 'A' <= exported[0] && exported[0] <= 'Z' && h.at(i-1) != "."
}

// finish returns the file as one of package main, which messages call by name.
func (h *goHeader) finish(name, imports string) string {
	start := "/*line " + name + ":1:1*/"
	if h.packageName == "" {
		return "package main" + imports + "; " + start + h.String()
	}
	h.replace(1, "main"+imports)
	return start + h.String()
}
