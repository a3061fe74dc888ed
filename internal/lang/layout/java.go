package layout

import (
	"cmp"
	"strings"

	"github.com/sandpit/sandpit/internal/toolchain"
)

// layOutJava names the file after the public class, as javac demands, and
// finds the class with the main method, which may be another or a nested one.
func layOutJava(p *toolchain.Program) {
	var s javaScanner
	for token := range tokens(p.Code) {
		s.take(token)
	}
	if s.implicit {
		p.Class = freeStem(p, "Main", ".java")
		p.Main = p.Class + ".java"
		return
	}
	outer, _, _ := strings.Cut(s.main, "$")
	file := cmp.Or(s.public, outer, s.first, "Main")
	if p.Main = file + ".java"; s.public == "" {
		// Only a public class dictates the name.
		p.Main = freeStem(p, file, ".java") + ".java"
	}
	p.Class = s.pkg.String() + cmp.Or(s.main, file)
}

type javaScanner struct {
	// recent holds the last tokens, the newest first.
	recent [3]string
	// types are the open type declarations, and depth counts all open braces.
	types         []string
	depth, parens int
	// declared is a type whose body has not opened yet.
	declared                      string
	isPublic, isStatic, inPackage bool

	pkg                 strings.Builder
	first, public, main string
	mainRank            int
	// implicit marks a main method outside any class, which Java 25 allows.
	implicit bool
}

// maxNesting bounds the length of a class's name.
const maxNesting = 16

func (s *javaScanner) take(token string) {
	switch {
	case token == "(":
		if s.recent[0] == "main" && s.recent[1] == "void" && s.depth == len(s.types) {
			s.foundMain()
		}
		s.parens++
	case token == ")":
		s.parens = max(s.parens-1, 0)
	case s.parens > 0:
		// Annotations and arguments hold no declaration that could be the main class.
	case token == "{" || token == "}" || token == ";":
		s.endDeclaration(token)
	case s.inPackage:
		if isIdentifier(token) {
			s.pkg.WriteString(token + ".")
		}
	case token == "package":
		s.inPackage = s.first == "" && s.pkg.Len() == 0
	case token == "public":
		s.isPublic = true
	case token == "static":
		s.isStatic = true
	case s.declaresType() && isIdentifier(token):
		s.declared = token
	}
	s.recent = [3]string{token, s.recent[0], s.recent[1]}
}

func (s *javaScanner) declaresType() bool {
	switch s.recent[0] {
	case "class", "interface", "enum", "record":
		return s.recent[1] != "." && s.declared == ""
	}
	return false
}

func (s *javaScanner) endDeclaration(mark string) {
	switch mark {
	case "{":
		if s.declared != "" && s.depth == len(s.types) && s.depth < maxNesting {
			s.types = append(s.types, s.declared)
			s.first = cmp.Or(s.first, s.declared)
			if s.depth == 0 && s.isPublic {
				s.public = cmp.Or(s.public, s.declared)
			}
		}
		s.depth++
	case "}":
		s.depth = max(s.depth-1, 0)
		s.types = s.types[:min(len(s.types), s.depth)]
	}
	s.declared, s.isPublic, s.isStatic, s.inPackage = "", false, false, false
}

// foundMain prefers a static method, then the public class, then a top-level one, then Main, then the first.
func (s *javaScanner) foundMain() {
	if s.depth == 0 {
		s.implicit = true
		return
	}
	rank := 1
	if s.isStatic {
		rank += 4
	}
	if s.types[0] == s.public {
		rank += 2
	}
	if s.depth == 1 {
		rank++
	}
	if rank > s.mainRank || rank == s.mainRank && s.depth == 1 && s.types[0] == "Main" {
		s.main, s.mainRank = strings.Join(s.types, "$"), rank
	}
}
