package mcpserver

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/mcpserver/stdio"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// BenchmarkOverhead times all that MCP adds to a run, with a call that the Runner refuses at once.
func BenchmarkOverhead(b *testing.B) {
	server := New(sandpittest.Runner(b, sandpit.Policy{Languages: []string{"bash"}}))
	serverIn, requests := io.Pipe()
	clientIn, serverOut := io.Pipe()
	defer requests.Close()
	go stdio.Serve(context.Background(), server, serverIn, serverOut) //nolint:errcheck // a failure shows as a missing reply
	replies := bufio.NewReader(clientIn)
	exchange := func(line, want string) {
		_, _ = io.WriteString(requests, line+"\n")
		if reply, err := replies.ReadString('\n'); !strings.Contains(reply, want) {
			b.Fatalf("got %q, %v", reply, err)
		}
	}
	exchange(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"b","version":"1"}}}`, "sandpit")
	b.ReportAllocs()
	for b.Loop() {
		exchange(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"run_code","_meta":{"progressToken":1},`+
			`"arguments":{"language":"python","code":"print(1)"}}}`, `"status":"refused"`)
	}
}
