package cargo

import (
	"context"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
)

// standardNames come with the compiler, or are modules of std that a program has forgotten to bring in.
const standardNames = "std core alloc test proc_macro self super crate " +
	"any arch array ascii backtrace borrow boxed cell char clone cmp collections convert default env error ffi fmt fs future " +
	"hash hint io iter marker mem net ops option os panic path pin prelude primitive process ptr rc result slice str string " +
	"sync task thread vec atomic mpsc hash_map hash_set btree_map btree_set consts"

// usualModules are far more often a program's own, with the file left out, than the crates of these names.
const usualModules = "app common helper helpers lib main model models solution tests types util utils"

// maxModules bounds the program's modules that each unknown name is compared with, and maxName such a name.
const (
	maxModules = 1000
	maxName    = 64
)

type patternSet struct{ unresolved, source, sysroot, brought, module, number, ofStd *regexp.Regexp }

var patterns = sync.OnceValue(func() patternSet {
	const name = "`(?:r#)?([a-z][a-z0-9_]*)`"
	return patternSet{
		// Versions of rustc differ in their words.
		unresolved: regexp.MustCompile(`(?:unresolved imports?|unlinked crate|undeclared crate or module|` +
			`module or crate|external crate|find crate for|missing crate) ` + name +
			`|could not find ` + name + ` in the list of imported crates`),
		source: regexp.MustCompile(`(?m)^ *\d+ [|+~-].*$`),
		// The toolchain has a libc and others of its own, which programs may not use.
		sysroot: regexp.MustCompile(`(?s)rustc_private.*?extern crate ([a-z][a-z0-9_]*)`),
		brought: regexp.MustCompile(`use (?:std|core|alloc|crate|super|self)(?:::\w+)*::(\w+)(?:;| as )`),
		module:  regexp.MustCompile(`\bmod\s+(\w{1,64})\s*[;{]`),
		number:  regexp.MustCompile(`^[iuf]\d+$`),
		ofStd: regexp.MustCompile(`\b(?:time::(?:\{[^}]*)?(?:Instant|Duration|SystemTime|UNIX_EPOCH)|` +
			`num::(?:\{[^}]*)?(?:Parse(?:Int|Float)Error|Wrapping|Saturating|NonZero))`),
	}
})

// MissingImports takes the crates from rustc's errors, so that only rustc reads the
// program, and one that compiles without crates costs nothing.
func (Ecosystem) MissingImports(need packages.Need, diagnostics string) (names []string) {
	for report := range strings.SplitSeq("\n"+diagnostics, "\nerror[") {
		// Warnings and the summary follow an empty line.
		report, _, _ = strings.Cut(report, "\n\n")
		if strings.HasPrefix(report, "E0") {
			names = append(names, unresolvedIn(report)...)
		}
	}
	if names = packages.SplitList(strings.Join(names, " ")); len(names) == 0 {
		return nil
	}
	own, modules := ownNames(need)
	return slices.DeleteFunc(names, func(name string) bool {
		mistypes := func(module string) bool { return len(name) > 3 && levenshtein.ComputeDistance(name, module) < 2 }
		return len(name) > maxName || own[name] || slices.Contains(strings.Fields(standardNames+" "+usualModules), name) ||
			patterns().number.MatchString(name) || slices.ContainsFunc(modules, mistypes)
	})
}

// unresolvedIn gives the names that one error cannot find, unless rustc knows where they are.
func unresolvedIn(report string) (names []string) {
	p := patterns()
	if match := p.sysroot.FindStringSubmatch(report); match != nil {
		return match[1:]
	}
	var known []string
	for _, match := range p.brought.FindAllStringSubmatch(report, -1) {
		known = append(known, match[1])
	}
	for _, match := range p.unresolved.FindAllStringSubmatch(p.source.ReplaceAllString(report, ""), -1) {
		name := match[1] + match[2]
		// These two are modules of std and well-known crates.
		if name == "time" || name == "num" {
			if !strings.HasPrefix(p.ofStd.FindString(report), name) {
				names = append(names, name)
			}
		} else if !slices.Contains(known, name) {
			names = append(names, name)
		}
	}
	return names
}

// ownNames gives the names that mean something of the request's own, and those of them that are modules.
func ownNames(need packages.Need) (own map[string]bool, modules []string) {
	own = map[string]bool{}
	for _, file := range need.Files() {
		switch base := path.Base(file.Path); {
		case base == manifestFile:
			for _, name := range localCrates(file.Data) {
				own[libraryName(name)] = true
			}
		case path.Ext(base) == ".rs":
			// The file may lack its "mod" line.
			own[path.Base(strings.TrimSuffix(strings.TrimSuffix(file.Path, "/mod.rs"), ".rs"))] = true
			for _, match := range patterns().module.FindAllSubmatch(file.Data, maxModules-len(modules)) {
				own[string(match[1])], modules = true, append(modules, string(match[1]))
			}
		}
	}
	return own, modules
}

func (Ecosystem) AddImports(need packages.Need, specs []packages.Spec) []packages.Spec {
	if len(need.Imports) == 0 {
		return specs
	}
	listed := listedCrates(need)
	for _, name := range need.Imports {
		isNamed := func(s packages.Spec) bool { return s.Kind == Kind && libraryName(s.Name) == name }
		if slices.ContainsFunc(specs, isNamed) {
			continue
		}
		if s, ok := listed[name]; ok {
			specs = append(specs, s)
		} else if s, ok := parseSpec(name); ok {
			s.Origin = packages.Inferred
			specs = append(specs, s)
		}
	}
	return specs
}

func (Ecosystem) Provides(p *packages.Part, module string) bool { return p.Libraries[module] != "" }

// spelling gives the registry's name for a crate that a program calls by name, where "_" stands for "-" too.
func (c *server) spelling(ctx context.Context, name string) (string, error) {
	dashed := strings.ReplaceAll(name, "_", "-")
	if c.WhyBarred(dashed) == "" {
		if _, err := c.entry(ctx, name); !errors.Is(err, gateway.ErrNotFound) {
			return name, err
		}
	}
	_, err := c.entry(ctx, dashed)
	return dashed, err
}
