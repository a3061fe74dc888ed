package text

import "testing"

func TestPlainJSONLeavesStringsAlone(t *testing.T) {
	for content, want := range map[string]string{
		"{\"a\": [1, /* \" */ ], // }\n}": "{\"a\": [1   ]  \n}",
		`{"//\"/*": "\\", "b": ",}"}`:     `{"//\"/*": "\\", "b": ",}"}`,
		`{"open\`:                         `{"open\`,
	} {
		if got := string(PlainJSON(content)); got != want {
			t.Errorf("%s gives %s, want %s", content, got, want)
		}
	}
}
