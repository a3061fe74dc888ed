package js

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/lang"
	"github.com/sandpit/sandpit/internal/lang/js/esbuild"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/text"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// Analyze finds p's runtime and imports, and compiles what that runtime cannot load. On Deno each import has a scheme.
func (a *Analyzer) Analyze(
	ctx context.Context, rt *toolchain.Runtime, p *toolchain.Program, use lang.Use,
) (lang.Analysis, error) {
	request := newRequest(p)
	request.Session, request.KeepRuntime = use.Session, use.Plain
	request.Deno = slices.Contains(use.Running, deno) || use.Dialect != "" || rt.Language.Driver == deno
	request.Names = !use.Session && (use.Call || use.Entry != "" && use.Entry != lang.NoEntry || p.Tests != "")
	var reply esbuild.Reply
	if needsParse(request, use.Params) {
		var err error
		if reply, err = a.parse(ctx, rt, request); err != nil {
			return lang.Analysis{}, err
		}
	}
	if reply.Error != "" {
		return lang.Analysis{}, &lang.SyntaxError{Output: reply.Error}
	}
	var analysis lang.Analysis
	if !reply.Deno {
		reply.Imports = slices.DeleteFunc(reply.Imports, func(specifier string) bool { return isVendored(specifier, p.Files) })
	} else if rt.Language.Driver != deno {
		analysis.Language = deno
	}
	analysis.Fields = fields(request, reply, use)
	for _, specifier := range reply.Imports {
		if reply.Deno && !strings.Contains(specifier, ":") {
			specifier = "npm:" + specifier
		}
		analysis.Imports = append(analysis.Imports, specifier)
	}
	return analysis, nil
}

// isVendored says whether the request brings the package in a node_modules folder of its own.
func isVendored(specifier string, files []sandbox.File) bool {
	parts := strings.Split(specifier, "/")
	name := parts[0]
	if strings.HasPrefix(name, "@") && len(parts) > 1 {
		name += "/" + parts[1]
	}
	return slices.ContainsFunc(files, func(file sandbox.File) bool {
		return strings.HasPrefix(file.Path, "node_modules/"+name+"/")
	})
}

func newRequest(p *toolchain.Program) esbuild.Request {
	request := esbuild.Request{Sources: []esbuild.Source{{Path: p.Main, Text: p.Code}}}
	for _, file := range p.Files {
		isConfig := file.Path == "tsconfig.json"
		if file.Path == p.Main || !isConfig && !esbuild.IsSource(file.Path) {
			continue
		}
		// What is not text, such as an MPEG stream named .ts, is no source.
		switch decoded, err := text.DecodeBytes(file.Data); {
		case err != nil:
		case isConfig:
			request.Config = string(decoded)
			for _, each := range p.Files[1:] {
				request.Files = append(request.Files, each.Path)
			}
		case file.Path == p.Tests:
			request.Tests = &esbuild.Source{Path: file.Path, Text: text.ViewString(decoded)}
		default:
			request.Sources = append(request.Sources, esbuild.Source{Path: file.Path, Text: text.ViewString(decoded)})
		}
	}
	return request
}

// fields gives what the drivers read from a run message.
func fields(request esbuild.Request, reply esbuild.Reply, use lang.Use) map[string]string {
	fields := map[string]string{}
	mentions := func(words ...string) bool {
		return slices.ContainsFunc(request.Sources, func(s esbuild.Source) bool { return containsAny(s.Text, words...) })
	}
	uncalled := reply.Uncalled
	if !use.Params {
		// Without params only handler is called, and not in a session.
		wanted := !use.Session && strings.Contains(request.Sources[0].Text, "handler")
		uncalled = slices.DeleteFunc(uncalled, func(name string) bool { return !wanted || name != "handler" })
	}
	for _, name := range uncalled {
		fields["uncalled"] += name + "\x00"
	}
	if reply.OnlyDefines {
		fields["only_defines"] = "1"
	}
	if request.Names {
		fields["names"] = lang.List(reply.Names)
	}
	if reply.Tests != nil {
		fields["compiled_tests"] = encode(reply.Tests)
	}
	if reply.ModulesJSON != "" {
		fields["modules"] = reply.ModulesJSON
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
