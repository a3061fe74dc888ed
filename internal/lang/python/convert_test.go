package python_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// conversion is a Python expression and the JSON that it should give.
type conversion struct{ python, json string }

var plainValues = []conversion{
	{"None", "null"}, {"True", "true"}, {"-7", "-7"}, {"2**80", "1208925819614629174706176"},
	{"0.1", "0.1"}, {"1e300", "1e+300"}, {`"q\"\\\n\0é🙂"`, `"q\"\\\n\u0000é🙂"`}, {`"\ud800"`, `"\ud800"`},
	{"{1: 2, None: 3, 1.5: 4, False: 5}", `{"1":2,"null":3,"1.5":4,"false":5}`},
	{"namedtuple('P', 'x y')(1, 2)", "[1,2]"}, {"IntEnum('E', 'a b').b", "2"},
}

var richValues = []conversion{
	{"float('nan')", "null"}, {"float('-inf')", "null"}, {"Decimal('NaN')", "null"},
	{"Decimal('1.10000000000000000000001')", "1.10000000000000000000001"}, {"Fraction(1, 4)", "0.25"},
	{"date(2024, 2, 29)", `"2024-02-29"`}, {"time(1, 2)", `"01:02:00"`},
	{"datetime(2024, 1, 2, 3, 4, 5, tzinfo=timezone.utc)", `"2024-01-02T03:04:05+00:00"`},
	{"timedelta(minutes=-1.5)", `"-PT90S"`}, {"timedelta(milliseconds=250)", `"PT0.25S"`}, {"timedelta()", `"PT0S"`},
	{"{3, 1, 2}", "[1,2,3]"}, {"frozenset([1, 'a'])", `["a",1]`}, {"range(2)", "[0,1]"},
	{"(n for n in [1])", "[1]"}, {"deque([1])", "[1]"}, {"{'a': 1}.items()", `[["a",1]]`}, {"ChainMap({'a': 1})", `{"a":1}`},
	{"b'caf\\xc3\\xa9'", `"café"`}, {"bytearray(b'\\xff\\0')", `"/wA="`}, {"1+2j", `{"real":1.0,"imag":2.0}`},
	{"Enum('E', {'a': 'x'}).a", `"x"`}, {"Path('a/b')", `"a/b"`}, {"UUID(int=1)", `"00000000-0000-0000-0000-000000000001"`},
	{"{(1, 'a'): 1, date(2024, 1, 2): 2}", `{"[1,\"a\"]":1,"2024-01-02":2}`},
	{"SimpleNamespace(a=1, _b=2)", `{"a":1}`}, {"ValueError('no')", `{"name":"ValueError","message":"no"}`},
	{"len", `"<built-in function len>"`},
}

const conversionImports = `from collections import *
from dataclasses import make_dataclass
from datetime import *
from decimal import Decimal
from enum import Enum, IntEnum
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace
from uuid import UUID
Box = make_dataclass("Box", ["item"])
`

// nest wraps random leaves in random containers.
func nest(random *rand.Rand, leaves []conversion, depth int, dataclasses bool) conversion {
	if depth == 0 || random.IntN(4) == 0 {
		return leaves[random.IntN(len(leaves))]
	}
	kind := random.IntN(4)
	if kind == 3 && dataclasses {
		item := nest(random, leaves, depth-1, true)
		return conversion{"Box(" + item.python + ")", `{"item":` + item.json + "}"}
	}
	var python string
	var members []string
	for n := range random.IntN(4) {
		item, key := nest(random, leaves, depth-1, dataclasses), ""
		if kind == 0 {
			key = fmt.Sprintf(`"k%d":`, n)
		}
		python += key + item.python + ","
		members = append(members, key+item.json)
	}
	joined := strings.Join(members, ",")
	switch kind {
	case 0:
		return conversion{"{" + python + "}", "{" + joined + "}"}
	case 1:
		return conversion{"(" + python + ")", "[" + joined + "]"}
	}
	return conversion{"[" + python + "]", "[" + joined + "]"}
}

func decode(t *testing.T, data []byte) (value any) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%v in %.300s", err, data)
	}
	return value
}

func checkConversions(t *testing.T, runner *sandpit.Runner, imports string, cases []conversion) {
	t.Helper()
	code := imports + "\ndef handler(): return [\n"
	for _, c := range cases {
		code += c.python + ",\n"
	}
	got, err := runner.Run(t.Context(), example{code: code + "]"}.request())
	if err != nil || got.Status != sandpit.StatusOK {
		t.Fatal(err, got.Error, got.Stderr)
	}
	var values []json.RawMessage
	if err := json.Unmarshal(got.Result, &values); err != nil || len(values) != len(cases) {
		t.Fatalf("%d values for %d cases: %v", len(values), len(cases), err)
	}
	for i, c := range cases {
		if !reflect.DeepEqual(decode(t, values[i]), decode(t, []byte(c.json))) {
			t.Errorf("%s gave %s, want %s", c.python, values[i], c.json)
		}
	}
}

// Plain values take the C encoder and the others do not, so each set is a run of its own.
func TestAnyNestingOfValuesConverts(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{})
	random := rand.New(rand.NewPCG(1, 2))
	for _, rich := range []bool{false, true} {
		leaves := plainValues
		if rich {
			leaves = append(richValues, plainValues...)
		}
		cases := append([]conversion{}, leaves...)
		for range 200 {
			cases = append(cases, nest(random, leaves, 4, rich))
		}
		checkConversions(t, runner, conversionImports, cases)
	}
}

func TestNumpyAndPandasValuesConvert(t *testing.T) {
	checkConversions(t, sandpittest.Runner(t, sandpit.Policy{}), "import numpy as np, pandas as pd", []conversion{
		{"np.int64(3)", "3"}, {"np.bool_(1)", "true"}, {"np.float64('inf')", "null"}, {"np.str_('a')", `"a"`},
		{"np.array([[0.1, np.nan]], dtype='float32')", "[[0.1,null]]"}, {"np.array(5)", "5"},
		{"np.array(['2024-01-02T03:04:05', 'NaT'], dtype='datetime64[ns]')", `["2024-01-02T03:04:05",null]`},
		{"np.timedelta64(90, 's')", `"PT90S"`}, {"np.ma.array([1, 2], mask=[0, 1])", "[1,null]"},
		{"[pd.NA, pd.NaT]", "[null,null]"}, {"pd.Timestamp('2024-01-02')", `"2024-01-02T00:00:00"`},
		{"pd.Timedelta('1h')", `"PT3600S"`}, {"pd.Period('2024-01')", `"2024-01"`}, {"pd.Index(['a'])", `["a"]`},
		{"pd.Series([1, 2])", "[1,2]"}, {"pd.Series({'a': 1.5})", `{"a":1.5}`}, {"pd.Categorical(['x'])", `["x"]`},
		{"pd.Series([7, 7, 9]).value_counts()", `{"7":2,"9":1}`},
		{"pd.DataFrame({'a': [1, 2], 'b': [0.5, None]})", `[{"a":1,"b":0.5},{"a":2,"b":null}]`},
		{"pd.DataFrame({'k': ['x', 'x'], 'n': [1, 2]}).groupby('k').sum()", `[{"k":"x","n":3}]`},
		{"pd.DataFrame({'k': [1], 'j': [2], 'n': [3]}).set_index(['k', 'j'])", `[{"k":1,"j":2,"n":3}]`},
	})
}
