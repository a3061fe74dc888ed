package layout

import (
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

func TestSourcesAreChosenFromTheFiles(t *testing.T) {
	files := []sandbox.File{{Path: "notes.txt"}, {Path: "copy.c", Data: []byte("code\r\n")}, {Path: "main.c", Data: []byte("code\n")}}
	for _, name := range []string{"a.c", "sub/b.c", "@c.c", "a.go", "a_test.go", "sub/b.go"} {
		files = append(files, sandbox.File{Path: name})
	}
	for id, want := range map[string][]string{"c": {"main.c", "a.c", "sub/b.c", "./@c.c"}, "go": {"main.go", "a.go"}, "python": {"main.py"}} {
		if got := layOut(t, id, "code\n", files...).Sources; !slices.Equal(got, want) {
			t.Errorf("%s compiles %q, want %q", id, got, want)
		}
	}
}

func TestFileInTheWayOfTheCodeIsRefused(t *testing.T) {
	for _, path := range []string{"main.py", "./main.py", "main.py/a"} {
		_, err := Program(lookup(t, "python"), "code", []sandbox.File{{Path: path, Data: []byte("other")}})
		if err == nil || !strings.Contains(err.Error(), "saved as main.py") {
			t.Errorf("%s: %v", path, err)
		}
	}
}

const javaMain = "public static void main(String[] a) {}"

var entryPoints = []struct{ id, code, file, class string }{
	{"java", "public final class Invoice<T> {" + javaMain + "}", "Invoice.java", "Invoice"},
	{"java", "package org . demo;\nimport java.util.*;\nclass A {} class B {" + javaMain + "}", "B.java", "org.demo.B"},
	{"java", "public class Shape {} class Start {" + javaMain + "}", "Shape.java", "Start"},
	{"java", "class A {" + javaMain + "} public class B {" + javaMain + "}", "B.java", "B"},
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
