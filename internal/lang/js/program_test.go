package js_test

import (
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
)

func TestProgramsRunInEitherModuleSystem(t *testing.T) {
	checkAll(t, []example{
		{name: "commonjs", args: []string{"a b", ""}, stdout: "main.js true true true [ 'a b', '' ] []\n", code: `#!/usr/bin/env node
			const path = require("path"); sloppy = 1;
			console.log(path.basename(__filename), __dirname === process.cwd(), require.main === module, this === exports, process.argv.slice(2), process.execArgv)`},
		{name: "both mixed", stdout: "b.txt / true true true\n", code: `
			import { basename } from "node:path"; const { sep } = require("path");
			const name = await Promise.resolve(basename("/a/b.txt"));
			console.log(name, sep, __dirname === import.meta.dirname, require.main === module, import.meta.url === "file://" + process.argv[1])`},
		{name: "its own require and __dirname", stdout: "true function\n", code: `
			import { createRequire } from "module"; import { dirname } from "path"; import { fileURLToPath } from "url";
			const require = createRequire(import.meta.url), __filename = fileURLToPath(import.meta.url), __dirname = dirname(__filename);
			console.log(__dirname === process.cwd(), typeof require("fs").readFileSync) // no newline`},
		{name: "await as an argument", code: `console.log(await Promise.resolve(1), (await import("os")).EOL.length)`, stdout: "1 1\n"},
		{name: "dynamic import in commonjs", code: `import("./a.mjs").then((a) => console.log(a.x))`, files: map[string]string{"a.mjs": "export const x = await 4"}, stdout: "4\n"},
		{
			name: "imports of the request's files", stdout: "2 7 Sandpit Sandpit true 3\n",
			code: `import { count, bump } from "./lib/count"; import { seven } from "./old.js"; import data, { name } from "./data.json";
				import { even } from "./even.js"; import three from "./typed.js";
				bump(); bump(); console.log(count, seven, data.name, name, even(4), three)`,
			files: map[string]string{
				"lib/count.js": "export let count = 0; export function bump() { count++ }",
				"old.js":       "Object.assign(module.exports, { seven: 7 })",
				"data.json":    "\uFEFF{\"name\": \"Sandpit\"}\r\n",
				"even.js":      `import { odd } from "./odd.js"; export const even = (n) => n === 0 || odd(n - 1)`,
				"odd.js":       `import { even } from "./even.js"; export const odd = (n) => n !== 0 && even(n - 1)`,
				"typed.ts":     "\uFEFFconst three: number = 3;\r\nexport default three;\r\n",
				"unused.ts":    "this does not parse",
			},
		},
		{
			name: "require of modules and TypeScript", stdout: "1 true\n",
			code:  `console.log(require("./a").one, require("./b.js").here.endsWith("/b.ts"))`,
			files: map[string]string{"a.js": "export const one = 1", "b.ts": "export const here: string = import.meta.url"},
		},
		{name: "typescript", language: "typescript", stdout: "1 B 5 called 2 a\\n\n", files: map[string]string{"types.ts": "export interface Shape { n: number }"}, code: `
			import { Shape } from "./types"; import fs = require("fs");
			enum E { A, B } namespace N { export const five = 5 }
			function traced(_: unknown, __: string, d: PropertyDescriptor) { const f = d.value; d.value = function () { return "called " + f.call(this) } }
			class Box implements Shape { constructor(public n: number) {} @traced get() { return this.n } }
			console.log(E.B, E[1], N.five, new Box(2).get(), String.raw` + "`a\\n`" + `); fs.existsSync(".")`},
		{name: "standard decorators and using", language: "typescript", stdout: "run\nclosed\n", code: `
			(Symbol as any).dispose ??= Symbol.for("Symbol.dispose");
			function named(_: Function, context: ClassMethodDecoratorContext) { return () => context.name }
			class A { @named run() {} }
			{ using r = { [Symbol.dispose]() { console.log("closed") } }; console.log(new A().run()) }`},
	})
}

func TestProgramsEndAsNodeEndsThem(t *testing.T) {
	long := strings.Repeat("x", 300000)
	checkAll(t, []example{
		{name: "exit keeps big output", code: `console.log("x".repeat(3e5)); process.stdout.write("x".repeat(3e5)); process.exit(3)`, exit: 3, stdout: long + "\n" + long},
		{name: "timers, then exit listeners", exit: 5, stdout: "tick\nbye 4\n", code: `
			process.exitCode = 4; setTimeout(() => console.log("tick"), 20);
			process.on("exit", (code) => { console.log("bye", code); process.exitCode = 5 })`},
		{name: "stdin by lines", stdin: "a\nb\n", stdout: "A\nB\n", code: `for await (const line of require("readline").createInterface({ input: process.stdin })) console.log(line.toUpperCase())`},
		{name: "stdin at once", stdin: "12", stdout: "1212\n", code: `console.log(require("fs").readFileSync("/dev/stdin", "utf8") + require("fs").readFileSync(0))`},
		{name: "console can be captured", stdout: "[  a 1\n]", stderr: []string{"e\n"}, code: `
			const { write } = process.stdout; process.stdout.write = (s) => write.call(process.stdout, "[" + s + "]");
			console.group(); console.log("a %d", 1); console.error("e")`},
		{name: "own exception listener", stdout: "caught x\n", code: `process.on("uncaughtException", (e) => console.log("caught", e.message)); await 0; throw new Error("x")`},
		{name: "unhandled rejection", code: `Promise.reject(new RangeError("late"))`, exit: 1, stderr: []string{"main.js:1:16"}, message: "RangeError: late"},
		{name: "thrown string", code: `throw "text"`, exit: 1, stderr: []string{"Uncaught text"}},
		{name: "await that cannot end", code: `await new Promise(() => {})`, exit: 13, stderr: []string{"awaited a promise"}},
		{name: "endless recursion", code: `const f = () => f(); f()`, exit: 1, stderr: []string{"Maximum call stack"}},
	})
}

