package esbuild

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

// A Cell is one call of a session, rewritten so that what it declares outlives it.
// Each declaration has become an assignment to a global, which is also why one can be repeated.
type Cell struct {
	// Code evaluates to an async function. It takes what stands for import() and
	// import.meta, and returns the value of a final bare expression.
	Code string `json:"code"`
	// Map is for the code before it was rearranged: line i of Code was line Lines[i].
	Map   string `json:"map"`
	Lines []int  `json:"lines"`
	// Names are the globals to declare first, and Imports those to load.
	Names   []string `json:"names"`
	Imports []Import `json:"imports"`
}

// Import is an import statement.
type Import struct {
	From string `json:"from"`
	// Type is the statement's type attribute, such as "json".
	Type string `json:"type,omitempty"`
	// Bindings maps each local name to an exported one, or to "*".
	Bindings map[string]string `json:"bindings"`
}

// A cell runs as a script, which has neither import() nor import.meta of its own.
const cellImport, cellMeta = "sandpit$import", "sandpit$meta"

const forward = `%[1]s = globalThis.%[1]s; Reflect.defineProperty(globalThis, "%[1]s", ` +
	`{ get: () => %[1]s, set() { %[1]s = arguments[0] }, configurable: true });` + "\n"

var (
	// esbuild drops this statement, which is how a cell says that it has no result.
	endsInUndefined = pattern(`[;\n]\s*(?:void 0|undefined);?\s*$`)
	dynamicImport   = pattern(`(?:^|[^\w$."'/])import\(|` + literal)
	function        = pattern(`^((?:async )?function\*?) (` + identifier + `)`)
	class           = pattern(`^class (` + identifier + `)`)
	uninitialized   = pattern(`^let (?:` + identifier + `(?:, |;\n))+$`)
	varList         = pattern(`\bvar (` + identifier + `(?:, ` + identifier + `)*)`)
	words           = pattern(identifier)
	binding         = pattern(`(\*|"[^"]*"|` + identifier + `)(?: as (` + identifier + `))?|[{}]`)
	typeAttribute   = pattern(`(?:with|assert) \{\s*"?type"?: "(\w+)"`)
)

func newCell(source Source, plain *Output, statements []statement) *Cell {
	cell := &Cell{Map: plain.Map, Lines: []int{0}, Names: []string{}, Imports: []Import{}}
	tail := source.Text[max(0, len(source.Text)-100):]
	var hoisted, rest []statement
	directives := 0
	var variables, blocks strings.Builder
	for i, s := range statements {
		text, exported := strings.CutPrefix(s.text, "export ")
		s.text = strings.TrimPrefix(text, "default ")
		switch keyword := s.keyword(); {
		case strings.HasPrefix(s.text, "import "):
			cell.Imports = append(cell.Imports, parseImport(s.text))
			continue
		case strings.HasPrefix(s.text, "#!"), exported && strings.ContainsAny(text[:1], "{*"):
			continue
		case function().MatchString(s.text):
			match := function().FindStringSubmatch(s.text)
			cell.Names = append(cell.Names, match[2])
			s.text = match[2] + " = " + match[1] + strings.TrimSpace(s.text[len(match[0]):]) + ";\n"
			hoisted = append(hoisted, s)
			continue
		case exported && s.text != text && !class().MatchString(s.text):
			s.text = "module.exports.default = " + strings.TrimSpace(s.text) + ";\n"
		case keyword == "class":
			name := class().FindStringSubmatch(s.text)[1]
			cell.Names = append(cell.Names, name)
			s.text = name + " = " + strings.TrimSpace(s.text) + ";\n"
		case keyword == "const" || keyword == "let" || keyword == "var":
			variables.WriteString("var" + s.text[len(keyword):])
			s.text = assignment(keyword, s.text)
		case i == len(statements)-1 && isExpression(s) && !endsInUndefined().MatchString(tail):
			// The newline keeps the expression's columns.
			rest = append(rest, statement{"return (\n", s.line})
			s.text = strings.TrimSuffix(s.text, ";\n") + ");\n"
		case i == 0 && s.text == "\"use strict\";\n":
			hoisted, directives = append(hoisted, s), 1
			continue
		case strings.Contains(s.text, "var "):
			blocks.WriteString(strings.TrimPrefix(s.text, "else"))
		}
		rest = append(rest, s)
	}

	// What esbuild declared for its own use stays private to the cell.
	written := map[string]bool{}
	for _, word := range words().FindAllString(source.Text, -1) {
		written[word] = true
	}
	private := []string{cellImport, cellMeta}
	for _, name := range declaredNames(variables.String()) {
		if written[name] {
			cell.Names = append(cell.Names, name)
		} else {
			private = append(private, name)
		}
	}
	// A var inside a block stays the function's own, so its global forwards to it.
	for _, name := range declaredNames(blocks.String()) {
		if written[name] {
			hoisted = slices.Insert(hoisted, directives, statement{text: fmt.Sprintf(forward, name)})
		}
	}
	var code strings.Builder
	code.WriteString("(async (" + strings.Join(private, ", ") + ") => {\n")
	for _, s := range slices.Concat(hoisted, rest) {
		code.WriteString(redirectImports(s.text))
		for line := range strings.Count(s.text, "\n") {
			cell.Lines = append(cell.Lines, s.line+line)
		}
	}
	cell.Code = code.String() + "})"
	return cell
}

