package httpserver_test

import (
	"fmt"
	"io"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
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

// BenchmarkRunsPerCore keeps a real server busy with one-line programs, each different.
func BenchmarkRunsPerCore(b *testing.B) {
	for _, c := range [][2]string{{"python", "print(%d + 1)"}, {"javascript", "console.log(%d + 1)"}, {"bash", "echo $((%d + 1))"}} {
		b.Run(c[0], func(b *testing.B) {
			s, _ := launch(b, "--languages", c[0])
			s.client.Transport = &http.Transport{MaxIdleConnsPerHost: 64}
			var next atomic.Int64
			b.SetParallelism(2)
			b.ResetTimer()
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					n := next.Add(1)
					response, err := s.client.Do(s.request(b.Context(), "POST", "/v1/run", object{"language": c[0], "code": fmt.Sprintf(c[1], n)}))
					if err != nil {
						b.Error(err)
						return
					}
					body, _ := io.ReadAll(response.Body)
					if response.Body.Close(); !strings.Contains(string(body), fmt.Sprintf(`"stdout":"%d\n"`, n+1)) {
						b.Errorf("got %s", body)
					}
				}
			})
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds()/float64(runtime.NumCPU()), "runs/s/core")
		})
	}
}
