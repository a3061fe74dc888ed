package js_test

import (
	"slices"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/lang"
)

func TestDenoRunsWhatIsWrittenForIt(t *testing.T) {
	checkAll(t, []example{
		{
			name: "by its global", language: "typescript", args: []string{"x"}, stdin: "in", stdout: "true [ \"x\" ] in 1 true true\n",
			files: map[string]string{"lib.ts": "export const one: number = 1"}, code: `import { one } from "./lib.ts";
				const own = await Deno.readTextFile("main.ts");
				console.log(import.meta.main, Deno.args, await new Response(Deno.stdin.readable).text(), one, Deno.mainModule === import.meta.url, own.endsWith(")"))`,
		},
		{name: "not by a word", code: `const text = "Deno", f = (Deno) => Deno.x; console.log(process.versions.deno) // from "npm:x"`, stdout: "undefined\n"},
		{name: "by an import", code: `import { sum } from "npm:lodash"; import escape from "escape-string-regexp"; console.log(sum([1, 2]), escape("."))`, stdout: "3 \\.\n"},
		{name: "handler", language: "deno", code: `if (import.meta.main) console.log("guard"); const handler = (p: { n: number }) => new Set([BigInt(p.n)])`, params: `{"n":1}`, result: `[1]`},
		{name: "exit", language: "deno", code: `addEventListener("load", () => { console.log("a"); Deno.exit(7) })`, exit: 7, stdout: "a\n"},
		{name: "throw", language: "deno", code: "interface A {\n}\nthrow new TypeError('boom')", exit: 1, stderr: []string{"main.ts:3:7"}, message: "TypeError: boom"},
		{name: "throw later", language: "deno", code: "setTimeout(() => Promise.reject(new Error('late')))", exit: 1, stderr: []string{"main.ts:1:"}, message: "Error: late"},
		{name: "own listener", language: "deno", code: `addEventListener("unhandledrejection", (e) => { e.preventDefault(); console.log("mine") }); Promise.reject(1)`, stdout: "mine\n"},
		{name: "await that cannot end", language: "deno", code: `await new Promise(() => {})`, exit: 1, stderr: []string{"never resolved"}},
		{name: "syntax", language: "deno", code: "let a: = 1", status: sandpit.StatusCompileError, exit: 1, stderr: []string{"main.ts:1:8"}},
	})
}

func TestScriptRunnerDialectReportsLogs(t *testing.T) {
	for _, c := range []struct {
		example
		logs []string
	}{
		{example{name: "called even if used", result: `[{},"object"]`, code: `
			function main(p) { console.error("a", { b: [1] }, 2, null); console.log(); return [p, typeof Deno] } if (false) main()`},
			[]string{`a {"b":[1]} 2 null`, ""}},
		{example{name: "commonjs", params: `{"a":[1,2]}`, result: `"3/"`, code: `
			const _ = require("lodash"), path = require("path"); module.exports = { handler: (p) => _.sum(p.a) + path.sep }`}, nil},
		{example{name: "no entry", code: `console.log("kept")`, exit: 1, stderr: []string{"no entry function"}}, []string{"kept"}},
		{example{name: "top-level return", code: `console.log("Hi"); return 42;`, result: "42"}, []string{"Hi"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			var logs []string
			c.check(t, t.Context(), engine.With(runner, func(o *engine.Options) {
				o.Dialect, o.Log = lang.DialectScriptRunner, func(entry string) { logs = append(logs, entry) }
			}).Run)
			if !slices.Equal(logs, c.logs) {
				t.Errorf("logs are %q, want %q", logs, c.logs)
			}
		})
	}
}
