package esbuild

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strconv"
	"strings"
)

// aliases are a tsconfig.json's "paths" and "baseUrl", which give the request's files names that look like packages.
type aliases struct {
	BaseURL string
	Paths   map[string][]string
	// files is sorted.
	files []string
}

var (
	configComment = pattern(`("(?:[^"\\]|\\.)*")|//.*|/\*(?s:.*?)\*/`)
	trailingComma = pattern(`("(?:[^"\\]|\\.)*")|,(\s*[\]}])`)
)

// readAliases returns nil if there are none. A broken config is left for esbuild to report.
func readAliases(request Request) *aliases {
	if request.Config == "" {
		return nil
	}
	text := trailingComma().ReplaceAllString(configComment().ReplaceAllString(request.Config, "$1"), "$1$2")
	var config struct{ CompilerOptions aliases }
	a := &config.CompilerOptions
	if json.Unmarshal([]byte(text), &config) != nil || a.BaseURL == "" && len(a.Paths) == 0 {
		return nil
	}
	a.files = slices.Sorted(slices.Values(request.Files))
	return a
}

// find returns the file that specifier stands for, or "". As in TypeScript, the pattern with the longest start wins.
func (a *aliases) find(specifier string) string {
	if specifier == "" || strings.ContainsAny(specifier[:1], "./") {
		return ""
	}
	targets, exact := a.Paths[specifier]
	best, rest := "", ""
	for key := range a.Paths {
		start, end, wild := strings.Cut(key, "*")
		after, starts := strings.CutPrefix(specifier, start)
		middle, ends := strings.CutSuffix(after, end)
		if !exact && wild && starts && ends && cmp.Or(len(start)-strings.Index(best, "*"), strings.Compare(key, best)) > 0 {
			best, rest, targets = key, middle, a.Paths[key]
		}
	}
	for _, target := range targets {
		if file := a.complete(strings.Replace(target, "*", rest, 1)); file != "" {
			return file
		}
	}
	if a.BaseURL == "" || !IsPackage(specifier) {
		return ""
	}
	return a.complete(specifier)
}

func (a *aliases) complete(name string) string {
	name = path.Join(a.BaseURL, name)
	candidates := []string{name}
	if extension := path.Ext(name); strings.Contains(extension, "js") {
		candidates = append(candidates, strings.TrimSuffix(name, extension)+strings.Replace(extension, "js", "ts", 1))
	}
	for _, stem := range []string{name, path.Join(name, "index")} {
		candidates = append(candidates, stem+".ts", stem+".tsx", stem+".js", stem+".jsx")
	}
	for _, candidate := range candidates {
		if _, found := slices.BinarySearch(a.files, candidate); found {
			return candidate
		}
	}
	return ""
}

// resolve puts relative paths in place of the aliases that code, esbuild's output for the file from, imports.
func (a *aliases) resolve(code, from string) string {
	up := cmp.Or(strings.Repeat("../", strings.Count(from, "/")), "./")
	var out strings.Builder
	for _, s := range split(code) {
		matches := staticImport().FindAllStringSubmatchIndex(s.text, 1)
		if matches == nil && (strings.Contains(s.text, "require") || strings.Contains(s.text, "import(")) {
			matches = importCall().FindAllStringSubmatchIndex(s.text, -1)
		}
		done := 0
		for _, at := range matches {
			if at[2] < 0 {
				continue
			}
			if file := a.find(s.text[at[2]:at[3]]); file != "" {
				out.WriteString(s.text[done:at[2]-1] + strconv.Quote(up+file))
				done = at[3] + 1
			}
		}
		out.WriteString(s.text[done:])
	}
	return out.String()
}
