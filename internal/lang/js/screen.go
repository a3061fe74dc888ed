package js

import (
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/lang/js/esbuild"
)

// needsParse is false only when a parse could find nothing to act on. It looks
// for words, in linear time, so a comment or a string may make it true in vain.
func needsParse(request esbuild.Request, hasParams bool) bool {
	main := request.Sources[0]
	if request.Session || request.Deno || request.Names || hasParams || len(request.Sources) > 1 || esbuild.IsTyped(main.Path) {
		return true
	}
	return containsAny(main.Text, "handler", "Deno") ||
		!alwaysLocal(main.Text, "require") || !alwaysLocal(main.Text, "import") || reexports(main.Text)
}

func containsAny(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

func reexports(text string) bool {
	return strings.Contains(text, "from") && containsAny(text, "export ", "export{", "export*", "export\n", "export\t")
}

// alwaysLocal says whether each keyword in text is plainly followed by the specifier of a file or a built-in module.
func alwaysLocal(text, keyword string) bool {
	for {
		_, rest, found := strings.Cut(text, keyword)
		if !found {
			return true
		}
		text = rest
		if strings.HasPrefix(rest, ".main") || strings.HasPrefix(rest, ".meta") {
			continue
		}
		rest = rest[:min(len(rest), 300)]
		open := strings.IndexAny(rest, "\"'`/;")
		if open < 0 || rest[open] == '/' || rest[open] == ';' {
			return false
		}
		lead := strings.TrimSpace(rest[:open])
		specifier, _, closed := strings.Cut(rest[open+1:], rest[open:open+1])
		if !closed || esbuild.IsPackage(specifier) || lead != "(" && !strings.HasSuffix(lead, " from") {
			return false
		}
	}
}
