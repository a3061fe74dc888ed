package cpp

import (
	"slices"
	"strings"
)

// A recipe is one guess at how to build a program. Paths are as the compiler gets them.
type recipe struct {
	// sources are in the program's language, or in assembly. foreign are in the other of C and C++.
	sources, foreign []string
	// options are include folders and the like, and libraries the linker's -l options.
	options, libraries []string
	// objects are the linker's arguments for package unflushed.
	objects []string

	// spareFolders are options that are left out until a header is missed.
	spareFolders []string
	// These are left out until the linker misses a symbol, since such a file may be only data or a part of another.
	spareForeign, spareAssembly, included []string
	// otherMains are the sources besides the code that seem to define main.
	otherMains []string
	// lastResort says that the errors of the recipe before it were more to the point.
	lastResort bool
}

// correct changes the recipe in answer to a build's errors, or returns false. Each change can be made only once.
// The words are those of GNU's linkers, LLVM's and Apple's.
func (r *recipe) correct(errors string) bool {
	says := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(errors, word) })
	}
	// A header may be included under a condition that is false, or come without its library.
	found := slices.DeleteFunc(slices.Clone(r.libraries), func(l string) bool {
		return says("find "+l+":", "find "+l+"\n", "find library "+l+"\n", "found for "+l+"\n", "library '"+l[2:]+"' not found")
	})
	undefined := says("undefined reference", "undefined symbol", "Undefined symbols")
	switch {
	case len(found) < len(r.libraries):
		r.libraries = found
	case says(r.objects...):
		// They do not suit flags such as -m32 or -nostdlib.
		r.objects = nil
	case r.spareFolders != nil && says("No such file or directory", "file not found"):
		r.options, r.spareFolders = append(r.options, r.spareFolders...), nil
	case r.otherMains != nil && says("definition of `main'", "definition of 'main'", "symbol: main\n", "symbol '_main'"):
		r.sources = slices.DeleteFunc(r.sources, func(source string) bool { return slices.Contains(r.otherMains, source) })
		r.otherMains, r.lastResort = nil, true
	case undefined && len(r.spareForeign)+len(r.spareAssembly) > 0:
		r.foreign, r.sources = r.spareForeign, append(r.sources, r.spareAssembly...)
		r.spareForeign, r.spareAssembly = nil, nil
	case undefined && r.included != nil:
		r.sources = append(r.sources, r.included...)
		r.included, r.lastResort = nil, true
	default:
		return false
	}
	return true
}
