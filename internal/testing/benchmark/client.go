//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"sync/atomic"
)

const protocol = "2025-11-25"

type object = map[string]any

// client is just enough MCP to call a tool, so that its own cost hides no server's.
type client struct {
	// exchange sends a request and returns its response.
	exchange func(request []byte) ([]byte, error)
	serial   atomic.Int64
	// pid is the server's, and so is url if it serves HTTP.
	pid int
	url string
}

// result has the fields of Sandpit's results that rows check.
type result struct {
	Status, Stdout, Stderr, Error, Session, Isolation string
	Files                                             []struct{ Path string }
	MoreFiles                                         []struct{ Count int } `json:"more_files"`
	Passed                                            int
}

type reply struct {
	IsError           bool
	Content           []struct{ Type, Text, Data string }
	StructuredContent result
}

func (r *reply) text() string {
	if len(r.Content) == 0 {
		return ""
	}
	return r.Content[0].Text
}

func (c *client) request(method string, params object) (*reply, error) {
	request, err := json.Marshal(object{"jsonrpc": "2.0", "id": c.serial.Add(1), "method": method, "params": params})
	if err != nil {
		return nil, err
	}
	data, err := c.exchange(request)
	if err != nil {
		return nil, err
	}
	var response struct{ Result *reply }
	if err := json.Unmarshal(data, &response); err != nil || response.Result == nil {
		return nil, fmt.Errorf("%s failed: %.2000s", method, data)
	}
	return response.Result, nil
}

func (c *client) call(tool string, arguments object) (*reply, error) {
	r, err := c.request("tools/call", object{"name": tool, "arguments": arguments})
	if err == nil && r.IsError {
		return nil, fmt.Errorf("%s failed: %.2000s", tool, r.text())
	}
	return r, err
}

// run calls one of Sandpit's tools and requires success.
func (c *client) run(tool string, arguments object) (result, error) {
	r, err := c.call(tool, arguments)
	if err != nil {
		return result{}, err
	}
	if r.StructuredContent.Status != "ok" {
		return result{}, fmt.Errorf("%s: %.2000s", tool, r.text())
	}
	return r.StructuredContent, nil
}

// stdio starts an MCP server. Its client takes one call at a time.
func (t *scenarioRun) stdio(cmd *exec.Cmd) (*client, error) {
	s, err := t.start(cmd)
	if err != nil {
		return nil, err
	}
	c := &client{pid: s.pid, exchange: func(request []byte) ([]byte, error) {
		if _, err := s.stdin.Write(append(request, '\n')); err != nil {
			return nil, s.explain(err)
		}
		for {
			// Notifications have no id, and Code Runner prints debug lines between its replies.
			line, err := s.readLine()
			if err != nil || line[0] == '{' && bytes.Contains(line, []byte(`"id":`)) {
				return line, err
			}
		}
	}}
	_, err = c.request("initialize", object{
		"protocolVersion": protocol, "capabilities": object{}, "clientInfo": object{"name": "benchmark", "version": "1"},
	})
	if err != nil {
		return nil, err
	}
	_, err = io.WriteString(s.stdin, `{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n")
	return c, err
}

// mcp starts Sandpit on stdio.
func (t *scenarioRun) mcp() (*client, error) { return t.stdio(t.sandpit("mcp")) }

// listen starts Sandpit on HTTP, with more variables.
func (t *scenarioRun) listen(env ...string) (s *server, url string, err error) {
	cmd := t.sandpit("serve", "--listen", "127.0.0.1:0")
	cmd.Env = append(cmd.Env, env...)
	if s, err = t.start(cmd); err != nil {
		return nil, "", err
	}
	address := regexp.MustCompile(`http://127\.0\.0\.1:\d+`)
	err = t.await(s, func() error {
		if url = address.FindString(s.logged()); url == "" {
			return io.ErrNoProgress
		}
		return nil
	})
	return s, url, err
}

// serve starts Sandpit on HTTP. Its client takes calls at once.
func (t *scenarioRun) serve() (*client, error) {
	s, url, err := t.listen()
	if err != nil {
		return nil, err
	}
	post := t.poster(url + "/mcp")
	return &client{pid: s.pid, url: url, exchange: func(request []byte) ([]byte, error) {
		body, err := post(request)
		if _, event, found := bytes.Cut(body, []byte("\ndata: ")); found {
			body = event
		}
		return body, err
	}}, nil
}

// poster returns a function that posts JSON over kept connections, through no proxy.
func (t *scenarioRun) poster(url string) func([]byte) ([]byte, error) {
	web := &http.Client{Timeout: callTimeout, Transport: &http.Transport{MaxIdleConnsPerHost: 1024}}
	t.cleanups = append(t.cleanups, web.CloseIdleConnections)
	return func(body []byte) ([]byte, error) {
		request, err := http.NewRequestWithContext(t.ctx, http.MethodPost, url, bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Accept", "application/json, text/event-stream")
		request.Header.Set("Mcp-Protocol-Version", protocol)
		response, err := web.Do(request)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		return io.ReadAll(response.Body)
	}
}
