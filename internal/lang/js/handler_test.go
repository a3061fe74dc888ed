package js_test

import (
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func TestEntryFunctionIsFoundHoweverItIsWritten(t *testing.T) {
	var examples []example
	for name, code := range map[string]string{
		"declaration":      `function handler(p) { return p.n + 1 }`,
		"main first":       `const handler = () => 0, main = async (p) => p.n + 1`,
		"named export":     `export async function main({ n }) { await null; return n + 1 }`,
		"default export":   `export default (p) => p.n + 1`,
		"default object":   `export default { handler: (p) => p.n + 1 }`,
		"exports":          `exports.handler = (p) => p.n + 1; if (require.main === module) console.log("guard")`,
		"module.exports":   `import "os"; module.exports = (p) => p.n + 1; if (import.meta.main) console.log("guard")`,
		"without argument": `"use strict"; const handler = () => 2`,
	} {
		examples = append(examples, example{name: name, code: code, params: `{"n":1}`, result: "2"})
	}
	checkAll(t, append(examples,
		example{name: "typescript", language: "typescript", code: `function handler(p: number[]): number { return p.length }`, params: `[5]`, result: "1"},
		example{name: "none", code: `console.log("ran")`, params: `{"n":1}`, exit: 1, stdout: "ran\n", stderr: []string{"no entry function"}, message: "no entry function"},
		example{name: "throws", code: "async function main() {\n  throw new TypeError('boom')\n}", params: `{"n":1}`, exit: 1, stderr: []string{"main.js:2:9"}, message: "TypeError: boom"},
	))
}

func TestWithoutParamsOnlyAnUnusedEntryIsCalled(t *testing.T) {
	checkAll(t, []example{
		{name: "empty params", code: `function main(p) { return [p, require.main === module] }`, params: `{}`, result: `[{},true]`},
		{name: "called already", code: `function main() { console.log("once") } main()`, params: `{}`, stdout: "once\n"},
		{name: "no params, handler", code: `const handler = (p) => p; module.exports = { handler } // handler()`, result: `{}`},
		{name: "no params, main", code: `function main() { console.log("no") }`},
	})
}

func TestTenMegabytesGoEachWay(t *testing.T) {
	text := `"` + strings.Repeat("é🙂abcd", 1<<20) + `"`
	example{code: `const main = (p) => p`, params: text, result: text}.check(t, t.Context(), runner.Run)
}

func TestResultsFollowTheTable(t *testing.T) {
	rows := [][2]string{
		{`undefined`, `null`}, {`[NaN, -Infinity, () => 1, , Symbol()]`, `[null,null,null,null,null]`},
		{`{ a: undefined, f() {}, b: 1 }`, `{"b":1}`}, {`-(2n ** 70n)`, `-1180591620717411303424`},
		{`[new Date(0), new Date(NaN)]`, `["1970-01-01T00:00:00.000Z",null]`}, {`new Set([1, "a"])`, `[1,"a"]`},
		{`new Map([[1, 2], [[3], 4], ["__proto__", 5], [null, 6]])`, `{"1":2,"[3]":4,"__proto__":5,"null":6}`},
		{`[Buffer.from("é"), Uint8Array.of(255), new ArrayBuffer(1)]`, `["é","/w==","\u0000"]`},
		{`[Float64Array.of(0.5), BigInt64Array.of(7n)]`, `[[0.5],[7]]`}, {`new Map([[1, 2]]).values()`, `[2]`},
		{`Object.assign(new TypeError("x"), { code: 1 })`, `{"name":"TypeError","message":"x","code":1}`},
		{`[/a/g, new URL("http://a.test"), Object(1), { toJSON: () => 2n }]`, `["/a/g","http://a.test/",1,2]`},
		{`new (class { #hidden; x = 1 })()`, `{"x":1}`}, {`((a) => [a, a])({})`, `[{},{}]`}, {`"\ud800"`, `"\ud800"`},
	}
	var values, wants []string
	for _, row := range rows {
		values, wants = append(values, row[0]), append(wants, row[1])
	}
	checkAll(t, []example{
		{name: "values", code: "const handler = () => [" + strings.Join(values, ",") + "]", result: "[" + strings.Join(wants, ",") + "]"},
		{name: "cycle", code: `function handler() { const a = []; a.push({ "b c": a }); return { a } }`, exit: 1, stderr: []string{`cycle: result.a[0]["b c"] is result.a`}},
		{name: "too deep", code: `function handler() { let a = []; for (let i = 0; i < 1e5; i++) a = [a]; return a }`, exit: 1, stderr: []string{"nested too deeply"}},
	})
}

// randomValue returns a JavaScript expression and the JSON that it must become.
func randomValue(random *rand.Rand, depth int) (expression, want string) {
	kind := random.IntN(4 + 4*min(depth, 1))
	switch kind {
	case 0:
		number := new(big.Int).Lsh(big.NewInt(random.Int64()-1<<62), random.UintN(200)).String()
		return number + "n", number
	case 1:
		number, _ := json.Marshal(float64(random.Int32()) / 64)
		return string(number), string(number)
	case 2:
		at := time.UnixMilli(random.Int64N(1 << 43)).UTC()
		return fmt.Sprintf("new Date(%d)", at.UnixMilli()), at.Format(`"2006-01-02T15:04:05.000Z"`)
	case 3:
		pieces := []string{`a`, `é`, `🙂`, `\"`, `\\`, `\n`, `\u0000`, `/`, ` `}
		text := `"` + pieces[random.IntN(len(pieces))] + pieces[random.IntN(len(pieces))] + `"`
		return text, text
	}
	var items, wants []string
	for i := range random.IntN(4) {
		item, want := randomValue(random, depth-1)
		switch kind {
		case 4:
			items, wants = append(items, item), append(wants, want)
		case 5:
			items, wants = append(items, "["+item+"]"), append(wants, "["+want+"]")
		default:
			items, wants = append(items, fmt.Sprintf(`["k%d",%s]`, i, item)), append(wants, fmt.Sprintf(`"k%d":%s`, i, want))
		}
	}
	form := [][2]string{{"[%s]", "[%s]"}, {"new Set([%s])", "[%s]"}, {"new Map([%s])", "{%s}"}, {"Object.fromEntries([%s])", "{%s}"}}[kind-4]
	return fmt.Sprintf(form[0], strings.Join(items, ",")), fmt.Sprintf(form[1], strings.Join(wants, ","))
}

func TestAnyNestingOfValuesConverts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	expressions, wants := make([]string, 1000), make([]string, 1000)
	for i := range expressions {
		expressions[i], wants[i] = randomValue(random, 5)
	}
	request := example{code: "const main = () => [" + strings.Join(expressions, ",\n") + "]", params: "1"}.request()
	result, err := runner.Run(t.Context(), request)
	var got []json.RawMessage
	if err != nil || json.Unmarshal(result.Result, &got) != nil || len(got) != len(wants) {
		t.Fatal(err, result.Error, result.Stderr)
	}
	for i, want := range wants {
		if string(got[i]) != want {
			t.Fatalf("%s\n got %s\nwant %s", expressions[i], got[i], want)
		}
	}
}