// declares lists the names of the cell's top level, with those that it imports.
func (c *Cell) declares() []string {
	names := slices.Clone(c.Names)
	for _, statement := range c.Imports {
		names = slices.AppendSeq(names, maps.Keys(statement.Bindings))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func redirectImports(code string) string {
	if !strings.Contains(code, "import(") {
		return code
	}
	return dynamicImport().ReplaceAllStringFunc(code, func(match string) string {
		if before, found := strings.CutSuffix(match, "import("); found && !strings.Contains(before, "//") {
			return before + cellImport + "("
		}
		return match
	})
}

// assignment turns a declaration into an expression with the same columns.
func assignment(keyword, declaration string) string {
	if uninitialized().MatchString(declaration) {
		return strings.NewReplacer(", ", " = ", ";", " = void 0;").Replace(declaration[len("let "):])
	}
	// The comma keeps a leading brace from opening a block.
	return strings.Repeat(" ", len(keyword)-2) + "0," + declaration[len(keyword):]
}

// declaredNames lists what var statements declare, through any destructuring.
// Of dead code, esbuild keeps just the hoisted names.
func declaredNames(declarations string) []string {
	if declarations == "" {
		return nil
	}
	result := api.Transform("async function sandpit$() { if (0) {"+declarations+"} }",
		api.TransformOptions{MinifySyntax: true, Charset: api.CharsetUTF8})
	var names []string
	for _, list := range varList().FindAllStringSubmatch(string(result.Code), -1) {
		names = append(names, strings.Split(list[1], ", ")...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func isExpression(s statement) bool {
	keyword := s.keyword()
	keywords := []string{"", "{", "if", "else", "for", "while", "do", "switch", "try", "throw", "return", "with", "debugger"}
	isLabel := strings.HasSuffix(keyword, ":") && words().FindString(keyword)+":" == keyword
	// Lowered decorators end in calls of esbuild's helpers.
	isGenerated := strings.Contains(s.text, "__decorate") || strings.HasPrefix(s.text, "__runInitializers(")
	return (s.text[0] == '(' || !slices.Contains(keywords, keyword)) && !isLabel && !isGenerated
}

func parseImport(text string) Import {
	at := staticImport().FindStringSubmatchIndex(text)
	parsed := Import{From: text[at[2]:at[3]], Bindings: map[string]string{}}
	if match := typeAttribute().FindStringSubmatch(text[at[1]:]); match != nil {
		parsed.Type = match[1]
	}
	braced := false
	for _, match := range binding().FindAllStringSubmatch(strings.TrimSuffix(text[len("import"):at[2]-1], "from "), -1) {
		switch name, local := strings.Trim(match[1], `"`), match[2]; {
		case name == "":
			braced = true
		case local != "":
			parsed.Bindings[local] = name
		case braced:
			parsed.Bindings[name] = name
		default:
			parsed.Bindings[name] = "default"
		}
	}
	return parsed
}

// parenthesizeObject reads a cell that is all in braces as an object where it can be one, as a REPL does.
func parenthesizeObject(request Request, source Source) string {
	original, trimmed := source.Text, strings.TrimSpace(source.Text)
	if strings.HasPrefix(trimmed, "{") && strings.HasSuffix(trimmed, "}") {
		source.Text = "(" + original + "\n)"
		if _, problem := normalize(request, source); problem == "" {
			return source.Text
		}
	}
	return original
}
