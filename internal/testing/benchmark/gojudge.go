//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"mime/multipart"
	"net"
	"net/http"
	"os"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"
)

// goJudgeServer is a running go-judge.
type goJudgeServer struct {
	url  string
	post func([]byte) ([]byte, error)
}

func (t *scenarioRun) startGoJudge() (*goJudgeServer, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := listener.Addr().String()
	listener.Close()
	cmd := t.command(nil, t.goJudge, "-http-addr", address, "-silent")
	cmd.Dir = "/"
	if os.Geteuid() == 0 {
		// As root it would rearrange the machine's cgroups.
		cmd.SysProcAttr = asNobody()
	}
	s, err := t.start(cmd)
	if err != nil {
		return nil, err
	}
	g := &goJudgeServer{"http://" + address, t.poster("http://" + address + "/run")}
	return g, t.await(s, func() error { _, err := g.run("", nil, "/bin/true"); return err })
}

// run returns what a command printed. copyIn has the files that it starts with.
func (g *goJudgeServer) run(stdin string, copyIn object, argv ...string) (string, error) {
	request, err := json.Marshal(object{"cmd": []object{{
		"args": argv, "copyIn": copyIn, "cpuLimit": 30e9, "memoryLimit": 1 << 30, "procLimit": 256,
		"files": []object{{"content": stdin}, {"name": "stdout", "max": 10000}, {"name": "stderr", "max": 10000}},
	}}})
	if err != nil {
		return "", err
	}
	body, err := g.post(request)
	if err != nil {
		return "", err
	}
	var results []struct {
		Status string
		Files  map[string]string
	}
	if json.Unmarshal(body, &results) != nil || len(results) != 1 || results[0].Status != "Accepted" {
		return "", fmt.Errorf("go-judge answered %.1000s", body)
	}
	return results[0].Files["stdout"], nil
}

// store puts a file in go-judge's file store.
func (g *goJudgeServer) store(path string) (id string, err error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	part, err := form.CreateFormFile("file", "main")
	if err != nil {
		return "", err
	}
	_, err = part.Write(content)
	if err := errors.Join(err, form.Close()); err != nil {
		return "", err
	}
	response, err := http.Post(g.url+"/file", form.FormDataContentType(), &body)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&id); err != nil {
		return "", fmt.Errorf("go-judge answered a file with %s: %w", response.Status, err)
	}
	return id, nil
}

func (t *scenarioRun) inGoJudge(l oneLiner, path string) (side, error) {
	g, err := t.startGoJudge()
	return timed(goJudgeName, l.program, func(code string) (string, error) { return g.run("", nil, path, l.flag, code) }), err
}

// testsInGoJudge runs a stored binary on each case, one case a core at a time, as Sandpit does.
// The commands of a single request would all start at once, so each case is a request.
func (t *scenarioRun) testsInGoJudge(binary string) (side, error) {
	g, err := t.startGoJudge()
	if err != nil {
		return side{}, err
	}
	id, err := g.store(binary)
	return side{"go-judge, cached binary", func(n int64) (time.Duration, error) {
		start := time.Now()
		var cases errgroup.Group
		cases.SetLimit(runtime.GOMAXPROCS(0))
		for i := range int64(testCases) {
			cases.Go(func() error {
				printed, err := g.run(fmt.Sprintln(n+i), object{"main": object{"fileId": id}}, "main")
				if err != nil {
					return err
				}
				return expect(n+i, printed)
			})
		}
		err := cases.Wait()
		return time.Since(start), err
	}}, err
}
