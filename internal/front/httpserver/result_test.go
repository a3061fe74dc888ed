package httpserver

import (
	"bytes"
	"encoding/json"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/engine/output"
)

func FuzzAResultInPiecesIsTheSameJSON(f *testing.F) {
	for _, seed := range []string{"", "żółw 🐢\x00\"\\<\u2028", "\xf0\x9f\x90", "\xe2\xf0\x9f\x90\xa2\x80", `"stdout":"","stderr":"" "cases":[`, strings.Repeat("€", 3000)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		result := sandpit.Result{Stdout: text, Stderr: text + "!", Error: text, Result: json.RawMessage(`{"stdout":"","stderr":""}`)}
		tests := sandpit.TestResult{Stderr: text, Cases: []sandpit.CaseResult{{Result: result}, {Result: sandpit.Result{Stderr: text}, Passed: true}}}
		plain, _ := json.Marshal([]any{result, tests})

		pieces := bytes.NewBufferString("[")
		spooled := map[engine.Stream]io.ReadCloser{
			{Path: output.Stdout}: io.NopCloser(iotest.OneByteReader(strings.NewReader(text))),
			{Path: output.Result}: io.NopCloser(bytes.NewReader(result.Result)),
		}
		result.Stdout, result.Result = "", nil
		writeResult(pieces, &result, spooled)
		pieces.WriteString(",")
		tests.Cases[1].Stderr = ""
		writeTestResult(pieces, tests, map[engine.Stream]io.ReadCloser{{Case: 1, Path: output.Stderr}: io.NopCloser(strings.NewReader(text))})
		pieces.WriteString("]")

		var got, want any
		if json.Unmarshal(plain, &want) != nil || json.Unmarshal(pieces.Bytes(), &got) != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %s\nwant %s", pieces, plain)
		}
	})
}
