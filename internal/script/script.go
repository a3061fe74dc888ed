// Package script prepares JavaScript and TypeScript for the Node and Deno
// drivers. The parsing is done by package analysis, in sandboxes kept for it.
package script

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/script/analysis"
	"github.com/sandpit/sandpit/internal/text"
)

// Options describe the call that a program belongs to.
type Options struct {
	Session bool
	// Params says that the call has params, even empty ones.
	Params bool
	// Deno says that the call's session already runs on Deno.
	Deno    bool
	Dialect string
}

// Prepared is what it takes to run a program.
type Prepared struct {
	// Deno says that the program runs on Deno rather than on Node.
	Deno bool
	// Imports are the specifiers of the packages to install. On Deno each has a scheme.
	Imports []string
	// Fields are added to the driver's run message.
	Fields map[string]string
}

// SyntaxError says that a program cannot be compiled.
type SyntaxError struct {
	// Output is the compiler's diagnostics.
	Output string
}

func (e *SyntaxError) Error() string {
	first, _, _ := strings.Cut(e.Output, "\n")
	return first
}

// Prepare finds p's runtime and imports, and compiles what that runtime cannot load.
func (a *Analyzer) Prepare(ctx context.Context, rt *language.Runtime, p *language.Program, options Options) (*Prepared, error) {
	request := newRequest(p)
	request.Session = options.Session
	request.Deno = options.Deno || options.Dialect != "" || rt.Language.Driver == "deno"
	var reply analysis.Reply
	if needsParse(request, options.Params) {
		var err error
		if reply, err = a.analyze(ctx, rt, request); err != nil {
			return nil, err
		}
	}
	if reply.Error != "" {
		return nil, &SyntaxError{reply.Error}
	}
	reply.Imports = slices.DeleteFunc(reply.Imports, func(specifier string) bool { return !reply.Deno && isVendored(specifier, p.Files) })
	prepared := &Prepared{Deno: reply.Deno, Imports: reply.Imports, Fields: fields(request, reply, options)}
	for i, specifier := range prepared.Imports {
		if reply.Deno && !strings.Contains(specifier, ":") {
			prepared.Imports[i] = "npm:" + specifier
		}
	}
	return prepared, nil
}

// isVendored says whether the request brings the package in a node_modules folder of its own.
func isVendored(specifier string, files []sandbox.File) bool {
	parts := strings.Split(specifier, "/")
	name := parts[0]
	if strings.HasPrefix(name, "@") && len(parts) > 1 {
		name += "/" + parts[1]
	}
	return slices.ContainsFunc(files, func(file sandbox.File) bool { return strings.HasPrefix(file.Path, "node_modules/"+name+"/") })
}

func newRequest(p *language.Program) analysis.Request {
	request := analysis.Request{Sources: []analysis.Source{{Path: p.Main, Text: p.Code}}}
	for _, file := range p.Files {
		isConfig := file.Path == "tsconfig.json"
		if file.Path == p.Main || !isConfig && !analysis.IsSource(file.Path) {
			continue
		}
		// What is not text, such as an MPEG stream named .ts, is no source.
		switch decoded, err := text.Decode(file.Data); {
		case err != nil:
		case isConfig:
			request.Config = decoded
		default:
			request.Sources = append(request.Sources, analysis.Source{Path: file.Path, Text: decoded})
		}
	}
	return request
}

// fields gives what the drivers in internal/driver/js read from a run message.
func fields(request analysis.Request, reply analysis.Reply, options Options) map[string]string {
	fields := map[string]string{}
	mentions := func(words ...string) bool {
		return slices.ContainsFunc(request.Sources, func(s analysis.Source) bool { return containsAny(s.Text, words...) })
	}
	uncalled := reply.Uncalled
	if !options.Params {
		// Without params only handler is called, and not in a session.
		wanted := !options.Session && strings.Contains(request.Sources[0].Text, "handler")
		uncalled = slices.DeleteFunc(uncalled, func(name string) bool { return !wanted || name != "handler" })
	}
	for _, name := range uncalled {
		fields["uncalled"] += name + "\x00"
	}
	if len(reply.Modules) > 0 {
		fields["modules"] = encode(reply.Modules)
	}
	if reply.Cell != nil {
		fields["cell"] = encode(reply.Cell)
	}
	if mentions("worker_threads", "fork", "cluster") && mentions("worker_threads", "child_process", "cluster") {
		fields["spawns"] = "1"
	}
	if reply.Deno {
		fields["packages"] = encode(append([]string{}, reply.Imports...))
	}
	return fields
}

// encode gives the JSON of a value that was decoded from JSON, which cannot fail.
func encode(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}
