package stdio

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/sandpit/sandpit/internal/text/jsonscan"
)

func FuzzLine(f *testing.F) {
	for _, seed := range []string{
		`{"jsonrpc":"2.0","id":1,"method":"ping"}`, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a"}}`,
		`{"params":{"id":7,"text":"\"id\":8,}` + strings.Repeat("x", 300) + `"},"id" : "last"}`,
		`[{"jsonrpc":"2.0","method":"a"},null,5,{"id":2}]`,
		"\ufeff{}\r", `{"id":1,`, `{"id":}`, "[]", "\x00\xff", `}}]]"`, strings.Repeat("[", 2000),
	} {
		f.Add([]byte(seed))
	}
	const limit, sentinel = 256, `{"jsonrpc":"2.0","method":"next"}`
	f.Fuzz(func(t *testing.T, line []byte) {
		line = bytes.ReplaceAll(line, []byte("\n"), []byte(" "))
		r := bufio.NewReaderSize(strings.NewReader(string(line)+"\n"+sentinel), 16)
		items, _, err := readLine(r, limit, func() {})
		if err != nil {
			t.Fatal(err)
		}
		for _, item := range items {
			if (item.message == nil && item.toolCall == nil) != json.Valid(item.rejection) || bytes.Contains(item.rejection, []byte("\n")) {
				t.Fatalf("neither a message nor a one-line error: %+v", item)
			}
			if item.rejection == nil && len(line) >= limit {
				t.Fatalf("accepted a line of %d bytes", len(line))
			}
		}
		items, _, err = readLine(r, limit, func() {})
		if !errors.Is(err, io.EOF) || len(items) != 1 || items[0].message.(*jsonrpc.Request).Method != "next" {
			t.Fatalf("the next line was lost: %+v, %v", items, err)
		}

		var members map[string]json.RawMessage
		if json.Unmarshal(line, &members) != nil || bytes.Count(line, []byte(`"id"`)) > 1 || bytes.Contains(line, []byte(`\u`)) {
			return
		}
		if got := jsonscan.FindID(line); got != nil && !bytes.Equal(got, members["id"]) {
			t.Fatalf("found the id %s, want %s", got, members["id"])
		}
	})
}
