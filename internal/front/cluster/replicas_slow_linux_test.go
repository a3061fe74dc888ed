//go:build slow

package cluster_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

const token = "a-token"

// A replica is a real "sandpit serve".
type replica struct {
	*exec.Cmd
	url *url.URL
}

func startReplica(t *testing.T) *replica {
	t.Helper()
	cmd := exec.Command(sandpittest.Binary(t), "serve", "--listen=127.0.0.1:0", "--cluster-listen=[127.0.0.1]:0", "--drain-delay=2s",
		"--languages=bash", "--isolation="+sandpittest.Isolation(), "--cache-dir="+sandpittest.CacheDir())
	cmd.Env = append(os.Environ(), "SANDPIT_TOKEN="+token, "SANDPIT_CLUSTER_SECRET=a secret of some length", "DOCKER_HOST=unix:///dev/null/no-engine")
	stderr, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
	})
	log := bufio.NewReader(stderr)
	first, _ := log.ReadBytes('\n')
	go func() { _, _ = io.Copy(io.Discard, log) }()
	var listening struct{ URL string }
	if err := json.Unmarshal(first, &listening); err != nil {
		t.Fatalf("the server said: %s", first)
	}
	address, _ := url.Parse(listening.URL)
	return &replica{cmd, address}
}

func (r *replica) ready() bool {
	response, err := http.Get(r.url.String() + "/readyz")
	if err != nil {
		return false
	}
	response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// A balancer sends each request to the next replica, as a Service does. It never tries one twice.
type balancer struct {
	*httptest.Server
	mu       sync.Mutex
	replicas []*replica
	turn     int
}

func newBalancer(t *testing.T, replicas ...*replica) *balancer {
	b := &balancer{replicas: slices.Clone(replicas)}
	b.Server = httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		// The server closes a request's body once its reply starts, and a transport
		// that is still reading that body then drops its connection.
		if r.Out.Body != nil {
			body, _ := io.ReadAll(r.Out.Body)
			r.Out.Body = io.NopCloser(bytes.NewReader(body))
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		r.SetURL(b.replicas[b.turn%len(b.replicas)].url)
		b.turn++
	}})
	t.Cleanup(b.Close)
	return b
}

func (b *balancer) route(replicas ...*replica) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.replicas, b.turn = slices.Clone(replicas), 0
}

func (b *balancer) send(method, path, body string) (int, string) {
	request, _ := http.NewRequest(method, b.URL+path, strings.NewReader(body))
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	reply, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(reply)
}

func (b *balancer) expect(t *testing.T, code int, part, method, path, body string) (ids struct{ ID, Session string }) {
	t.Helper()
	got, reply := b.send(method, path, body)
	if got != code || !strings.Contains(reply, part) {
		t.Errorf("%s %s %s: got %d %s; want %d with %q", method, path, body, got, reply, code, part)
	}
	_ = json.Unmarshal([]byte(reply), &ids)
	return ids
}

func program(code, session string) string {
	return fmt.Sprintf(`{"language": "bash", "code": %q, "session": %q}`, code, session)
}

func tool(name, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": %q, "arguments": %s}}`, name, arguments)
}

func await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

func TestThreeReplicas(t *testing.T) {
	replicas := []*replica{startReplica(t), startReplica(t), startReplica(t)}
	b := newBalancer(t, replicas...)

	t.Run("a session and a run's files are reached through each", func(t *testing.T) {
		session := b.expect(t, 200, "", "POST", "/v1/run", program("n=0", "new")).Session
		run := b.expect(t, 200, "", "POST", "/v1/run", program("echo kept > f", "")).ID
		for n := 1; n <= 3; n++ {
			b.expect(t, 200, fmt.Sprint("n=", n), "POST", "/v1/run", program("echo n=$((++n))", session))
		}
		for n := 4; n <= 6; n++ {
			b.expect(t, 200, fmt.Sprint("n=", n), "POST", "/mcp", tool("run_code", program("echo n=$((++n))", session)))
		}
		for range 3 {
			b.expect(t, 200, "kept", "GET", "/v1/files/"+run+"?path=f", "")
		}
		for range 3 {
			b.expect(t, 200, "kept", "POST", "/mcp", tool("read_file", fmt.Sprintf(`{"id": %q, "path": "f"}`, run)))
		}
		b.route(replicas[1:]...)
		b.expect(t, 404, "unknown here", "POST", "/v1/run", program(":", session[1:]+"a"))
		b.expect(t, 200, "", "POST", "/mcp", tool("close_session", fmt.Sprintf(`{"session": %q}`, session)))
		b.expect(t, 404, "new", "POST", "/v1/run", program(":", session))
	})

	t.Run("a rolling restart loses no call", func(t2 *testing.T) {
		b.route(replicas...)
		var clients sync.WaitGroup
		var calls atomic.Int64
		var stop atomic.Bool
		defer clients.Wait()
		defer stop.Store(true)
		for range 4 {
			clients.Go(func() {
				for !stop.Load() && !t2.Failed() {
					n := calls.Add(1)
					path, body := "/v1/run", program(fmt.Sprintf("sleep 0.1; echo call $((%d))", n), "")
					if n%2 == 0 {
						path, body = "/mcp", tool("run_code", body)
					}
					b.expect(t2, 200, fmt.Sprint("call ", n), "POST", path, body)
				}
			})
		}
		for i, old := range slices.Clone(replicas) {
			replicas[i] = startReplica(t)
			await(t2, "the new replica", replicas[i].ready)
			_ = old.Process.Signal(syscall.SIGTERM)
			await(t2, "/readyz to fail", func() bool { return !old.ready() })
			b.route(replicas...)
			if err := old.Wait(); err != nil {
				t2.Errorf("a drained replica ended with %v", err)
			}
		}
		if calls.Load() < 8 {
			t2.Errorf("only %d calls were made", calls.Load())
		}
	})

	t.Run("the others go on when one is killed", func(t *testing.T) {
		b.route(replicas...)
		lost := b.expect(t, 200, "", "POST", "/v1/run", program("x=1", "new")).Session
		kept := b.expect(t, 200, "", "POST", "/v1/run", program("x=alive", "new")).Session
		b.expect(t, 200, `"stdout":"1`, "POST", "/v1/run", program("echo $x", lost))
		_ = replicas[0].Process.Kill()
		_ = replicas[0].Wait()
		b.route(replicas[1:]...)
		for _, c := range []struct {
			code             int
			part, path, body string
		}{
			{404, "the session ended", "/v1/run", program(":", lost)},
			{200, "the session ended", "/mcp", tool("run_code", program(":", lost))},
			{200, "alive", "/v1/run", program("echo $x", kept)},
			{200, "42", "/v1/run", program("echo $((6*7))", "")},
		} {
			b.expect(t, c.code, c.part, "POST", c.path, c.body)
			b.expect(t, c.code, c.part, "POST", c.path, c.body)
		}
	})
}
