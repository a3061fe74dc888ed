// Package layout turns a request's code and files into a program's files: it cleans
// the text, names the main file, and makes a whole program of a snippet.
package layout

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/text"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// Program lays out code and files. It scans the code in linear time and never
// parses it: that is left to the toolchain, inside a sandbox.
func Program(l *toolchain.Language, code string, files []sandbox.File) (*toolchain.Program, error) {
	given := Clean(code)
	p := &toolchain.Program{Main: "main" + l.Extensions[0], Code: withoutShebang(l, given)}
	if rule := ruleNamed(l.Layout); rule != nil {
		rule(p)
	}
	p.Files = []sandbox.File{{Path: p.Main, Data: []byte(p.Code)}}
	p.Sources = []string{p.Main}

	for _, file := range files {
		name := path.Clean(file.Path)
		isCode := false
		if slices.Contains(l.Extensions, strings.ToLower(path.Ext(name))) || compiles(l, name) {
			file.Data = normalizeFile(file.Data)
			// A folder given with the program often holds the program's own file.
			isCode = string(file.Data) == given
		}
		switch {
		case name == p.Main && isCode:
			continue
		case name == p.Main || strings.HasPrefix(name, p.Main+"/"):
			return nil, fmt.Errorf("the file %q is in the way of the code, which is saved as %s; rename the file",
				file.Path, p.Main)
		case compiles(l, name) && !isCode:
			p.Sources = append(p.Sources, asOperand(name))
		}
		p.Files = append(p.Files, file)
	}
	return p, nil
}

// Clean removes what an editor or a chat adds to source code.
func Clean(code string) string { return unfence(normalize(code)) }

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

// asOperand keeps a compiler from reading a path as an option or a file of options.
func asOperand(name string) string {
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
func normalizeFile(data []byte) []byte {
	source, err := text.Decode(data)
	if err != nil || strings.ContainsRune(source, 0) {
		return data
	}
	return []byte(normalize(source))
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
