package stdio

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit/internal/front/mcpserver/tool"
	"github.com/sandpit/sandpit/internal/front/schema"
	"github.com/sandpit/sandpit/internal/progress"
)

type work struct {
	Session string `json:"session"`
	Sleep   int    `json:"sleep"`
	Say     string `json:"say"`
}

type response struct {
	ID     any
	Method string
	Params struct{ Message string }
	Result struct {
		Content []struct{ Text string }
		IsError bool
	}
	Error *jsonrpc.Error
}

// client drives a server whose one tool sleeps, on synctest's clock, and then speaks or panics.
type client struct {
	t       *testing.T
	in      *io.PipeWriter
	out     *io.PipeReader
	replies *bufio.Reader
	ended   chan error
	stop    func()

	mu   sync.Mutex
	said []string
}

const testCallCap = 8

func connect(t *testing.T) *client {
	c := &client{t: t, ended: make(chan error, 1)}
	server := tool.NewServer("test", "", testCallCap)
	tool.Tool[work]{
		Name:  "run_code",
		Input: schema.Object(nil, schema.Field("session", "string", ""), schema.Field("sleep", "integer", ""), schema.Field("say", "string", "")),
		Call: func(ctx context.Context, in *work, _ []string) *mcp.CallToolResult {
			progress.Report(ctx, "installing")
			select {
			case <-time.After(time.Duration(in.Sleep) * time.Second):
			case <-ctx.Done():
				if in.Say == "slow to stop" {
					time.Sleep(time.Minute)
				}
				in.Say = "cancelled"
			}
			if in.Say == "panic" {
				panic("boom")
			}
			c.mu.Lock()
			defer c.mu.Unlock()
			c.said = append(c.said, in.Say)
			return tool.Text(in.Say)
		},
	}.AddTo(server)
	serverIn, in := io.Pipe()
	out, serverOut := io.Pipe()
	ctx, stop := context.WithCancel(t.Context())
	c.in, c.out, c.replies, c.stop = in, out, bufio.NewReader(out), stop
	go func() {
		c.ended <- Serve(ctx, server, serverIn, serverOut)
		serverOut.Close()
		serverIn.Close()
	}()
	t.Cleanup(func() { out.Close() })
	c.send("\ufeff" + `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-03-26","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}` + "\r")
	if r := c.receive(); r.Error != nil {
		t.Fatal(r.Error)
	}
	return c
}

func (c *client) send(lines ...string) {
	if _, err := io.WriteString(c.in, strings.Join(lines, "\n")+"\n"); err != nil {
		c.t.Error(err)
	}
}

func (c *client) receive() (r response) {
	c.t.Helper()
	line, err := c.replies.ReadBytes('\n')
	if err != nil || json.Unmarshal(line, &r) != nil {
		c.t.Fatalf("reply %q, error %v", line, err)
	}
	return r
}

func (c *client) expect(id float64, text string) {
	c.t.Helper()
	if r := c.receive(); r.ID != id || len(r.Result.Content) == 0 || !strings.Contains(r.Result.Content[0].Text, text) {
		c.t.Fatalf("got %+v, want id %v and %q", r, id, text)
	}
}

func (c *client) expectSaid(want string) {
	c.t.Helper()
	synctest.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	if got := strings.Join(c.said, " "); got != want {
		c.t.Errorf("the tool did %q, want %q", got, want)
	}
}

// request writes the id last, as the TypeScript client does.
func request(id int, arguments string) string {
	return fmt.Sprintf(`{"method":"tools/call","params":{"name":"run_code","arguments":{%s}},"jsonrpc":"2.0","id":%d}`, arguments, id)
}

