package cpp

import (
	"bytes"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sandpit/sandpit/internal/lang/layout"
	"github.com/sandpit/sandpit/internal/toolchain"
)

var (
	directive = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\s*#\s*(?:include\s*([<"])([^>"]+)|pragma\s+omp\b)`)
	})
	mainFunction = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\w\s+main\s*\(`) })
)

// sources is what the lines of a program's files say. No macro or comment is understood, so each finding is a guess.
type sources struct {
	program *toolchain.Program
	plainC  bool
	// files holds the request's files by path, and named their paths by their last part.
	files map[string][]byte
	named map[string][]string
	// given are the include folders that the compiler is told of anyway.
	given []string

	// read holds the files that the compiler may read, and included those that an #include names.
	read, included map[string]bool
	// found holds what each name in an #include leads to from outside its own folder, by its opening mark and the name.
	found map[string]string
	// These are as in a recipe.
	options, libraries, spareFolders []string
}

func scan(p *toolchain.Program, plainC bool) *sources {
	s := &sources{
		program: p, plainC: plainC, files: map[string][]byte{}, named: map[string][]string{}, given: []string{"."},
		read: map[string]bool{}, included: map[string]bool{}, found: map[string]string{},
	}
	for _, file := range p.Files {
		name := path.Clean(file.Path)
		s.files[name], s.named[path.Base(name)] = file.Data, append(s.named[path.Base(name)], name)
	}
	for i, flag := range p.Flags {
		if i > 0 && p.Flags[i-1] == "-I" {
			s.given = append(s.given, flag)
		} else if folder, found := strings.CutPrefix(flag, "-I"); found && folder != "" {
			s.given = append(s.given, folder)
		}
	}
	for _, name := range slices.Concat(p.Sources, s.foreign()) {
		s.visit(path.Clean(name))
	}
	return s
}

// foreign returns the files in the other of C and C++.
func (s *sources) foreign() []string {
	if s.plainC {
		return s.withExtension(".cpp", ".cc", ".cxx", ".c++")
	}
	return s.withExtension(".c")
}

func (s *sources) withExtension(extensions ...string) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(s.files)) {
		if slices.Contains(extensions, path.Ext(name)) {
			names = append(names, layout.AsOperand(name))
		}
	}
	return names
}

func (s *sources) visit(name string) {
	if s.read[name] {
		return
	}
	s.read[name] = true
	for line := range bytes.Lines(s.files[name]) {
		if bytes.IndexByte(line, '#') < 0 {
			continue
		}
		match := directive().FindSubmatch(line)
		if match == nil {
			continue
		} else if match[1] == nil {
			addOnce(&s.options, "-fopenmp")
		} else if file := s.include(name, string(match[1]), string(match[2])); file != "" {
			s.included[file] = true
			s.visit(file)
		}
	}
}

// include returns the request's file that an #include in from names, or "" if it must be the system's.
func (s *sources) include(from, mark, name string) string {
	if beside := path.Join(path.Dir(from), name); mark == `"` && s.has(beside) {
		return beside
	}
	file, known := s.found[mark+name]
	if !known {
		file = s.search(mark, name)
		s.found[mark+name] = file
	}
	return file
}

// search also notes the folder or the library that the name needs.
func (s *sources) search(mark, name string) string {
	for _, folder := range s.given {
		if file := path.Join(folder, name); s.has(file) {
			return file
		}
	}
	for _, file := range s.named[path.Base(name)] {
		folder, found := strings.CutSuffix(file, "/"+name)
		switch {
		case !found:
			continue
		case mark == `"`:
			addOnce(&s.options, "-iquote./"+folder)
		case path.Base(folder) == "include":
			addOnce(&s.options, "-I./"+folder)
		default:
			// A project's util/time.h must not stand in for <time.h>.
			addOnce(&s.spareFolders, "-idirafter./"+folder)
		}
		return file
	}
	for _, option := range strings.Fields(systemOptions(name)) {
		if strings.HasPrefix(option, "-l") {
			addOnce(&s.libraries, option)
		} else {
			addOnce(&s.options, option)
		}
	}
	return ""
}

func (s *sources) has(name string) bool {
	_, found := s.files[name]
	return found
}

func addOnce(options *[]string, option string) {
	if !slices.Contains(*options, option) {
		*options = append(*options, option)
	}
}

// mention says whether a file that the compiler may read has one of the words.
func (s *sources) mention(words ...string) bool {
	for name := range s.read {
		if slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(s.files[name], []byte(word)) }) {
			return true
		}
	}
	return false
}

// recipe returns the first guess.
func (s *sources) recipe() *recipe {
	r := &recipe{sources: []string{s.program.Main}, options: s.options, libraries: s.libraries, spareFolders: s.spareFolders}
	hasMain := func(name string) bool { return mainFunction().Match(s.files[path.Clean(name)]) }
	isPart := func(name string) bool { return s.included[path.Clean(name)] }
	others := slices.DeleteFunc(slices.Clone(s.program.Sources), func(name string) bool { return name == s.program.Main })
	codeHasMain := len(others) > 0 && hasMain(s.program.Main)
	for _, name := range others {
		if isPart(name) {
			r.included = append(r.included, name)
			continue
		}
		if r.sources = append(r.sources, name); codeHasMain && hasMain(name) {
			r.otherMains = append(r.otherMains, name)
		}
	}
	r.spareForeign = slices.DeleteFunc(s.foreign(), func(name string) bool {
		return isPart(name) || hasMain(name) && hasMain(s.program.Main)
	})
	r.spareAssembly = slices.DeleteFunc(s.withExtension(".s", ".S"), isPart)
	return r
}
