package pypi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sandpit/sandpit/internal/packages"
)

// A lockFormat is one tool's lock file.
type lockFormat struct {
	name string
	// update is how to make it anew.
	update string
	parse  func(content string) (lockFile, error)
}

const pylockFile = "pylock.toml"

// lockFormats are in order of preference.
var lockFormats = []lockFormat{
	{"uv.lock", `run "uv lock"`, parseUVLock},
	{pylockFile, "export it again", parsePylock},
	{"poetry.lock", `run "poetry lock"`, parsePoetryLock},
	{"pdm.lock", `run "pdm lock"`, parsePoetryLock},
	{"Pipfile.lock", `run "pipenv lock"`, parsePipfileLock},
}

func parseUVLock(content string) (lock lockFile, err error) {
	type dependency struct {
		Name, Marker string
		Extra        []string
	}
	var file struct {
		Version   int
		Python    string `toml:"requires-python"`
		Conflicts []any
		Package   []struct {
			Name, Version string
			Source        map[string]string
			Markers       []string `toml:"resolution-markers"`
			Dependencies  []dependency
			Groups        map[string][]dependency `toml:"dev-dependencies"`
			Sdist         struct{ Hash string }
			Wheels        []struct{ Hash string }
		}
	}
	if err := packages.DecodeTOML(content, &file); err != nil {
		return lock, err
	} else if file.Version != 1 {
		return lock, packages.BadSpec("Sandpit reads only the format that has version = 1")
	}
	texts := func(dependencies []dependency) (all []string) {
		for _, d := range dependencies {
			all = append(all, withMarker(d.Name+"["+strings.Join(d.Extra, ",")+"]", d.Marker))
		}
		return all
	}
	lock.python = file.Python
	for _, p := range file.Package {
		if cmp.Or(p.Source["editable"], p.Source["virtual"], p.Source["directory"]) == "." {
			lock.project, lock.wanted, lock.development = normalize(p.Name), texts(p.Dependencies), texts(p.Groups["dev"])
			continue
		}
		locked := lockedPackage{name: p.Name, version: p.Version, index: p.Source["registry"], hashes: []string{p.Sdist.Hash}}
		locked.outside = locked.index == ""
		// Where extras conflict, a version also depends on which of them are chosen.
		if len(file.Conflicts) == 0 {
			locked.markers = p.Markers
		}
		for _, wheel := range p.Wheels {
			locked.hashes = append(locked.hashes, wheel.Hash)
		}
		lock.packages = append(lock.packages, locked)
	}
	return lock, nil
}

// parsePylock reads PEP 751's format.
func parsePylock(content string) (lock lockFile, err error) {
	type download struct{ Hashes map[string]string }
	var file struct {
		Version  string   `toml:"lock-version"`
		Python   string   `toml:"requires-python"`
		Groups   []string `toml:"default-groups"`
		Packages []struct {
			Name, Version, Marker, Index string
			VCS, Archive, Directory      map[string]any
			Sdist                        download
			Wheels                       []download
		}
	}
	if err := packages.DecodeTOML(content, &file); err != nil {
		return lock, err
	} else if !strings.HasPrefix(file.Version, "1.") {
		return lock, packages.BadSpec(`Sandpit reads only the format that has lock-version = "1.x"`)
	}
	lock.python = file.Python
	for _, p := range file.Packages {
		if folder, ok := p.Directory["path"].(string); ok && path.Clean(folder) == "." {
			lock.project = normalize(p.Name)
			continue
		}
		marker := decideGroups(p.Marker, file.Groups)
		locked := lockedPackage{name: p.Name, version: p.Version, index: p.Index, markers: listOf(marker)}
		locked.outside = p.VCS != nil || p.Archive != nil || p.Directory != nil
		for _, each := range append(p.Wheels, p.Sdist) {
			locked.hashes = append(locked.hashes, "sha256:"+each.Hashes["sha256"])
		}
		lock.packages, lock.wanted = append(lock.packages, locked), append(lock.wanted, withMarker(p.Name, marker))
	}
	return lock, nil
}

var groupTerm = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`['"]([\w.-]+)['"] *(not +)?in +(extras|dependency_groups)`)
})

// decideGroups replaces the terms that only a lock's markers may have, for an install of some groups and no extras.
func decideGroups(marker string, groups []string) string {
	if len(marker) > packages.MaxSpecLength {
		return marker
	}
	return groupTerm().ReplaceAllStringFunc(marker, func(term string) string {
		m := groupTerm().FindStringSubmatch(term)
		if chosen := m[3] != "extras" && slices.Contains(groups, m[1]); chosen == (m[2] == "") {
			return "os_name != ''"
		}
		return "os_name == ''"
	})
}

// parsePoetryLock also reads PDM's, which is laid out alike.
func parsePoetryLock(content string) (lock lockFile, err error) {
	type download struct{ Hash string }
	var file struct {
		Package []struct {
			Name, Version, Marker string
			Markers               any
			Git, Path, URL        string
			Source                struct{ Type, URL string }
			Files                 []download
		}
		// Older versions list the files apart.
		Metadata struct{ Files map[string][]download }
	}
	if err := packages.DecodeTOML(content, &file); err != nil {
		return lock, err
	}
	for _, p := range file.Package {
		locked := lockedPackage{name: p.Name, version: p.Version, index: p.Source.URL}
		locked.markers = listOf(cmp.Or[any](p.Markers, p.Marker))
		locked.outside = p.Git+p.Path+p.URL != "" || p.Source.Type != "" && p.Source.Type != "legacy"
		for _, each := range slices.Concat(p.Files, file.Metadata.Files[p.Name], file.Metadata.Files[p.Name+" "+p.Version]) {
			locked.hashes = append(locked.hashes, each.Hash)
		}
		delete(file.Metadata.Files, p.Name)
		delete(file.Metadata.Files, p.Name+" "+p.Version)
		lock.packages = append(lock.packages, locked)
	}
	return lock, nil
}

func parsePipfileLock(content string) (lock lockFile, err error) {
	type section map[string]struct {
		Version, Markers, Index, Path string
		Hashes                        []string
	}
	var file struct {
		Meta struct {
			Sources []struct{ Name, URL string }
		} `json:"_meta"`
		Default, Develop section
	}
	if err := json.Unmarshal([]byte(content), &file); err != nil {
		offset := int64(0)
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			offset = syntax.Offset
		} else if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			offset = mistyped.Offset
		}
		return lock, packages.BadSpec("line %d is not valid", 1+strings.Count(content[:offset], "\n"))
	}
	indexes := map[string]string{}
	for _, source := range slices.Backward(file.Meta.Sources) {
		indexes[source.Name], indexes[""] = source.URL, source.URL
	}
	add := func(entries section) (wanted []string) {
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			p := entries[name]
			if p.Path == "." {
				lock.project = normalize(name)
				continue
			}
			wanted = append(wanted, withMarker(name, p.Markers))
			lock.packages = append(lock.packages, lockedPackage{
				name: name, version: strings.TrimLeft(p.Version, "="), index: indexes[p.Index],
				hashes: p.Hashes, outside: p.Version == "",
			})
		}
		return wanted
	}
	wanted, development := add(file.Default), add(file.Develop)
	lock.wanted, lock.development = wanted, development
	return lock, nil
}

func withMarker(text, marker string) string {
	if marker == "" {
		return text
	}
	return fmt.Sprintf("%s; %s", text, marker)
}
