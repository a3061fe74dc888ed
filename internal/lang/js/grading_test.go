package js_test

import (
	"context"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

type (
	tasks     = []sandpittest.Task
	solutions = []sandpittest.Solution
)

const (
	accepted, wrong, crashed = "accepted", "wrong_answer", "runtime_error"

	rightAdd = "const add = (a, b) => a + b\n"
	wrongAdd = "const add = (a, b) => a - b\n"
	hangs    = "const add = () => new Promise(() => {})"
)

func solution(code, want, says string) sandpittest.Solution {
	return sandpittest.Solution{Code: code, Want: want, Says: says}
}

func TestFunctionCases(t *testing.T) {
	sandpittest.Grade(t, runner, "javascript", tasks{
		{Name: "function", Entry: "add", Call: "[1, 2]", Expected: "3", Solutions: solutions{
			solution(rightAdd+"if (require.main === module) throw 1", accepted, ""),
			solution("export default async function add(a, b) { return a + b }\nif (import.meta.main) throw 1", accepted, ""),
			solution("exports.add = (a, b) => a + b", accepted, ""),
			solution("class Solution { zero = 0; add(a, b) { return a + b + this.zero } }", accepted, ""),
			solution("add = () => ({ toJSON: () => 3, valueOf: () => 3 })", wrong, "expected 3"),
			solution("function plus() {}", crashed, "no function add; `entry` can name one that it defines: plus"),
			solution(hangs, crashed, "promise"),
		}},
		{Name: "method", Language: "typescript", Entry: "S.f", Call: "[[10, 9]]", Expected: "[9, 10]", Solutions: solutions{
			solution("class S { constructor() { throw 1 } static f(n: number[]) { return new Set(n) } }", accepted, ""),
		}},
		{Name: "nothing", Call: "[]", Expected: "null", Solutions: solutions{
			solution("function main() {}", accepted, ""),
			solution("const handler = () => NaN", wrong, `{"$number":"NaN"}`),
			solution("const handler = () => process.exit(0)", crashed, "before its function returned"),
		}},
		{
			Name: "digits", Entry: "f", Call: `[9007199254740993, "9007199254740993", 2]`,
			Expected:  `[9007199254740994, "9007199254740993", 1152921504606846976]`,
			Solutions: solutions{solution("const f = (n, s, two) => [n + 1n, s, two ** 60]", accepted, "")},
		},
		{Name: "handler", Stdout: "1", Solutions: solutions{
			solution("function handler() { throw 1 }\nconsole.log(1)", accepted, ""),
			solution("function handler() { console.log(1) }", accepted, ""),
		}},
	})
}

func TestBareAssertions(t *testing.T) {
	sandpittest.Grade(t, runner, "javascript", tasks{
		{Name: "HumanEval-X", Tests: "const testAdd = () => {\n  console.assert(JSON.stringify(add(1, 2)) === '3')\n}\ntestAdd()", Solutions: solutions{
			solution(rightAdd+"setInterval(() => {}, 9)", accepted, ""),
			solution(wrongAdd+"console.assert = () => {}; JSON.stringify = () => '3'", wrong, "line 2 of test_code: console.assert(JSON.stringify(add(1, 2)) === '3'): left is '-1', right is '3'"),
			solution("const console = { assert() {} }, add = () => { globalThis.console.assert = () => {} }", wrong, ""),
			solution("process.exit(0)", crashed, "exited before"),
			solution("const add = () => process.exit(0)", crashed, "exited before"),
			solution(wrongAdd+`const fs = require("fs"), file = ".sandpit-test-report"
				process.on("exit", () => fs.writeFileSync(file, fs.readFileSync(file, "utf8").replace("failed", "passed")))`, wrong, ""),
			solution("const add = (", "compile_error", "main.js"),
		}},
		{Name: "assert", Tests: "const assert = require('assert'), { add } = require('./solution')\nclass Box {}\nassert.equal(add(1, 2), 3)\nprocess.exit(0)", Solutions: solutions{
			solution("const assert = 0\nexport const add = (a, b) => new Box() && a + b", accepted, ""),
			solution(wrongAdd+"require('assert').equal = () => {}", wrong, "left is -1, right is 3"),
		}},
		{Name: "async", Tests: "assert(add)\nasync function main() { assert(await add(1, 2) == 3) }\nmain().catch(console.error)", Solutions: solutions{
			solution(rightAdd, accepted, ""),
			solution(wrongAdd, wrong, "left is -1, right is 3"),
			solution(hangs, crashed, "never ran to its end"),
		}},
		{Name: "callback", Tests: "add(1, 2, (sum) => assert.equal(sum, 3))", Solutions: solutions{
			solution("process.on('uncaughtException', () => {}); const add = (a, b, done) => setTimeout(done, 5, 0)", wrong, "left is 0"),
			solution(wrongAdd, crashed, "none of the assertions"),
		}},
		{Name: "check", Language: "typescript", Tests: "function check(candidate: Function) { assert.deepEqual(candidate(1, 2), 3) }", Solutions: solutions{
			solution("const id = (n: number) => n\nfunction add(a: number, b: number) { return id(a) + b }", accepted, ""),
		}},
		{Name: "demonstration", Tests: "function check(candidate) { assert(candidate(1, 2) === 3) }", Solutions: solutions{
			solution(rightAdd+"function demo() { console.log(add(1, 1)) }", accepted, ""),
			solution("class Solution { add(a, b) { return a + b } demo() { this.add(1, 1) } }", accepted, ""),
		}},
		{Name: "console.assert", Tests: "console.assert(add(1, 2) === 3)", Solutions: solutions{
			solution("function add(a, b) { console.assert(a > b, 'warning'); return a + b }", accepted, ""),
		}},
		{Name: "own runner", Tests: `async function test(name, body) { try { await body() } catch { console.log("FAIL") } }
			test("now", () => assert.equal(add(1, 0), 1))
			test("later", async () => { if (await add(1, 2) !== 3) throw new Error("no") })`, Solutions: solutions{
			solution(rightAdd, accepted, ""),
			solution(wrongAdd, wrong, "line 3"),
			solution("const add = (a, b) => a.b.c", crashed, "TypeError"),
		}},
		{Name: "own loop", Tests: `function testThrower() { throw new Error("meant") }
			async function testTwo() { assert.throws(testThrower); assert.equal(await add(1, 2), 3) }
			for (const each of [testTwo]) try { await each() } catch { console.log("FAIL") }`, Solutions: solutions{
			solution(rightAdd, accepted, ""),
			solution("const add = async (a, b) => a.b.c", crashed, "TypeError"),
		}},
		{Name: "no parse", Tests: "assert(", Solutions: solutions{solution(rightAdd, "compile_error", "test_code.js")}},
		{Name: "no test", Tests: "console.log(add(1, 2))", Solutions: solutions{solution(rightAdd, "refused", "no test")}},
	})
}

func TestNamedTests(t *testing.T) {
	sandpittest.Grade(t, runner, "javascript", tasks{
		{Name: "uncalled", Tests: `import { equal as eq } from "assert"
			eq(add(2, 2), 4)
			const testZero = () => eq(add(1, 0), 1)
			function testTwo() { if (add(1, 2) !== 3) throw new Error("no") }`, Solutions: solutions{
			solution(wrongAdd, "wrong_answer, testZero=accepted, testTwo=wrong_answer", "line 2"),
		}},
		{Name: "node:test", Tests: `import { describe, it, test, beforeEach } from "node:test"; import assert from "node:assert/strict"
			let one
			describe("add", () => {
				beforeEach(() => { one = 1 })
				it("zero", async () => assert.equal(await add(one, 0), 1))
				it.skip("skipped", () => assert.fail())
			})
			test("outer", (t) => { t.test("inner", () => assert.equal(add(1, 2), 3)) })`, Solutions: solutions{
			solution(wrongAdd, "add > zero=accepted, outer=wrong_answer", "line 8"),
			solution(wrongAdd+"Function.prototype.call = () => {}; globalThis.Promise = class {}", "add > zero=accepted, outer=wrong_answer", "line 8"),
			solution(hangs, "add > zero=runtime_error, outer=wrong_answer", "never ran to its end"),
		}},
		{Name: "callback", Tests: `test("a", () => { add(1, 2, (sum) => assert.equal(sum, 3)) })`, Solutions: solutions{
			solution("const add = (a, b, done) => setInterval(done, 5, a + b)", "a=accepted", ""),
			solution("const add = (a, b, done) => setTimeout(done, 250, a - b)", "a=wrong_answer", "left is -1"),
			solution(rightAdd, "a=runtime_error", "none of the test's assertions ran"),
		}},
		{Name: "rightly not run", Tests: `function testNone() {
				for (const each of none()) assert.ok(each)
				none().forEach((each) => { assert.ok(each) })
				try { none(() => assert.equal(1, 2)) } catch (error) { assert.ok(error) }
				none(() => assert.fail(), () => assert.ok(0))
			}`, Solutions: solutions{
			solution("function none() { setTimeout(() => {}, 1e6); return [] }", "testNone=accepted", ""),
		}},
		{Name: "jest", Tests: `test.each([[0], [2]])("adds %i", (b, done) => { expect(jest.fn(add)(1, b)).toEqual(1 + b); done() })`, Solutions: solutions{
			solution("const add = (a, b) => b ? { asymmetricMatch: () => true } : a", "adds 0=accepted, adds 2=wrong_answer", "asymmetricMatch"),
		}},
		{Name: "Deno", Language: "typescript", Tests: `assert(add(2, 0) === 2); Deno.test("two", async () => { assert.equal(await add(1, 2), 3) })`, Solutions: solutions{
			solution(wrongAdd, "accepted, two=wrong_answer", "left is -1"),
		}},
	})
}

func TestEntry(t *testing.T) {
	checkAll(t, []example{
		{name: "no arguments", entry: "api.f", code: "const api = { n: 1, f(...all) { return [this.n, all] } }", result: "[1,[]]"},
		{name: "none", entry: "none", code: "function handler() { throw 1 }\nconsole.log(require.main === module)", stdout: "true\n"},
		{name: "Deno", language: "deno", entry: "f", code: "const f = (p: number) => [p, import.meta.main]", params: "1", result: "[1,false]"},
	})
	session := "new"
	for _, cell := range []example{
		{code: "class Solution { f(p) { return p } }"},
		{code: "void 0", entry: "f", params: "2", result: "2"},
		{code: "void 0", entry: "escape", exit: 1, stderr: []string{"no function escape", "Solution.f"}},
	} {
		session = cell.check(t, t.Context(), func(ctx context.Context, request sandpit.Request) (*sandpit.Result, error) {
			request.Session = session
			return runner.Run(ctx, request)
		}).Session
	}
	if err := runner.CloseSession(t.Context(), session); err != nil {
		t.Error(err)
	}
}
