package esbuild

import (
	"bytes"
	"encoding/json"
	"errors"
	"runtime"
	"strings"
	"testing"
)

func TestCompiledModulesAreReceivedOnceAndWithinTheLimit(t *testing.T) {
	reply := Reply{Imports: []string{"a"}, Modules: map[string]Module{"a.js": {CommonJS: &Output{Code: strings.Repeat("a\n", 1<<19)}}}}
	var sent bytes.Buffer
	if err := reply.send(&sent); err != nil {
		t.Fatal(err)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got, err := ReceiveReply(bytes.NewReader(sent.Bytes()), sent.Len())
	runtime.ReadMemStats(&after)
	if want, _ := json.Marshal(reply.Modules); err != nil || got.ModulesJSON != string(want) || len(got.Imports) != 1 {
		t.Fatalf("got %.100q and %q, %v", got.ModulesJSON, got.Imports, err)
	}
	if times := float64(after.TotalAlloc-before.TotalAlloc) / float64(sent.Len()); times > 1.2 {
		t.Errorf("allocated %.2f times the reply's size", times)
	}
	for _, limit := range []int{10, sent.Len() - 1} {
		if _, err := ReceiveReply(bytes.NewReader(sent.Bytes()), limit); !errors.Is(err, ErrTooLarge) {
			t.Errorf("with a limit of %d: %v", limit, err)
		}
	}
}
