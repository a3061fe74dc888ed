package js_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
)

// converse runs cells in order in one session, which must never lose its state.
func converse(t *testing.T, language string, cells []example) {
	t.Helper()
	session := runner.NewSession()
	defer session.Close()
	for _, cell := range cells {
		cell.language = cmp.Or(cell.language, language)
		if notes := strings.Join(cell.check(t, t.Context(), session.Run).Notes, "\n"); strings.Contains(notes, "state was lost") {
			t.Fatalf("after %s: %s", cell.code, notes)
		}
	}
}

func onBothRuntimes(t *testing.T, cells []example) {
	t.Helper()
	t.Run("node", func(t *testing.T) { converse(t, "typescript", cells) })
	t.Run("deno", func(t *testing.T) { converse(t, "deno", cells) })
}

func TestSessionsKeepDeclarations(t *testing.T) {
	onBothRuntimes(t, []example{
		{code: `const rate = nope`, exit: 1, stderr: []string{"cell1.ts:1:", "nope is not defined"}},
		{code: `const rate = 2, { a, b: [c = 3], ...rest } = { a: 1, b: [], d: 4 }; let unset = twice(1)
			function twice(n: number) { return scale(n) } function scale(n: number) { return n * rate }
			class Point { x = await_; static origin = 0 } var await_ = await Promise.resolve(5); enum E { A, B }`},
		{code: `[rate, a, c, rest, unset, new Point().x, E.B]`, result: `[2,1,3,{"d":4},2,5,1]`},
		{code: `let rate = 3, crypto = 1; let unset; const scale = (n: number) => -n; [twice(2), unset, crypto]`, result: `[-2,null,1]`},
		{code: `import path, { sep as s } from "path"; import * as os from "node:os"; import { n, bump, Shape } from "./lib.ts"`,
			files: map[string]string{"lib.ts": "export interface Shape {} export let n = 0; export const bump = () => { n++ }"}},
		{code: `bump(); [path.sep, s, os.EOL, n, require("path").sep, (await import("./lib.ts")).n, typeof import.meta.url]`, result: `["/","/","\n",1,"/",1,"string"]`},
		{code: `import { n } from "./lib.ts"; n`, files: map[string]string{"lib.ts": "export const n = 9"}, result: `9`},
		{code: "const first = () => String.raw`a\nimport x\n}`"},
		{code: "first() + String.raw`b`", result: `"a\nimport x\n}b"`},
		{code: "interface I {\n}\nfunction bad() {\n  throw new Error('no')\n}"},
		{code: "\nbad()", exit: 1, stderr: []string{"cell10.ts:4\n  throw", "cell10.ts:4:9", "cell11.ts:2:1"}, message: "Error: no"},
		{code: `const = 1`, status: sandpit.StatusCompileError, exit: 1, stderr: []string{"SyntaxError"}},
		{code: `function handler(p) { return p.n * rate }`},
		{code: `// the earlier one`, params: `{"n":2}`, result: `6`},
		{code: `export default function () { return rate }`, params: `{}`, result: `3`},
	})
}

func TestOnlyAFinalBareExpressionIsACellsResult(t *testing.T) {
	converse(t, "javascript", []example{
		{code: `const list = []; for (const n of [1, 2]) list.push(n)`},
		{code: `if (list) list.length; else 0`},
		{code: `console.log("hi")`, stdout: "hi\n"},
		{code: `"text"`, result: `"text"`},
		{code: `{ list }`, result: `{"list":[1,2]}`},
		{code: `(async () => { await new Promise((r) => setTimeout(r, 10)); return 10n ** 20n })() // later`, result: `100000000000000000000`},
		{code: `const loop = {}; loop.loop = loop; loop`, result: `"<ref *1> { loop: [Circular *1] }"`},
		{code: `const numbers = (function* () { yield 1 })(); numbers`, result: `"Object [Generator] {}"`},
		{code: `setTimeout(() => console.log("soon"), 30)`, stdout: "soon\n", result: `"[Timeout]"`},
		{code: `var seen = 1; for (var i = 0; i < 3; i++) { var seen = i; let inner } try { var { late } = await { late: 5 } } finally {}`},
		{code: `i++; [seen, i, late, typeof inner]`, result: `[2,4,5,"undefined"]`},
		{code: `numbers.next().value`, result: `1`},
		{code: `require("fs").readFile(__filename, () => console.log("read"))`, stdout: "read\n"},
		{code: `require("fs").readFileSync(0, "utf8") + process.argv[2]`, stdin: "in", args: []string{"arg"}, result: `"inarg"`},
		{code: `const none = 0`},
		{code: `_.length`, result: `5`},
		{code: `const _ = "own"; 1`, result: `1`},
		{code: `_`, result: `"own"`},
	})
}

func TestSessionsOutliveExitsAndErrors(t *testing.T) {
	onBothRuntimes(t, []example{
		{code: `let n = 1; process.exit(3); n = 2`, exit: 3},
		{code: `await new Promise(() => setTimeout(() => { throw new Error("later") }))`, exit: 1, stderr: []string{"Error: later"}},
		{code: `void Promise.reject(new Error("dropped"))`, exit: 1, stderr: []string{"Error: dropped"}},
		{code: `process.exitCode = 4; void 0`, exit: 4},
		{code: `for (;;) { await new Promise((r) => setTimeout(r, 5)); globalThis.woke = true }`, timeoutMS: 200, status: sandpit.StatusTimeout, exit: 124},
		{code: `woke = false; await new Promise((r) => setTimeout(r, 50)); [n, woke]`, result: `[1,false]`},
		{code: `let text = ""; for await (const chunk of process.stdin) text += chunk; text`, stdin: "a\nb", result: `"a\nb"`},
	})
}

func TestABusyCellIsInterruptedAndServersLiveOn(t *testing.T) {
	stuck := func(code string) example {
		return example{code: code, timeoutMS: 200, status: sandpit.StatusTimeout, exit: 124}
	}
	converse(t, "javascript", []example{
		{code: `const { port1, port2 } = new MessageChannel(); let hits = 0; port1.onmessage = () => port1.postMessage(++hits); port1.unref()`},
		stuck(`while (true) {}`),
		stuck(`await require("fs").promises.stat("."); while (true) {}`),
		stuck(`await new Promise(() => setTimeout(() => { while (true) {} }))`),
		stuck(`while (true) await 0`),
		stuck(`require("fs").stat(".", function spin() { process.nextTick(spin) })`),
		{code: `void setTimeout(() => console.log("still waits"), 20)`, stdout: "still waits\n"},
		{code: `port2.postMessage(0); await new Promise((r) => setTimeout(r)); await new Promise((r) => port2.once("message", r))`, result: `1`},
	})
}

// A report waits for every thread, the driver's included. Native packages ask for one to learn which libc they are on.
func TestACellCanGetADiagnosticReport(t *testing.T) {
	const report = `process.report.getReport().header.event`
	converse(t, "javascript", []example{
		{code: report, result: `"JavaScript API"`},
		{code: `const main = () => ` + report, params: `"` + strings.Repeat("x", 200000) + `"`, result: `"JavaScript API"`},
	})
}

func TestSessionsGainPackages(t *testing.T) {
	onBothRuntimes(t, []example{
		{code: `const kept = 1`},
		{code: `import { sum } from "lodash"`},
		{code: `import escape from "escape-string-regexp"; [kept, sum([1, 2]), escape("."), require("lodash").sum === sum]`, result: `[1,3,"\\.",true]`},
	})
}
