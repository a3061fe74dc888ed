package python_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/lang"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

func TestEntryFunctions(t *testing.T) {
	const guarded = "def main(p=None): print('ran'); return 1\nif __name__ == '__main__': main()"
	large := `{"text":"` + strings.Repeat("é.", 3_500_000) + `"}`
	digits := strings.Repeat("7", 5000)
	runEach(t, sandpittest.Runner(t, sandpit.Policy{}), []example{
		{name: "handler before main", code: "def main(p): return 'm'\ndef handler(p): return p", params: `{"a":[1,2.5,null]}`, result: `{"a":[1,2.5,null]}`},
		{name: "params turn the guard off", code: guarded, params: `{"a":1}`, stdout: "ran\n", result: "1"},
		{name: "empty params leave a mentioned function alone", code: guarded, params: `{}`, stdout: "ran\n"},
		{name: "empty params call a forgotten main", code: "def main(p): return [p, __name__]", params: ` { } `, result: `[{},"__main__"]`},
		{name: "no params call a forgotten handler", code: "def handler(p, n=2): return n and handler(p, n - 1) + 1", result: "2"},
		{name: "no params leave main alone", code: "def main(): print('no')"},
		{name: "a class in a variable is no entry", code: "handler = dict"},
		{name: "lambda", code: "handler = lambda: 4", result: "4"},
		{name: "async with no argument", code: "import asyncio\nasync def main(): return await asyncio.sleep(0, 5)", params: `[1]`, result: "5"},
		{name: "decorated with no argument", code: "import functools\n@functools.cache\ndef handler(): return 6", params: `{"a":1}`, result: "6"},
		{name: "None", code: "def handler(p): pass", params: `"x"`, result: "null"},
		{name: "no entry", code: "print(1)", params: `{"a":1}`, status: sandpit.StatusError, stdout: "1\n", stderrHas: []string{"no entry function"}},
		{
			name: "async traceback", code: "async def handler(p):\n    return p['b']", params: `{"a":1}`,
			status: sandpit.StatusError, stderrHas: []string{"line 2, in handler", "KeyError"},
		},
		{name: "ten megabytes each way", code: "def handler(p): return p", params: large, result: large},
		{name: "all digits each way", code: "def handler(p): return {p[0]}", params: "[" + digits + "]", result: "[" + digits + "]"},
		{
			name: "cycle", code: "def handler():\n    a = [0]; a.append({'b c': a})\n    return {'a': a}",
			status: sandpit.StatusError, stderrHas: []string{"the result has a cycle: result.a[1]['b c'] is result.a\n"},
		},
		{name: "a value met twice is no cycle", code: "def handler():\n    a = {1}\n    return [a, a]", result: "[[1],[1]]"},
	})
}

func TestEchoOfAFinalExpression(t *testing.T) {
	runEach(t, sandpittest.Runner(t, sandpit.Policy{}), []example{
		{name: "data", code: "x = 2\n{'a': (x, {3})}", echo: true, result: `{"a":[2,[3]]}`},
		{name: "only when asked", code: "1 + 1"},
		{name: "None is no result", code: "print(1)", echo: true, stdout: "1\n"},
		{name: "an endless iterator is left alone", code: "import itertools\nitertools.count(3)", echo: true, result: `"count(3)"`},
		{name: "a cycle is no error", code: "a = []; a.append(a)\na", echo: true, result: `"[[...]]"`},
		{name: "NaN", code: "float('nan')", echo: true, result: `"nan"`},
	})
}

func TestScriptRunnerDialect(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{})
	const code = `print("a", 1, sep="-"); print("two\nlines")
logging.debug("hidden"); logging.warning("%d left", 3)
def main(p): return [__name__, json.dumps(p), os.sep, sys.argv[1:]]`
	for params, shaped := range map[string]string{
		``:             `{\"params\": {}}`,
		`{"a":1}`:      `{\"a\": 1, \"params\": {\"a\": 1}}`,
		`{"params":2}`: `{\"params\": 2}`,
		`[1]`:          `[1]`,
	} {
		var logs []string
		got, err := engine.With(runner, func(o *engine.Options) {
			o.Dialect = lang.DialectScriptRunner
			o.Log = func(entry string) { logs = append(logs, entry) }
		}).Run(t.Context(), example{code: code, params: params}.request())
		if want := `["__main__","` + shaped + `","/",[]]`; err != nil || string(got.Result) != want {
			t.Errorf("params %s gave %s, want %s: %v %s", params, got.Result, want, err, got.Stderr)
		}
		if want := []string{"a-1", "two\nlines", "[WARNING] 3 left"}; !slices.Equal(logs, want) {
			t.Errorf("logs = %q, want %q", logs, want)
		}
	}
}
