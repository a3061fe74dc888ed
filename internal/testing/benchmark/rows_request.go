//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/sandpit/sandpit/internal/engine"
)

func requestRows() []scenario { return []scenario{{"large-request", largeRequests}} }

// largeRequests sends one server every shape of request in turn, for each way in.
func largeRequests(t *scenarioRun) (rows []row, err error) {
	shapes, want := largeShapes()
	isRight := func(i int, r result) bool { return r.Status == "ok" && (r.Stdout == want[i] || r.Passed > 0) }
	for _, way := range []struct {
		name  string
		start func() (*client, error)
		send  func(*client, object) (result, error)
	}{{"MCP on stdio", t.mcp, callTool}, {"MCP over HTTP", t.serve, callTool}, {"the HTTP API", t.serve, t.callAPI}} {
		c, err := way.start()
		if err != nil {
			return nil, err
		}
		for i, request := range shapes {
			if r, err := way.send(c, request); err != nil {
				return nil, err
			} else if !isRight(i, r) {
				return nil, fmt.Errorf("request %d by %s gave %.2000s", i+1, way.name, fmt.Sprint(r))
			}
		}
		peak, err := mebibytes(fmt.Sprintf("/proc/%d/status", c.pid), "VmHWM")
		if err != nil {
			return nil, err
		}
		rows = append(rows, peakRow(way.name, peak))
	}
	shapeOf := func(n int64) int { return int(n % int64(len(shapes))) }
	_, peak, err := t.runBatch(len(shapes),
		func(n int64) object { return shapes[shapeOf(n)] }, func(n int64, r result) bool { return isRight(shapeOf(n), r) })
	return append(rows, peakRow("a batch", peak)), err
}

func peakRow(way string, peak float64) row {
	return absolute("Peak memory over requests of 32 MiB, by "+way, single("", peak, "MiB"), under(100))
}

// largeShapes returns requests that are just within the limit, and what each prints.
func largeShapes() (requests []object, printed []string) {
	const room = engine.MaxRequestBytes - 64<<10
	// As JSON, a line has 16 bytes.
	const line, lines = "abc,\"d\",1234\n", room / 16
	text := strings.Repeat(line, lines)
	add := func(code string, size int, request object) {
		request["language"], request["code"] = "python", code
		requests, printed = append(requests, request), append(printed, fmt.Sprintln(size))
	}
	const readInput = "print(len(open(0).read()))\n"
	const readFiles = "import os, glob; print(sum(map(os.path.getsize, glob.glob('f*'))))"
	add(readInput, len(text), object{"stdin": text})
	add(readInput+"#"+strings.Repeat("x", 4_000_000), len(text)*7/8, object{"stdin": text[:len(text)*7/8]})
	add("def main(p): print(len(p['text']))", len(text), object{"params": object{"text": text}})
	add(readFiles, len(text), object{"files": []object{{"path": "f", "content": text}}})
	binary := object{"path": "f", "content": strings.Repeat("QUJD", room/4), "encoding": "base64"}
	add(readFiles, room/4*3, object{"files": []object{binary}})
	var files, cases []object
	for i := range engine.MaxFiles {
		files = append(files, object{"path": fmt.Sprint("f", i), "content": text[:lines/engine.MaxFiles*len(line)]})
	}
	add(readFiles, lines/engine.MaxFiles*engine.MaxFiles*len(line), object{"files": files})
	for range 20 {
		part := text[:lines/40*len(line)]
		cases = append(cases, object{"stdin": part, "expected_stdout": part})
	}
	add("print(open(0).read())", 0, object{"cases": cases, "max_output": 1000})
	return requests, printed
}

func callTool(c *client, request object) (result, error) {
	if request["cases"] != nil {
		return c.run("run_tests", request)
	}
	return c.run("run_code", request)
}

func (t *scenarioRun) callAPI(c *client, request object) (r result, err error) {
	path := "/v1/run"
	if request["cases"] != nil {
		path = "/v1/test"
	}
	body, err := json.Marshal(request)
	if err == nil {
		body, err = t.poster(c.url + path)(body)
	}
	if err != nil {
		return r, err
	}
	err = json.Unmarshal(body, &r)
	return r, err
}
