package jsonscan

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func FuzzSplittingAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		` { "a" : [1, {"b": "]}\\"}] , "\u0061b:":":\"," ,"c":{}, "a":null } `, `{}`, `[ ]`, `[[],[[]], "" ,0 ]`,
		`"\"\\\/\b\f\n\r\t\u00e9é\u0000"`, `"\ud83d\ude00 \ud83d \ude00\ud83d\u0041 \ud83d\ud83d\ude00\ud83d"`, "\"\xff\\n\"", `""`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if !json.Valid(data) {
			return
		}
		var members map[string]json.RawMessage
		var items []json.RawMessage
		var want string
		switch data = bytes.TrimSpace(data); data[0] {
		case '{':
			_ = json.Unmarshal(data, &members)
			if got := maps.Collect(EachMember(data)); !reflect.DeepEqual(got, members) {
				t.Errorf("got %q, want %q", got, members)
			}
		case '[':
			_ = json.Unmarshal(data, &items)
			if got := slices.AppendSeq([]json.RawMessage{}, EachItem(data)); !reflect.DeepEqual(got, items) {
				t.Errorf("got %q, want %q", got, items)
			}
		case '"':
			_ = json.Unmarshal(data, &want)
			padding := strings.Repeat("x", minInPlace)
			long := TakeString(slices.Concat([]byte(`"`+padding), data[1:]))
			if short := TakeString(bytes.Clone(data)); short != want || long != padding+want {
				t.Errorf("got %q and %q, want %q", short, strings.TrimPrefix(long, padding), want)
			}
		}
	})
}