func TestErrorsNameTheCallersOwnLines(t *testing.T) {
	const failed = sandpit.StatusCompileError
	checkAll(t, []example{
		{name: "commonjs", code: "console.log(1)\nnull.x", exit: 1, stdout: "1\n", stderr: []string{"main.js:2\nnull.x\n     ^", "main.js:2:6"}, message: "TypeError"},
		{name: "module", code: "import fs from 'fs'\n\nawait fs.promises.stat('.'); fs.readFileSync('absent')", exit: 1, stderr: []string{"main.js:3:33", "ENOENT"}},
		{
			name: "typescript", language: "typescript", exit: 1, stderr: []string{"lib.ts:4\n  throw", "lib.ts:4:9", "main.ts:6:1"}, message: "Error: boom",
			code:  "import { f } from './lib'\ninterface A {\n  a: 1\n}\n\nf()",
			files: map[string]string{"lib.ts": "type T = 1\n\nexport function f(): T {\n  throw new Error('boom')\n}"},
		},
		{name: "syntax in commonjs", code: "console.log(1)\nlet = = 2", status: failed, exit: 1, stderr: []string{"main.js:2\nlet = = 2"}, message: "SyntaxError"},
		{name: "syntax in a module", code: "import 'fs'\nawait 1\nfoo(;", status: failed, exit: 1, stderr: []string{"main.js:3\nfoo(;"}},
		{name: "unfinished with params", code: "function main() {\n", params: `{"a":1}`, status: failed, exit: 1, stderr: []string{"Unexpected end of input"}},
		{name: "syntax in typescript", language: "typescript", code: "\nconst a: = 1", status: failed, exit: 1, stderr: []string{"main.ts:2:10: SyntaxError"}},
		{name: "syntax in an import", code: `import "./a.ts"`, files: map[string]string{"a.ts": "let x: = 1"}, exit: 1, stderr: []string{"a.ts:1:8"}},
		{name: "missing file", code: `import "./absent.js"`, exit: 1, stderr: []string{"Cannot find module './absent.js'"}},
		{name: "missing export", code: `import { nope } from "node:path"`, exit: 1, stderr: []string{"does not provide an export named 'nope'"}},
	})
}

func TestNestingThatOverflowsEsbuildFailsOnlyThatCall(t *testing.T) {
	checkAll(t, []example{
		{name: "deep", language: "typescript", code: strings.Repeat("[", 1<<20), status: sandpit.StatusCompileError, exit: 1, stderr: []string{"nested too deeply"}},
		{name: "next", language: "typescript", code: "console.log(1 as number)", stdout: "1\n"},
	})
}

func TestWorkersAndForksRunTypeScript(t *testing.T) {
	checkAll(t, []example{{name: "both", language: "typescript", stdout: "42\nx\n", code: `
		import { Worker, isMainThread, parentPort, workerData } from "worker_threads";
		import { fork } from "child_process"; import { once } from "events";
		if (isMainThread) {
			console.log(...await once(new Worker(__filename, { workerData: 21 }), "message"));
			console.log((await once(fork("./child.ts", ["x"]), "message"))[0]);
		} else parentPort!.postMessage((workerData as number) * 2);`,
		files: map[string]string{"child.ts": "process.send!(process.argv[2] as string)"}}})
}

func TestPackagesLoadHoweverTheyAreImported(t *testing.T) {
	const both = `import { sum } from "lodash"; import fp from "lodash/fp"; import escape from "escape-string-regexp";`
	checkAll(t, []example{
		{name: "commonjs and ESM-only", code: both + `console.log(sum([1, 2]), fp.map((x) => -x)([1]), escape("a.b"), require("lodash").sum === sum)`, stdout: "3 [ -1 ] a\\.b true\n"},
		{name: "children", stdout: "3 \\$\n\\?\n", files: map[string]string{"sub/child.mjs": `import e from "escape-string-regexp"; import _ from "lodash"; console.log(_.sum([1, 2]), e("$"))`}, code: `
			require("child_process").execFileSync(process.execPath, ["sub/child.mjs"], { stdio: "inherit" });
			new (require("worker_threads").Worker)('import("escape-string-regexp").then((e) => console.log(e.default("?")))', { eval: true })`},
		{name: "beside the request's own", code: both + `console.log(require("mine"), sum([4]))`, files: map[string]string{"node_modules/mine/index.js": "module.exports = 1"}, stdout: "1 4\n"},
	})
}
