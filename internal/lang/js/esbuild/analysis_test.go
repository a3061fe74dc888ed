package esbuild

import (
	"slices"
	"strings"
	"testing"
)

func analyze(t *testing.T, path, text string) Reply {
	t.Helper()
	reply := Analyze(Request{Sources: []Source{{path, text}}})
	if reply.Error != "" {
		t.Fatalf("%s: %s", text, reply.Error)
	}
	return reply
}

func TestImportsAreThePackagesThatCodeLoads(t *testing.T) {
	for code, want := range map[string]string{
		`import a, {b as c} from 'a'; import * as d from "@s/d/sub"; import "e"; export * from "f"; export {g} from "g"; a(c, d)`: "@s/d/sub a e f g",
		"import {\n  a,\n  b,\n} from 'a'; a(b)":                                                                                 "a",
		"function f() { return [require('a'), require(`b`), import('c'), ...require('d')] }":                                     "a b c d",
		`import {createRequire} from "module"; const require = createRequire(""); require("a")`:                                  "a",
		`require(require("a").b); require.resolve("c"); import(/* chunk */ "d", {})`:                                             "a c d",
		`/"/.test(x) && require("a") / 2 / require("b")`:                                                                         "a b",
		`import fs from "fs"; require("node:test"); require("fs/promises"); require("./a"); require("#b"); import("data:,"); fs`: "",
		"// require('a')\nconst s = 'require(\"b\")', t = `\nimport c from \"c\"`; x.require('d'); require('e' + f)":             "",
		`import type { A } from "a"; import { B } from "b"; let x: A | B`:                                                        "",
		`export const text = x + " from " + "a"; export default "b"`:                                                             "",
	} {
		if got := strings.Join(analyze(t, "main.ts", code).Imports, " "); got != want {
			t.Errorf("%s\nimports %q, want %q", code, got, want)
		}
	}
}

func TestDenoIsChosenByItsGlobalOrItsImports(t *testing.T) {
	for code, want := range map[string]bool{
		`Deno.exit()`: true, `globalThis.Deno.exit()`: true, `import "jsr:@std/path"`: true,
		`await import("npm:a")`: true, `export * from "https://deno.land/x/a.ts"`: true,
		`const Deno = {}; Deno.x`: false, `x.Deno; "Deno.exit()"`: false, `fetch("https://a.test")`: false,
	} {
		if got := analyze(t, "main.js", code).Deno; got != want {
			t.Errorf("%s: Deno is %t", code, got)
		}
	}
}

func TestAHandlerIsUncalledUnlessTheProgramUsesIt(t *testing.T) {
	for use, want := range map[string]bool{
		`// handler()`: true, `log("handler()", /handler/)`: true, `x.handler(); y = { a: 1, handler: 1 }`: true,
		`class A { handler() {} static async handler(a) { b() } }`: true, `function f(handler) { handler() }`: true,
		`export { handler }`: true, `export default handler`: true, `module.exports = { handler, other: x }`: true,
		`exports.handler = handler`: true, `module.exports.run = handler`: true,
		`handler()`: false, `if (require.main === module) { handler({}) }`: false, `createServer(handler)`: false,
		`exports.handler({})`: false, "log(`${handler()}`)": false, `f({ handler })`: false, `x = a ? handler : b`: false,
		`handler().then(function () { done() })`: false, `handler().then((x) => { done() })`: false, `f(...handler())`: false,
	} {
		reply := analyze(t, "main.js", "function handler(n) { return n && handler(n - 1) }\n"+use)
		if got := slices.Contains(reply.Uncalled, "handler"); got != want {
			t.Errorf("%s: uncalled is %t", use, got)
		}
	}
}
