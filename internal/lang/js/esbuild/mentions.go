package esbuild

import (
	"slices"
	"strings"
)

var (
	// definition matches the start of a statement that gives a name its value.
	definition = pattern(`^(?:export (?:default )?)?(?:(?:async )?function\*? (` + identifier + `)|` +
		`(?:(?:const|let|var) |(?:module\.)?exports\.)(` + identifier + `) = )`)
	// exportList matches a statement that only exports names.
	exportList = pattern(`^(?:export (?:default )?|module\.exports = |(?:module\.)?exports\.\w+ = )` +
		`(?:\{[\w$\s,:]*\}|` + identifier + `);\s*$`)
	defaultExport = pattern(`^(?:export default|module\.exports =) (?:async )?(?:function\*? ?)?(` + identifier + `)?`)
	// reference matches a name, the object that it is a property of, and what shows it to be a key or a method.
	reference = pattern(`(\.\.\.|exports\.|\.|(?m:^ *(?:async |static )*)|[{,] )?(` + identifier + `)(:|\(.*\) \{\n)?`)
)

// uncalled returns the entry functions that the program does not use itself.
// To export one, or to call it from its own body, is not to use it.
func uncalled(statements []statement) (names []string) {
	for _, name := range []string{"main", "handler"} {
		if !isUsed(name, statements) {
			names = append(names, name)
		}
	}
	for _, s := range statements {
		if match := defaultExport().FindStringSubmatch(s.text); match != nil &&
			(match[1] == "" || !isUsed(match[1], statements)) {
			return append(names, "default")
		}
	}
	return names
}

// acts says whether a statement does more than import, export or define.
func (s statement) acts() bool {
	// Such as a comment or "use strict".
	startsWithLiteral := mask(s.text)[0] == '"'
	return !s.isDeclaration() && !defaultExport().MatchString(s.text) && !startsWithLiteral
}

func (s statement) isDeclaration() bool {
	keywords := []string{"import", "export", "const", "let", "var", "class"}
	return slices.Contains(keywords, s.keyword()) || definition().MatchString(s.text)
}

func isUsed(name string, statements []statement) bool {
	return slices.ContainsFunc(statements, func(s statement) bool {
		if !strings.Contains(s.text, name) || exportList().MatchString(s.text) {
			return false
		}
		for _, defines := range [][]string{definition().FindStringSubmatch(s.text), defaultExport().FindStringSubmatch(s.text)} {
			if defines != nil && slices.Contains(defines[1:], name) {
				return false
			}
		}
		return refersTo(name, s.code())
	})
}

func refersTo(name, code string) bool {
	for code != "" {
		at := reference().FindStringSubmatchIndex(code)
		if at == nil {
			break
		}
		isProperty := at[2] >= 0 && code[at[2]:at[3]] == "."
		isKey := at[2] >= 0 && at[6] >= 0 && !strings.HasSuffix(code[at[2]:at[3]], ".") &&
			!strings.Contains(code[at[6]:at[7]], "function")
		if code[at[4]:at[5]] == name && !isProperty && !isKey {
			return true
		}
		code = code[at[5]:]
	}
	return false
}
