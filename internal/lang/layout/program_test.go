package layout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

func lookup(t testing.TB, id string) *toolchain.Language {
	t.Helper()
	table, err := toolchain.Load("")
	if err != nil {
		t.Fatal(err)
	}
	l, err := table.Lookup(id)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func layOut(t testing.TB, id, code string, files ...sandbox.File) *toolchain.Program {
	t.Helper()
	p, err := Program(lookup(t, id), code, files)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestCodeIsCleanedAndKeepsItsLines(t *testing.T) {
	for _, c := range []struct{ id, code, want string }{
		{"python", "\ufeffa\r\nb\r\n", "a\nb\n"},
		{"python", "\n```python\na\n\n  b\n```\n", "a\n\n  b\n"},
		{"python", "````\ns = '''\n```\n'''\n````", "s = '''\n```\n'''\n"},
		{"python", "~~~py\r\na\r\n~~~", "a\n"},
		{"python", "```py\na```", "a"},
		{"python", "```py\n```", ""},
		{"python", "```\nunclosed", "```\nunclosed"},
		{"python", "s = '```'\n", "s = '```'\n"},
		{"perl", "#!/usr/bin/perl -w\na\n", "#!/usr/bin/perl -w\na\n"},
		{"c", "#!/usr/bin/tcc -run\na\n", "\na\n"},
		{"c", "#!/bin/x", ""},
		{"rust", "#![allow(unused)]\n", "#![allow(unused)]\n"},
		{"php", "echo 1;", "<?php echo 1;"},
		{"php", "echo '<?php';", "<?php echo '<?php';"},
		{"php", `<a href="<?= 1 ?>">`, `<a href="<?= 1 ?>">`},
		{"php", "#!/usr/bin/php\n<?php echo 1;", "#!/usr/bin/php\n<?php echo 1;"},
		{"racket", ";; note\n#lang typed/racket\n", ";; note\n#lang typed/racket\n"},
		{"bat", "echo a\necho b\r\n", "echo a\r\necho b\r\n"},
	} {
		if got := string(layOut(t, c.id, c.code).Files[0].Data); got != c.want {
			t.Errorf("%s %q became %q, want %q", c.id, c.code, got, c.want)
		}
	}
}

func TestSourceFilesAreCleanedAndDataIsNot(t *testing.T) {
	p := layOut(t, "typescript", "",
		sandbox.File{Path: "lib.ts", Data: []byte("\xff\xfea\x00\r\x00\n\x00")},
		sandbox.File{Path: "video.ts", Data: []byte("G\x00\r\n")},
		sandbox.File{Path: "rows.csv", Data: []byte("\ufeffa\r\n")})
	for i, want := range []string{"", "a\n", "G\x00\r\n", "\ufeffa\r\n"} {
		if got := string(p.Files[i].Data); got != want {
			t.Errorf("%s holds %q, want %q", p.Files[i].Path, got, want)
		}
	}
}

func TestOnlyAnUnsharedFileIsCleanedInPlace(t *testing.T) {
	for _, given := range []string{"\ufeffa\r\nb\r\r\n\rc", "\ufeff\ufeff\r\n", "a"} {
		shared, unshared := []byte(given), []byte(given)
		p := layOut(t, "python", "", sandbox.File{Path: "a.py", Data: shared}, sandbox.File{Path: "b.py", Data: unshared, Unshared: true})
		a, b := p.Files[1].Data, p.Files[2].Data
		if string(a) != string(b) || string(shared) != given {
			t.Errorf("%q became %q and %q, and the shared data %q", given, a, b, shared)
		}
		if clear(unshared); strings.Trim(string(b), "\x00") != "" {
			t.Errorf("%q was copied", given)
		}
	}
}

func TestSourcesAreChosenFromTheFiles(t *testing.T) {
	files := []sandbox.File{{Path: "notes.txt"}, {Path: "copy.c", Data: []byte("func main\r\n")}, {Path: "main.c", Data: []byte("func main\n")}}
	for _, name := range []string{"a.c", "sub/b.c", "@c.c", "a.go", "a_test.go", "sub/b.go"} {
		files = append(files, sandbox.File{Path: name})
	}
	for id, want := range map[string][]string{"c": {"main.c", "a.c", "sub/b.c", "./@c.c"}, "go": {"main.go", "a.go"}, "python": {"main.py"}} {
		if got := layOut(t, id, "func main\n", files...).Sources; !slices.Equal(got, want) {
			t.Errorf("%s compiles %q, want %q", id, got, want)
		}
	}
}

func filesOf(pairs ...string) (files []sandbox.File) {
	for i := 0; i < len(pairs); i += 2 {
		files = append(files, sandbox.File{Path: pairs[i], Data: []byte(pairs[i+1])})
	}
	return files
}

func TestTheCodeMakesWayForAFileNamedMain(t *testing.T) {
	for _, c := range []struct{ id, code, taken, want string }{
		{"python", "code", "./main.py", "main2.py "},
		{"python", "code", "main.py/a", "main2.py "},
		{"javascript", "code", "main.mjs", "main2.js "},
		{"kotlin", "fun main() {}", "main.kt", "main2.kt Main2Kt"},
		{"kotlin", "println()", "main.kt", "main2.kts Main2$SandpitStart"},
		{"erlang", "main(_) -> ok.", "main.erl", "main2.erl main2"},
		{"java", "void main() {}", "Main.java", "Main2.java Main2"},
	} {
		p := layOut(t, c.id, c.code, filesOf(c.taken, "other")...)
		if got := p.Main + " " + p.Class; got != c.want || len(p.Files) != 2 {
			t.Errorf("%s beside %s: got %q, want %q", c.id, c.taken, got, c.want)
		}
	}
	_, err := Program(lookup(t, "java"), "public class Main {}", filesOf("Main.java", "other"))
	if err == nil || !strings.Contains(err.Error(), "saved as Main.java") {
		t.Errorf("a public class's own file: %v", err)
	}
}

func TestGoRunsTestsWhereThereIsNoMain(t *testing.T) {
	const main, library = "package main\nfunc main() {}", "package main\nvar s = `\nfunc main() {}`\nfunc (T) main() {}"
	const test, benchmark = `package main; import "testing"; func TestA(*testing.T) {}`, `import "testing"; func BenchmarkA() {}`
	for _, c := range []struct {
		code  string
		files []sandbox.File
		want  string
	}{
		{main, filesOf("a_test.go", test, "main.go", main+"\n", "b.go", library), "[main2.go b.go] 0"},
		{library, filesOf("a_test.go", test, "b.go", main), "[main.go b.go] 0"},
		{library, filesOf("a_test.go", test, "sub/b_test.go", test), "[main.go a_test.go] 2"},
		{test, filesOf("main.go", main, "a_test.go", test), "[main_test.go main.go] 2"},
		{benchmark, nil, "[main_test.go] 3"},
		{library, nil, "[main.go] 0"},
	} {
		p := layOut(t, "go", c.code, c.files...)
		if got := fmt.Sprint(p.Sources, len(p.Args)); got != c.want {
			t.Errorf("%q: got %s, want %s", c.code, got, c.want)
		}
	}
}

func TestACodingLineCannotGarbleUTF8(t *testing.T) {
	for source, want := range map[string]string{
		"#!/bin/python\n# vim: fileencoding=latin-1 :\né": "#!/bin/python\n# vim: fileencoding=utf-8 :\né",
		"# coding: gbk\n# coding: gbk\né":                 "# coding: utf-8\n# coding: gbk\né",
		"# coding: latin-1\n\xe9":                         "",
		"x = 1\n# coding: gbk\né":                         "",
		"# encoding: binary\né":                           "",
	} {
		p := layOut(t, "python", source, filesOf("lib.py", source+"\n")...)
		if want = cmp.Or(want, source); p.Code != want || string(p.Files[1].Data) != want+"\n" {
			t.Errorf("got %q and %q, want %q", p.Code, p.Files[1].Data, want)
		}
	}
}

const javaMain = "public static void main(String[] a) {}"

var entryPoints = []struct{ id, code, file, class string }{
	{"java", "public final class Invoice<T> {" + javaMain + "}", "Invoice.java", "Invoice"},
	{"java", "package org . demo;\nimport java.util.*;\nclass A {} class B {" + javaMain + "}", "B.java", "org.demo.B"},
	{"java", "public class Shape {} class Start {" + javaMain + "}", "Shape.java", "Start"},
	{"java", "class A {" + javaMain + "} public class B {" + javaMain + "}", "B.java", "B"},
	{"java", "class A {" + javaMain + "} class Main {" + javaMain + "} class B {" + javaMain + "}", "Main.java", "Main"},
	{"java", "public class A { public static class B {" + javaMain + "} }", "A.java", "A$B"},
	{"java", "// public class No {\n/* class No { */ class A { String s = \"} class No {\"; char c = '}', d = '\\'';" + javaMain + "}", "A.java", "A"},
	{"java", "class A { String s = \"\"\"\n } \\\"\"\" public class No {\n\"\"\";" + javaMain + "}", "A.java", "A"},
	{"java", "@Uses({Other.class}) public record P(int x) { Object o = P.class;" + javaMain + "}", "P.java", "P"},
	{"java", "public enum Żółw { A { }, B;" + javaMain + "}", "Żółw.java", "Żółw"},
	{"java", "interface I { static void main(String... a) {} }", "I.java", "I"},
	{"java", "class A { void main(int record) { } } class B {" + javaMain + "}", "B.java", "B"},
	{"java", "record P(int x) {}\nvoid main() { }", "Main.java", "Main"},
	{"java", "class NoMain {}", "NoMain.java", "NoMain"},
	{"java", "}}} class", "Main.java", "Main"},
	{"kotlin", "package a.b\nimport c.d\nsuspend fun main() {}", "main.kt", "a.b.MainKt"},
	{"kotlin", "object App { @JvmStatic fun main(a: Array<String>) {} }", "main.kt", "App"},
	{"kotlin", "println(\"fun main() {}\")", "main.kts", "Main$SandpitStart"},
	{"kotlin", "fun main() {}\nmain()", "main.kts", "Main$SandpitStart"},
	{"scala", "package a\n@main def go(): Unit = ()", "main.scala", "a.go"},
	{"scala", "object Util:\n  val x = 1\nobject Run extends App:\n  println(1)", "main.scala", "Run"},
	{"scala", "object Run:\n  object Inner\n  def main(a: Array[String]) = ()", "main.scala", "Run"},
	{"scala", "object Util\ndef main() = ()\nmain()", "main.scala", "SandpitScript"},
	{"scala", "println(1)", "main.scala", "SandpitScript"},
	{"erlang", "% note\n-module( 'shop' ).", "shop.erl", "shop"},
	{"erlang", "-module('a/../../b').", "main.erl", "main"},
}

func TestEntryPointIsFound(t *testing.T) {
	for _, c := range entryPoints {
		if p := layOut(t, c.id, c.code); p.Main != c.file || p.Class != c.class {
			t.Errorf("%q is %s in %s, want %s in %s", c.code, p.Class, p.Main, c.class, c.file)
		}
	}
}

// FuzzMainClass checks that no source can choose a path or an option, or move its own lines.
func FuzzMainClass(f *testing.F) {
	for _, c := range entryPoints {
		f.Add(c.code)
	}
	f.Fuzz(func(t *testing.T, code string) {
		for _, id := range []string{"java", "kotlin", "scala", "erlang"} {
			l := lookup(t, id)
			p, err := Program(l, code, nil)
			if err != nil {
				t.Fatal(err)
			}
			if stem, _, _ := strings.Cut(p.Main, "."); !isIdentifier(stem) || strings.Count(p.Main, ".") != 1 {
				t.Errorf("%s: file %q", id, p.Main)
			}
			if p.Class == "" || strings.ContainsAny(p.Class, "/\\-@ \n\x00") {
				t.Errorf("%s: class %q", id, p.Class)
			}
			before, _, found := strings.Cut(p.Code, withoutShebang(l, unfence(normalize(code))))
			if !found || strings.Contains(before, "\n") && p.Class != "SandpitScript" {
				t.Errorf("%s: code became %q", id, p.Code)
			}
		}
	})
}
