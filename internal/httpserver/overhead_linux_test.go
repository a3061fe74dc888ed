package httpserver_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// BenchmarkHTTPAgainstStdio makes the same session call through two real servers
// in turn, so that both meet the same load.
func BenchmarkHTTPAgainstStdio(b *testing.B) {
	s, _ := launch(b, "--languages", "python")
	var sessions [2]*mcp.ClientSession
	var ids [2]string
	for i, transport := range []mcp.Transport{
		&mcp.CommandTransport{Command: command(b, "mcp", "--languages", "python")},
		&mcp.StreamableClientTransport{Endpoint: s.url + "/mcp"},
	} {
		var err error
		if sessions[i], err = mcp.NewClient(&mcp.Implementation{Name: "bench", Version: "1"}, nil).Connect(b.Context(), transport, nil); err != nil {
			b.Fatal(err)
		}
		defer sessions[i].Close()
		ids[i] = "new"
	}

	var times [2][]time.Duration
	for n := 1_000_000; b.Loop(); n++ {
		for i, session := range sessions {
			start := time.Now()
			result, err := session.CallTool(b.Context(), &mcp.CallToolParams{Name: "run_code",
				Arguments: object{"language": "python", "code": fmt.Sprintf("print(%d + 1)", n), "session": ids[i]}})
			times[i] = append(times[i], time.Since(start))
			if err != nil || !strings.Contains(result.Content[0].(*mcp.TextContent).Text, fmt.Sprint(n+1)) {
				b.Fatalf("%+v, %v", result, err)
			}
			ids[i] = result.StructuredContent.(object)["session"].(string)
		}
	}
	for i, unit := range []string{"stdio-p50-ms", "http-p50-ms"} {
		slices.Sort(times[i])
		b.ReportMetric(times[i][len(times[i])/2].Seconds()*1000, unit)
	}
}
