package esbuild

import (
	"fmt"
	"path"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

func options(request Request, source Source) api.TransformOptions {
	loader := api.LoaderJS
	switch path.Ext(source.Path) {
	case ".ts", ".mts", ".cts":
		loader = api.LoaderTS
	case ".tsx":
		loader = api.LoaderTSX
	case ".jsx":
		loader = api.LoaderJSX
	}
	return api.TransformOptions{
		Loader:         loader,
		Sourcefile:     source.Path,
		Sourcemap:      api.SourceMapExternal,
		SourcesContent: api.SourcesContentExclude,
		Charset:        api.CharsetUTF8,
		LegalComments:  api.LegalCommentsNone,
		Platform:       api.PlatformNeutral,
		// All else is left to the runtime, which knows its own limits.
		Supported:   map[string]bool{"decorators": false, "using": false, "template-literal": false},
		TsconfigRaw: config(request, source),
	}
}

// config gives the compiler options, as the text of a tsconfig.json.
func config(request Request, source Source) string {
	isCell := request.Session && source.Path == request.Sources[0].Path
	if request.Config != "" && !isCell {
		return request.Config
	}
	// The two kinds of decorator look alike where they are used. Only the standard kind takes a context.
	standard := false
	for _, sign := range []string{"DecoratorContext", "context.kind", "context.name", ".addInitializer("} {
		standard = standard || strings.Contains(source.Text, sign)
	}
	// TypeScript drops an unused import, but a later cell may use it, and Deno fetches it all the same.
	return fmt.Sprintf(`{"compilerOptions": {"experimentalDecorators": %t, "verbatimModuleSyntax": %t}}`,
		!standard, isCell || request.Deno)
}

// normalize compiles source to the regular layout that split relies on.
func normalize(request Request, source Source) (_ *Output, problem string) {
	settings := options(request, source)
	if request.Session && source.Path == request.Sources[0].Path {
		settings.Define = map[string]string{"import.meta": cellMeta}
	}
	output, problem := transform(source, settings)
	return withoutAliases(request, source, output), problem
}

// withoutAliases leaves alone what the runtime loads from the file itself: JavaScript, and all that runs on Deno.
func withoutAliases(request Request, source Source, output *Output) *Output {
	if output != nil && request.aliases != nil && IsTyped(source.Path) && !request.Deno {
		output.Code = request.aliases.resolve(output.Code, source.Path)
	}
	return output
}

func toCommonJS(request Request, source Source) *Output {
	settings := options(request, source)
	settings.Format = api.FormatCommonJS
	settings.Define = map[string]string{"import.meta": "module.meta"}
	output, _ := transform(source, settings)
	return withoutAliases(request, source, output)
}

// usesDeno says whether source, compiled as code, names the global Deno rather than a variable or a string.
func usesDeno(request Request, source Source, code string) bool {
	if request.Deno || !strings.Contains(code, "Deno") {
		return false
	}
	const mark = "sandpit$Deno"
	settings := options(request, source)
	settings.Define = map[string]string{"Deno": mark, "globalThis.Deno": mark}
	output, _ := transform(source, settings)
	return output != nil && strings.Contains(output.Code, mark)
}

func transform(source Source, settings api.TransformOptions) (_ *Output, problem string) {
	result := api.Transform(source.Text, settings)
	if len(result.Errors) > 0 {
		return nil, describe(result.Errors)
	}
	return &Output{Code: string(result.Code), Map: string(result.Map)}, ""
}

// describe words errors as compilers do, each with its line of source.
func describe(errors []api.Message) string {
	var text strings.Builder
	for _, message := range errors[:min(len(errors), 10)] {
		at := message.Location
		if at == nil {
			fmt.Fprintf(&text, "SyntaxError: %s\n", message.Text)
			continue
		}
		before := []rune(at.LineText[:min(at.Column, len(at.LineText))])
		fmt.Fprintf(&text, "%s:%d:%d: SyntaxError: %s\n", at.File, at.Line, len(before)+1, message.Text)
		if len(at.LineText) <= 200 {
			fmt.Fprintf(&text, "%s\n%*s^\n", strings.ReplaceAll(at.LineText, "\t", " "), len(before), "")
		}
	}
	return text.String()
}
