package layout

import (
	"cmp"
	"strings"

	"github.com/sandpit/sandpit/internal/toolchain"
)

// Exists says whether a row's "layout" names a rule.
func Exists(name string) bool { return ruleNamed(name) != nil }

// ruleNamed returns the rule that makes a whole program of a snippet, or nil.
// The code's lines keep their numbers, but see scalaScript. A rule gets the program with only
// the request's files in Files and Sources, and a Main that none of them is in the way of.
func ruleNamed(name string) func(*toolchain.Program) {
	switch name {
	case "java":
		return layOutJava
	case "go":
		return layOutGo
	case "coding":
		return correctCoding
	case "kotlin":
		return layOutKotlin
	case "scala":
		return layOutScala
	case "php":
		return layOutPHP
	case "racket":
		return layOutRacket
	case "erlang":
		return layOutErlang
	case "crlf":
		return func(p *toolchain.Program) { p.Code = strings.ReplaceAll(p.Code, "\n", "\r\n") }
	}
	return nil
}

func stemOf(p *toolchain.Program) string {
	stem, _, _ := strings.Cut(p.Main, ".")
	return stem
}

// layOutPHP adds the opening tag to code that has none.
func layOutPHP(p *toolchain.Program) {
	shebang, code := cutShebang(p.Code)
	// A tag that follows a quote is a string in code, and not the start of code.
	for _, tag := range []string{"<?php", "<?PHP", "<?="} {
		before, _, found := strings.Cut(code, tag)
		quoted := strings.HasSuffix(before, `"`) || strings.HasSuffix(before, "'")
		if found && (!quoted || strings.HasPrefix(strings.TrimSpace(code), "<")) {
			return
		}
	}
	p.Code = shebang + "<?php " + code
}

// layOutRacket adds the #lang line to code that has none.
func layOutRacket(p *toolchain.Program) {
	for line := range strings.Lines(p.Code) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "#lang") || strings.HasPrefix(line, "#!") {
			return
		}
	}
	if !strings.HasPrefix(strings.TrimSpace(p.Code), "(module ") {
		p.Code = "#lang racket " + p.Code
	}
}

// layOutErlang names the file after its module, as the compiler demands. An escript declares none.
func layOutErlang(p *toolchain.Program) {
	for line := range strings.Lines(p.Code) {
		if rest, found := strings.CutPrefix(strings.TrimSpace(line), "-module"); found {
			name, _, _ := strings.Cut(rest, ")")
			if name = strings.Trim(name, "(' \t"); isIdentifier(name) {
				p.Main, p.Class = name+".erl", name
				return
			}
		}
	}
	p.Class = stemOf(p)
	p.Code = "-module(" + p.Class + "). " + p.Code
}

// kotlinStart runs a compiled script, which is a class whose constructor holds the statements.
const kotlinStart = `
object SandpitStart {
    @JvmStatic fun main(words: Array<String>) {
        try {
            Class.forName(javaClass.name.substringBeforeLast('$')).constructors[0].newInstance(words)
        } catch (failure: java.lang.reflect.InvocationTargetException) {
            throw failure.targetException
        }
    }
}
`

// layOutKotlin compiles code as a script unless it has a main function that it leaves to the JVM to call.
func layOutKotlin(p *toolchain.Program) {
	var recent [2]string
	var object, class string
	depth, called := 0, false
	fileClass := "M" + stemOf(p)[1:]
	for token := range tokens(p.Code) {
		switch {
		case token == "{":
			depth++
		case token == "}":
			depth--
		case depth == 0 && (recent[0] == "object" || recent[0] == "class") && isIdentifier(token):
			object = token
		case recent == [2]string{"fun", "JvmStatic"} && token == "main":
			class = cmp.Or(class, object)
		case depth == 0 && recent[0] == "fun" && token == "main":
			class = fileClass + "Kt"
		case depth == 0 && recent[1] != "fun" && recent[0] == "main" && token == "(":
			called = true
		}
		recent = [2]string{token, recent[0]}
	}
	if class == "" || called {
		p.Main, class = stemOf(p)+".kts", fileClass+"$SandpitStart"
		p.Code += kotlinStart
	}
	p.Class = packagePrefix(p.Code) + class
}

// layOutScala finds the entry point, or makes the code the body of a class, as a script is.
func layOutScala(p *toolchain.Program) {
	var recent [3]string
	var object, class string
	// Braces are optional, so a top-level object is known by its lack of indentation.
	topLevel := map[string]bool{}
	for line := range strings.Lines(p.Code) {
		if rest, found := strings.CutPrefix(line, "object "); found && rest != "" {
			length, _ := nextToken(rest)
			topLevel[rest[:length]] = true
		}
	}
	annotated := false
	for token := range tokens(p.Code) {
		switch {
		case recent[0] == "@" && token == "main":
			annotated = true
		case recent[0] == "def" && annotated && isIdentifier(token):
			class, annotated = cmp.Or(class, token), false
		case recent[0] == "object" && isIdentifier(token) && (object == "" || topLevel[token]):
			object = token
		case recent[0] == "extends" && token == "App", recent == [3]string{"(", "main", "def"} && token != ")":
			class = cmp.Or(class, object)
		}
		recent = [3]string{token, recent[0], recent[1]}
	}
	if class == "" {
		class = "SandpitScript"
		p.Code = scalaScript(p.Code)
	}
	p.Class = packagePrefix(p.Code) + class
}

func scalaScript(code string) string {
	// Scala 3 takes a block's indentation from the first line after its brace.
	// Where that would be the body of the first statement, the lines have to move.
	first, rest, _ := strings.Cut(code, "\n")
	gap := " "
	if rest = strings.TrimLeft(rest, "\n"); strings.TrimLeft(rest, " \t") != rest && !strings.HasSuffix(first, "{") {
		gap = "\n"
	}
	return "class SandpitScript(args: Array[String]) {" + gap + code + "\n}\n" +
		"object SandpitScript { def main(args: Array[String]): Unit = { new SandpitScript(args); () } }\n"
}

// packagePrefix returns the name in a package line, with a dot after it, or "".
func packagePrefix(code string) string {
	var name strings.Builder
	previous := ""
	for token := range tokens(code) {
		switch {
		case previous == "" && token != "package":
			return ""
		case (previous == "package" || previous == ".") && isIdentifier(token):
			name.WriteString(token + ".")
		case previous != "" && token != ".":
			return name.String()
		}
		previous = token
	}
	return name.String()
}