func cancellation(id int) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d}}`, id)
}

func TestABadLineGetsAnErrorAndTheServerGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := connect(t)
		for _, test := range []struct {
			line, message string
			id            any
			code          int64
		}{
			{"not json", "invalid character", nil, jsonrpc.CodeParseError},
			{`{"jsonrpc":"2.0","id":3,"method":`, "unexpected end", 3.0, jsonrpc.CodeParseError},
			{request(4, "") + " trailing", "after top-level value", 4.0, jsonrpc.CodeParseError},
			{`{"jsonrpc":"1.0","id":"a","method":"ping"}`, "JSON-RPC 2.0", "a", jsonrpc.CodeInvalidRequest},
			{"42", "JSON-RPC 2.0", nil, jsonrpc.CodeInvalidRequest},
			{"[]", "a batch holds", nil, jsonrpc.CodeInvalidRequest},
			{request(5, `"say":`+strings.Repeat("[", 100_000)+strings.Repeat("]", 100_000)), "depth", 5.0, jsonrpc.CodeParseError},
			{request(6, `"say":"`+strings.Repeat("x", maxLine)+`"`), "32 MiB", 6.0, jsonrpc.CodeInvalidRequest},
		} {
			c.send("", test.line)
			if r := c.receive(); r.ID != test.id || r.Error == nil || r.Error.Code != test.code || !strings.Contains(r.Error.Message, test.message) {
				t.Errorf("%.60s: got id %v and %+v", test.line, r.ID, r.Error)
			}
			c.send(request(9, `"say":"alive"`))
			c.expect(9, "alive")
		}
	})
}

func TestAPanicFailsOnlyItsCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := connect(t)
		c.send(request(1, `"sleep":1,"say":"fine"`), request(2, `"say":"panic"`))
		c.expect(2, "internal error: boom")
		c.expect(1, "fine")
	})
}

func TestCallsPastTheCapAreRefusedAsBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := connect(t)
		for id := range testCallCap {
			c.send(request(id+1, fmt.Sprintf(`"sleep":%d,"say":"done"`, id+1)))
		}
		synctest.Wait()
		c.send(request(100, `"say":"done"`))
		c.expect(100, "busy")
		c.expect(1, "done")
		c.send(request(101, `"say":"done"`))
		c.expect(101, "done")
	})
}

func TestCallsInFlightAreAnsweredAfterTheInputEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := connect(t)
		c.send(request(1, `"sleep":300,"say":"slow"`))
		c.in.Close()
		c.expect(1, "slow")
		if err := <-c.ended; err != nil {
			t.Error(err)
		}
	})
}

func TestStoppingCancelsCallsInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := connect(t)
		c.send(request(1, `"sleep":300`))
		synctest.Wait()
		c.stop()
		<-c.ended
		c.expectSaid("cancelled")
	})
}

func TestASessionsCallsRunAsTheyArrived(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := connect(t)
		c.send(request(1, `"session":"s","sleep":9,"say":"first"`), request(2, `"session":"s","say":"dropped"`),
			request(3, `"session":"s","say":"third"`), request(4, `"session":"t","sleep":1,"say":"other"`), cancellation(2))
		c.expect(4, "other")
		c.expect(1, "first")
		c.expect(3, "third")
		c.expectSaid("other first third")
	})
}

func TestACancelledCallEndsAndGetsNoReply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := connect(t)
		c.send(request(1, `"sleep":300`))
		synctest.Wait()
		c.send(request(1, `"say":"same id"`))
		if r := c.receive(); r.ID != nil || r.Error == nil {
			t.Errorf("a second call with the id got %+v", r)
		}
		c.send(cancellation(1), request(2, `"sleep":1,"say":"next"`))
		c.expect(2, "next")
		c.expectSaid("cancelled next")
	})
}

func TestABatchIsAnsweredTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := connect(t)
		c.send("[" + request(1, `"sleep":1`) + `,{"jsonrpc":"2.0","method":"notifications/initialized"},7,` + request(2, "") + "]")
		var replies []response
		if err := json.NewDecoder(c.replies).Decode(&replies); err != nil || len(replies) != 3 || replies[0].Error == nil || replies[2].ID != 1.0 {
			t.Errorf("got %+v, error %v", replies, err)
		}
	})
}

func TestProgressIsRepeatedWhileACallIsSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := connect(t)
		c.send(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"run_code","_meta":{"progressToken":0},"arguments":{"sleep":25,"say":"done"}}}`)
		for range 3 {
			if r := c.receive(); r.Method != "notifications/progress" || r.Params.Message != "installing" {
				t.Fatalf("got %+v", r)
			}
		}
		c.expect(1, "done")
	})
}

func TestNoProgressFollowsACancellation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := connect(t)
		c.send(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"run_code","_meta":{"progressToken":0},"arguments":{"sleep":25,"say":"slow to stop"}}}`)
		c.receive()
		c.send(cancellation(1), request(2, `"sleep":90,"say":"next"`))
		c.expect(2, "next")
	})
}

func TestAClientThatStopsReadingIsNotReadFrom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := connect(t)
		const calls = 80
		var sent atomic.Int64
		go func() {
			for id := range calls {
				c.send(request(id, `"say":"`+strings.Repeat("x", 256<<10)+`"`))
				sent.Add(1)
			}
		}()
		synctest.Wait()
		if sent.Load() == calls {
			t.Error("the server kept reading")
		}
		for range calls {
			c.receive()
		}
	})
}

func TestTheServerEndsWhenNoOneWillReadItsReplies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := connect(t)
		c.send(request(1, `"say":"unread"`))
		c.in.Close()
		if err := <-c.ended; err == nil || !strings.Contains(err.Error(), "stopped reading") {
			t.Errorf("got %v", err)
		}
	})
}
