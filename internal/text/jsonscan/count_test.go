package jsonscan

import (
	"strings"
	"testing"
)

func TestOnlyValuesOutsideParamsCount(t *testing.T) {
	many := "[" + strings.Repeat("0,", MaxValues) + "0]"
	for _, c := range []struct {
		text    string
		depth   int
		refused bool
	}{
		{`{"args":§}`, InRequest, true},
		{`{"params":§}`, InRequest, false},
		{`{"params":{"a":§,"b":[§]},"code":"x"}`, InRequest, false},
		{`{"params":{"a":1},"args":§}`, InRequest, true},
		{`{"code":"params","args":§}`, InRequest, true},
		{`{"args":["params"],"files":§}`, InRequest, true},
		{`{"files":[{"params":§}]}`, InRequest, true},
		{`{"code":"\"§\\"}`, InRequest, false},
		{`{"params":§}`, Nowhere, true},
		{`{"params":{"_meta":{"a":§}}}`, InToolCall, true},
		{`[{"params":{"arguments":{"params":{"a":§}}}}]`, InToolCall, false},
		{`[{"params":{"arguments":{"params":{}}}},§]`, InToolCall, true},
	} {
		if err := CheckValues([]byte(strings.ReplaceAll(c.text, "§", many)), c.depth); (err != nil) != c.refused {
			t.Errorf("%s: %v", c.text, err)
		}
	}
}
