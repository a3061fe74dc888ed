// Package esbuild reads and compiles JavaScript and TypeScript with esbuild.
//
// It parses callers' source, and deep nesting overflows the Go stack, which
// nothing can recover from. So Analyze is called only inside a sandbox: see Entry.
package esbuild

import (
	"path"
	"slices"
	"strings"
)

// Request is a program to analyze.
type Request struct {
	// Sources holds the main file first.
	Sources []Source
	// Config is the text of the request's tsconfig.json.
	Config string
	// Files are the paths of all the request's files, where it has a Config.
	Files []string
	// Deno says that the program runs on Deno, whatever it imports.
	Deno bool
	// KeepRuntime leaves a program on Node even if it uses what only Deno has.
	KeepRuntime bool
	Session     bool
	// Names asks for Reply.Names.
	Names bool
	// Tests is the test code, if there is any.
	Tests *Source

	aliases *aliases
}

// Source is one JavaScript or TypeScript file.
type Source struct{ Path, Text string }

// Reply is what a driver and an installer need to know about a program.
type Reply struct {
	// Error says why the main file or the test code does not parse. Nothing else is then set.
	Error string
	Deno  bool
	// Imports are the specifiers of packages, as written.
	Imports []string
	// Uncalled holds those of "main", "handler" and "default" that the main file never uses.
	Uncalled []string
	// OnlyDefines says that the main file does no work unless one of its functions is called.
	OnlyDefines bool
	// Names are those that the main file's top level declares.
	Names []string
	Tests *Tests
	// Modules holds, by path, the files that Node cannot load as they are.
	Modules map[string]Module `json:"-"`
	// ModulesJSON takes their place in a reply that was received. It is empty if there are none.
	ModulesJSON string `json:"-"`
	// Cell is the main file in a session, or one that ends in a return, which Deno cannot load as a module.
	Cell *Cell
}

// Module is a compiled file.
type Module struct {
	// Plain is the file without its types, in the module system that it was written in.
	Plain *Output `json:"plain,omitempty"`
	// CommonJS is the form that require loads. Top-level await has none.
	CommonJS *Output `json:"commonjs,omitempty"`
	// Error is thrown if the program loads the file.
	Error string `json:"error,omitempty"`
}

// Output is JavaScript and its source map.
type Output struct {
	Code string `json:"code"`
	Map  string `json:"map"`
}

// IsSource says whether file is JavaScript or TypeScript of the caller's own.
func IsSource(file string) bool {
	plain := slices.Contains([]string{".js", ".mjs", ".cjs"}, path.Ext(file))
	return (plain || IsTyped(file)) && !strings.Contains("/"+file, "/node_modules/")
}

// IsTyped says whether file has to be compiled before Node can run it.
func IsTyped(file string) bool {
	return slices.Contains([]string{".ts", ".mts", ".cts", ".tsx", ".jsx"}, path.Ext(file))
}

// Analyze finds what a program imports and compiles what needs it.
func Analyze(request Request) Reply {
	reply := Reply{Deno: request.Deno, Modules: map[string]Module{}}
	request.aliases = readAliases(request)
	for i, source := range request.Sources {
		isMain := i == 0
		if isMain && request.Session {
			source.Text = parenthesizeObject(request, source)
		}
		plain, problem := normalize(request, source)
		switch {
		case problem == "":
		case isMain && (request.Session || request.Deno || IsTyped(source.Path)):
			return Reply{Error: problem}
		case IsTyped(source.Path):
			reply.Modules[source.Path] = Module{Error: problem}
			continue
		default:
			// Node decides whether JavaScript parses.
			continue
		}
		statements := split(plain.Code)
		reply.Imports = append(reply.Imports, packages(statements)...)
		reply.Deno = reply.Deno || usesDeno(request, source, plain.Code)
		if isMain {
			reply.Uncalled, reply.OnlyDefines = uncalled(statements), !slices.ContainsFunc(statements, statement.acts)
		}
		if isMain && request.Names {
			reply.Names = newCell(source, plain, statements).declares()
		}
		switch {
		case isMain && (request.Session || request.Deno && slices.ContainsFunc(statements, statement.isReturn)):
			reply.Cell = newCell(source, plain, statements)
		case IsTyped(source.Path) && isMain:
			reply.Modules[source.Path] = Module{Plain: plain}
		case IsTyped(source.Path):
			reply.Modules[source.Path] = Module{Plain: plain, CommonJS: toCommonJS(request, source)}
		case !isMain && slices.ContainsFunc(statements, statement.isModular):
			reply.Modules[source.Path] = Module{CommonJS: toCommonJS(request, source)}
		}
	}
	if request.Tests != nil {
		tests, imports, problem := analyzeTests(request, *request.Tests)
		if problem != "" {
			return Reply{Error: problem}
		}
		reply.Tests, reply.Imports = tests, append(reply.Imports, imports...)
		reply.Deno = reply.Deno || usesDeno(request, *request.Tests, request.Tests.Text)
	}
	if !request.Deno && request.KeepRuntime {
		reply.Deno, reply.Imports = false, slices.DeleteFunc(reply.Imports, isURL)
	} else if !request.Deno && (reply.Deno || slices.ContainsFunc(reply.Imports, isURL)) {
		request.Deno = true
		return Analyze(request)
	}
	if reply.Deno {
		reply.Modules = nil
	}
	slices.Sort(reply.Imports)
	reply.Imports = slices.Compact(reply.Imports)
	return reply
}
