package gomod

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/mod/module"

	"github.com/sandpit/sandpit/internal/packages"
)

var versionPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9.+_-]*$`) })

func (Ecosystem) Parse(text string) (packages.Spec, string, bool) {
	s, ok := parseSpec(text)
	return s, "github.com/google/uuid@v1.6.0", ok
}

func parseSpec(text string) (packages.Spec, bool) {
	name, version, pinned := strings.Cut(text, "@")
	isPattern := strings.Contains(name, "...")
	isFile := strings.HasSuffix(name, ".go") && !strings.Contains(name, "/")
	if module.CheckImportPath(name) != nil || !isRemoteImport(name) || isPattern || isFile {
		return packages.Spec{}, false
	}
	if pinned && !versionPattern().MatchString(version) {
		return packages.Spec{}, false
	}
	if pinned && version[0] <= '9' && strings.Contains(version, ".") {
		version = "v" + version
	}
	return packages.Spec{Kind: Kind, Name: name, Version: version}, true
}

// isRemoteImport applies Go's rule that only a standard package has no dot in its first element.
func isRemoteImport(path string) bool {
	host, _, _ := strings.Cut(path, "/")
	return strings.Index(host, ".") > 0 && module.CheckPath(host) == nil
}

func inModule(importPath, module string) bool { return strings.HasPrefix(importPath+"/", module+"/") }

// meets knows that a module that was named is installed whole, and of any other only what was imported.
func meets(p *packages.Part, s packages.Spec) bool {
	holds := func(have packages.Spec) bool {
		return have.Origin == packages.Declared && strings.HasPrefix(s.Name, have.Name+"/")
	}
	if s.Origin != packages.Declared && slices.ContainsFunc(p.Specs, holds) {
		return true
	}
	version, installed := p.Packages[s.Name]
	wasWanted := slices.ContainsFunc(p.Specs, func(have packages.Spec) bool { return have.Name == s.Name })
	return installed && wasWanted && (s.Version == "" || s.Version == version)
}
