package httpserver_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/batch"
	"github.com/sandpit/sandpit/internal/front/httpserver"
	"github.com/sandpit/sandpit/internal/front/mcpserver"
	"github.com/sandpit/sandpit/internal/front/mcpserver/stdio"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// Reading and running it allocates 1.5 times its size. Each large part is a quarter of it, so a copy of any one fails this test.
func TestNoWayInCopiesALargeRequest(t *testing.T) {
	const lines = 253_000 // The whole is just under 8 MiB, at which a growing buffer has a step.
	data := strings.Repeat(`# \"a\n`+"#", lines)
	request := fmt.Sprintf(`{"language":"python","stdin":"%s","params":{"text":"%[1]s"},`+
		`"files":[{"path":"a.txt","content":"%[1]s"},{"path":"b.py","content":"%[1]s"}],"code":"def main(p):\n`+
		`  print({open(n).read() for n in (0, 'a.txt', 'b.py')} == {p['text']} == {'# \"a\\n#' * %d})"}`, data, lines)
	call := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"run_code","arguments":%s%s}}` + "\n"
	const newest = `,"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`

	s, runner := start(t, sandpit.Policy{}, httpserver.Options{}), sandpittest.Runner(t, sandpit.Policy{})
	post := func(path string) func(io.Reader, io.Writer) error {
		return func(in io.Reader, out io.Writer) error {
			response, err := s.client.Do(s.request(t.Context(), http.MethodPost, path, in))
			if err == nil {
				defer response.Body.Close()
				_, err = io.Copy(out, response.Body)
			}
			return err
		}
	}
	tools := mcpserver.New(runner)
	for _, way := range []struct {
		name, input string
		serve       func(io.Reader, io.Writer) error
	}{
		{"API", request, post("/v1/run")},
		{"MCP over HTTP", fmt.Sprintf(call, request, ""), post("/mcp")},
		{"stdio", fmt.Sprintf(call, request, newest), func(in io.Reader, out io.Writer) error { return stdio.Serve(t.Context(), tools, in, out) }},
		{"batch", `{"tag":1,` + request[1:], func(in io.Reader, out io.Writer) error {
			_, err := batch.Run(t.Context(), runner, in, batch.Stream(out), batch.Options{})
			return err
		}},
	} {
		// The first use of a Runner allocates much else.
		s.do("POST", "/v1/run", object{"language": "python", "code": "1"})
		_, _ = runner.Run(t.Context(), sandpit.Request{Language: "python", Code: "1"})
		var before, after runtime.MemStats
		var reply bytes.Buffer
		runtime.ReadMemStats(&before)
		if err := way.serve(strings.NewReader(way.input), &reply); err != nil || !strings.Contains(reply.String(), `"stdout":"True\n"`) {
			t.Fatalf("%s: %v: %.500s", way.name, err, &reply)
		}
		runtime.ReadMemStats(&after)
		times := float64(after.TotalAlloc-before.TotalAlloc) / float64(len(way.input))
		if times > 1.65 {
			t.Errorf("%s allocated %.2f times the request's size", way.name, times)
		}
	}
}

func TestASessionDoesNotKeepItsFirstRequest(t *testing.T) {
	const size = 3 << 20
	inUse := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	s := start(t, sandpit.Policy{}, httpserver.Options{})
	startSession := func(stdin int) {
		call := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"run_code","arguments":` +
			`{"language":"bash","code":"echo ran","session":"new","stdin":"` + strings.Repeat("a", stdin) + `"}}}`
		response, err := s.client.Do(s.request(t.Context(), http.MethodPost, "/mcp", strings.NewReader(call)))
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if reply, _ := io.ReadAll(response.Body); !bytes.Contains(reply, []byte(`"stdout":"ran\n"`)) {
			t.Fatalf("%.500s", reply)
		}
	}
	startSession(0)
	before := inUse()
	startSession(size)
	// The engine holds a request a little longer than its reply takes.
	for deadline := time.Now().Add(20 * time.Second); inUse()-before >= size; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the session holds %d bytes", inUse()-before)
		}
	}
}
