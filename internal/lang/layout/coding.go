package layout

import (
	"path"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/sandpit/sandpit/internal/text"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// codingLine is the comment of PEP 263, which Ruby has too.
var codingLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\A(?:[ \t\f]*(?:#.*)?\n)??[ \t\f]*#.*?coding[:=][ \t]*([-\w.]+)`)
})

// correctCoding keeps a line such as "# coding: gbk" from garbling text that arrived as UTF-8.
func correctCoding(p *toolchain.Program) {
	p.Code = withTrueCoding(p.Code)
	for i, file := range p.Files {
		if path.Ext(file.Path) == path.Ext(p.Main) {
			p.Files[i].Data = text.ViewBytes(withTrueCoding(text.ViewString(file.Data)))
		}
	}
}

func withTrueCoding(source string) string {
	isASCII := !strings.ContainsFunc(source, func(r rune) bool { return r >= utf8.RuneSelf })
	if isASCII || !strings.Contains(source, "coding") || !utf8.ValidString(source) {
		return source
	}
	at := codingLine().FindStringSubmatchIndex(source)
	if at == nil {
		return source
	}
	switch strings.ToLower(source[at[2]:at[3]]) {
	case "binary", "ascii-8bit":
		// Ruby's strings are then meant to be bytes.
		return source
	}
	return source[:at[2]] + "utf-8" + source[at[3]:]
}
