// Package layout turns a request's code and files into a program's files: it cleans
// the text, names the main file, and makes a whole program of a snippet.
package layout

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/text"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// Program lays out code and files. It scans the code in linear time and never
// parses it: that is left to the toolchain, inside a sandbox. It uses up the data of unshared files.
func Program(l *toolchain.Language, code string, files []sandbox.File) (*toolchain.Program, error) {
	return arrange(l, Clean(code), files)
}

// PlainProgram is Program for code whose Markdown fence, if it has one, is to stay.
func PlainProgram(l *toolchain.Language, code string, files []sandbox.File) (*toolchain.Program, error) {
	return arrange(l, normalize(code), files)
}

func arrange(l *toolchain.Language, given string, files []sandbox.File) (*toolchain.Program, error) {
	p := &toolchain.Program{Code: withoutShebang(l, given)}
	// A folder given with the program often holds the program's own file. It is no further source, and in nothing's way.
	var copies []sandbox.File
	for _, file := range files {
		name, inPlace := path.Clean(file.Path), file.Unshared
		// Runs and caches share a program's files.
		file.Unshared = false
		if IsSource(l, name) {
			if file.Data = normalizeFile(file.Data, inPlace); string(file.Data) == given {
				copies = append(copies, file)
				continue
			}
		}
		if p.Files = append(p.Files, file); compiles(l, name) {
			p.Sources = append(p.Sources, AsOperand(name))
		}
	}
	p.Main = freeStem(p, "main", l.Extensions...) + l.Extensions[0]
	if rule := ruleNamed(l.Layout); rule != nil {
		rule(p)
	}
	for _, file := range p.Files {
		if topOf(file) == p.Main {
			return nil, fmt.Errorf("the file %q is in the way of the code, which must be saved as %s; rename the file",
				file.Path, p.Main)
		}
	}
	p.Files = append(p.Files, slices.DeleteFunc(copies, func(file sandbox.File) bool { return topOf(file) == p.Main })...)
	p.Files = slices.Insert(p.Files, 0, sandbox.File{Path: p.Main, Data: text.ViewBytes(p.Code)})
	p.Sources = slices.Insert(p.Sources, 0, p.Main)
	return p, nil
}

// freeStem returns base, or else base with a number, such that none of p's files has that name and one of the endings.
func freeStem(p *toolchain.Program, base string, endings ...string) string {
	if len(p.Files) == 0 {
		return base
	}
	taken := make(map[string]bool, len(p.Files))
	for _, file := range p.Files {
		taken[topOf(file)] = true
	}
	stem := base
	for n := 2; slices.ContainsFunc(endings, func(ending string) bool { return taken[stem+ending] }); n++ {
		stem = base + strconv.Itoa(n)
	}
	return stem
}

// topOf returns the file's name, or that of the outermost folder that holds it.
func topOf(file sandbox.File) string {
	top, _, _ := strings.Cut(path.Clean(file.Path), "/")
	return top
}

// Sparing returns p with its code under a name that is not among kept, which are the files of a session's earlier calls.
// It leaves alone a program whose class is named after its file.
func Sparing(p *toolchain.Program, kept map[string]bool) *toolchain.Program {
	if !kept[p.Main] || p.Class != "" {
		return p
	}
	all := &toolchain.Program{Files: slices.Clone(p.Files)}
	for name := range kept {
		all.Files = append(all.Files, sandbox.File{Path: name})
	}
	moved, ending := *p, strings.TrimLeft(strings.TrimPrefix(p.Main, "main"), "0123456789")
	moved.Main = freeStem(all, "main", ending) + ending
	moved.Files, moved.Sources = slices.Clone(p.Files), slices.Clone(p.Sources)
	moved.Files[0].Path, moved.Sources[0] = moved.Main, moved.Main
	return &moved
}

// Clean removes what an editor or a chat adds to source code.
func Clean(code string) string { return unfence(normalize(code)) }

// IsSource says whether a file's name is that of source code in l.
func IsSource(l *toolchain.Language, name string) bool {
	return slices.Contains(l.Extensions, strings.ToLower(path.Ext(name))) || compiles(l, name)
}

// compiles matches a path against the row's sources. A pattern that starts
// with "**/" applies in every folder, and one that starts with "!" excludes.
func compiles(l *toolchain.Language, name string) bool {
	compiled := false
	for _, pattern := range l.Sources {
		pattern, excludes := strings.CutPrefix(pattern, "!")
		pattern, anywhere := strings.CutPrefix(pattern, "**/")
		subject := name
		if anywhere {
			subject = path.Base(name)
		}
		if matched, _ := path.Match(pattern, subject); matched {
			compiled = !excludes
		}
	}
	return compiled
}

// AsOperand keeps a compiler from reading a path as an option or a file of options.
func AsOperand(name string) string {
	if strings.ContainsAny(name[:1], "-@+") {
		return "./" + name
	}
	return name
}

// withoutShebang blanks the line, so that later lines keep their numbers.
func withoutShebang(l *toolchain.Language, code string) string {
	if l.Shebang {
		return code
	}
	line, _ := cutShebang(code)
	return code[len(strings.TrimSuffix(line, "\n")):]
}

// cutShebang splits off a first line that names an interpreter. Rust's "#![...]" is not one.
func cutShebang(code string) (line, rest string) {
	if !strings.HasPrefix(code, "#!/") && !strings.HasPrefix(code, "#! /") {
		return "", code
	}
	_, rest, _ = strings.Cut(code, "\n")
	return code[:len(code)-len(rest)], rest
}

// normalize undoes what Windows editors add.
func normalize(code string) string {
	return strings.ReplaceAll(strings.TrimPrefix(code, "\ufeff"), "\r\n", "\n")
}

// normalizeFile leaves alone what only has a source file's extension, such as a .ts video.
func normalizeFile(data []byte, inPlace bool) []byte {
	source, err := text.DecodeBytes(data)
	if err != nil || slices.Contains(source, 0) {
		return data
	}
	if !inPlace {
		return text.ViewBytes(normalize(text.ViewString(source)))
	}
	source = text.TrimBOM(source)
	out := source[:0]
	for {
		line, rest, found := bytes.Cut(source, []byte("\r\n"))
		if out = append(out, line...); !found {
			return slices.Clip(out)
		}
		out, source = append(out, '\n'), rest
	}
}

// unfence removes one Markdown fence that surrounds all of code.
func unfence(code string) string {
	trimmed := strings.TrimSpace(code)
	if !strings.HasPrefix(trimmed, "```") && !strings.HasPrefix(trimmed, "~~~") {
		return code
	}
	opening, rest, _ := strings.Cut(trimmed, "\n")
	mark := opening[:1]
	info := strings.TrimLeft(opening, mark)
	fence := opening[:len(opening)-len(info)]
	if strings.Contains(info, mark) || !strings.HasSuffix(rest, fence) {
		return code
	}
	return strings.TrimRight(strings.TrimRight(rest, mark), " \t")
}
