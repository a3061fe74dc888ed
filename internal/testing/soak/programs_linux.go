package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/livetest"
)

// A kind is one sort of run, and how many of each thousand are of it.
type kind struct {
	name  string
	share int
	run   func(*checkedRun) error
}

var behaving = []kind{
	{"Python", 150, func(t *checkedRun) error { return t.prints(python("print(input())")) }},
	{"Python handler", 30, (*checkedRun).handler},
	{"Python that fails", 20, func(t *checkedRun) error {
		return t.ends(python("raise ValueError(input())"), sandpit.StatusError, t.token)
	}},
	{"Bash", 310, func(t *checkedRun) error { return t.prints(bash(findNothing)) }},
	{"Bash that makes a file", 40, (*checkedRun).file},
	{"Bash that leaves files and processes", 40, func(t *checkedRun) error { return t.prints(bash(findNothing + leaveThings)) }},
	{"C, cached", 130, func(t *checkedRun) error { return t.prints(c()) }},
	{"C, two test cases", 60, (*checkedRun).testCases},
	{"C that leaves sockets", 45, func(t *checkedRun) error { return t.prints(c("sockets")) }},
	{"JavaScript", 15, func(t *checkedRun) error { return t.prints(javascript) }},
	{"Python session", 5, (*checkedRun).session},
}

const cancelled = "cancelled"

// Each of these stops by itself a little past its limit, so that it is harmless if the limit fails.
var misbehaving = []kind{
	{"timeout", 15, (*checkedRun).timeout},
	{cancelled, 20, (*checkedRun).cancel},
	{"memory limit", 5, (*checkedRun).memory},
	{"process limit", 5, func(t *checkedRun) error { return t.ends(c("fork"), sandpit.StatusError, "--processes") }},
	{"disk limit", 5, func(t *checkedRun) error {
		const fill = `read -r word; echo "$word"; head -c 12M /dev/zero >a && head -c 12M /dev/zero >b && sleep 20`
		return t.ends(bash(fill), sandpit.StatusError, "--disk")
	}},
	{"output limit", 5, (*checkedRun).flood},
}

const (
	// findNothing prints its input, and the name of any file that leaveThings made in another run.
	findNothing = `read -r word; echo "$word"; for f in left ~/left "$TMPDIR/left"; do [ ! -e "$f" ] || echo "$f"; done`
	leaveThings = `; : >left >~/left >"$TMPDIR/left"; sleep 600 >/dev/null 2>&1 &`
)

func python(code string) sandpit.Request { return sandpit.Request{Language: "python", Code: code} }
func bash(code string) sandpit.Request   { return sandpit.Request{Language: "bash", Code: code} }

var javascript = sandpit.Request{Language: "javascript", Code: `console.log(require("fs").readFileSync(0, "utf8"))`}

// c prints its input. With "fork" it then starts 48 processes. With "sockets" it leaves a pair,
// and a connection to itself where the tier allows one.
func c(args ...string) sandpit.Request {
	return sandpit.Request{Language: "c", Args: args, Code: `#include <netinet/in.h>
#include <stdio.h>
#include <unistd.h>
int main(int argc, char **argv) {
	char word[64];
	puts(fgets(word, sizeof word, stdin));
	fflush(stdout);
	if (argc > 1 && argv[1][0] == 's') {
		struct sockaddr_in own = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
		struct sockaddr *address = (struct sockaddr *)&own;
		socklen_t size = sizeof own;
		int pair[2], listener = socket(AF_INET, SOCK_STREAM, 0);
		return socketpair(AF_UNIX, SOCK_STREAM, 0, pair) || (listener >= 0 && (
			bind(listener, address, size) || listen(listener, 1) || getsockname(listener, address, &size) ||
			connect(socket(AF_INET, SOCK_STREAM, 0), address, size) || close(accept(listener, NULL, NULL))));
	}
	for (int i = 0; argc > 1 && i < 48; i++) {
		pid_t child = fork();
		if (child < 0) return perror("fork"), 1;
		if (child == 0) break;
	}
	return argc > 1 ? sleep(20) : 0;
}`}
}

// A checkedRun is one run. Its token goes in as stdin and must be all that comes back,
// which is how a reply is known to belong to its request.
type checkedRun struct {
	ctx    context.Context
	server *livetest.Server
	token  string
	// overMCP chooses /mcp instead of /v1/run.
	overMCP bool
	// lastCall is how long this client's last call took.
	lastCall time.Duration
}

func newCheckedRun(ctx context.Context, server *livetest.Server) *checkedRun {
	return &checkedRun{ctx: ctx, server: server, token: rand.Text()}
}

// expect makes the call, and demands a result that is right.
func (t *checkedRun) expect(request sandpit.Request, right func(sandpit.Result) bool) (result sandpit.Result, err error) {
	ctx, cancel := context.WithTimeout(t.ctx, hangTimeout)
	defer cancel()
	if request.Stdin = t.token; t.overMCP {
		result, err = t.server.RunTool(ctx, request)
	} else {
		result, err = t.server.Run(ctx, request)
	}
	if err == nil && !right(result) {
		err = fmt.Errorf("for %s, got the status %s (%s), the result %.100s, stdout %.200q and stderr %.200q",
			t.token, result.Status, result.Error, result.Result, result.Stdout, result.Stderr)
	}
	return result, err
}

func (t *checkedRun) printed(r sandpit.Result) bool {
	return r.Status == sandpit.StatusOK && r.Stdout == t.token+"\n" && r.Stderr == ""
}

func (t *checkedRun) prints(request sandpit.Request) error {
	_, err := t.expect(request, t.printed)
	return err
}

// ends demands a failure, which may come before the token is printed.
func (t *checkedRun) ends(request sandpit.Request, status sandpit.Status, phrase string) error {
	_, err := t.expect(request, func(r sandpit.Result) bool {
		return r.Status == status && strings.Contains(r.Error, phrase) && strings.HasPrefix(t.token+"\n", r.Stdout)
	})
	return err
}

func (t *checkedRun) handler() error {
	request := python("def handler(params):\n    return [params['word']]")
	request.Params = fmt.Appendf(nil, `{"word":%q}`, t.token)
	_, err := t.expect(request, func(r sandpit.Result) bool { return string(r.Result) == `["`+t.token+`"]` })
	return err
}

// testCases has one case that must pass and one that must not.
func (t *checkedRun) testCases() error {
	ctx, cancel := context.WithTimeout(t.ctx, hangTimeout)
	defer cancel()
	other := rand.Text()
	body, err := json.Marshal(sandpit.TestRequest{Request: c(), Cases: []sandpit.Case{
		{Stdin: t.token, ExpectedStdout: &t.token}, {Stdin: other, ExpectedStdout: &t.token},
	}})
	if err == nil {
		body, err = t.server.Do(ctx, http.MethodPost, "/v1/test", body)
	}
	var r sandpit.TestResult
	if err == nil && (json.Unmarshal(body, &r) != nil || len(r.Cases) != 2 ||
		!r.Cases[0].Passed || r.Cases[1].Verdict != sandpit.VerdictWrongAnswer || r.Cases[1].Stdout != other+"\n") {
		err = fmt.Errorf("for %s and %s, got %.1000s", t.token, other, body)
	}
	return err
}

func (t *checkedRun) file() error {
	result, err := t.expect(bash(`read -r word; echo "$word"; echo "$word" >>made`), t.printed)
	if err != nil {
		return err
	}
	content, err := t.server.Do(t.ctx, http.MethodGet, "/v1/files/"+result.ID+"?path=made", nil)
	if err == nil && string(content) != t.token+"\n" {
		err = fmt.Errorf("for %s, the file holds %.200q", t.token, content)
	}
	return err
}

func (t *checkedRun) session() error {
	first, second := python("word = input(); print(word)"), python("print(word)")
	first.Session = "new"
	result, err := t.expect(first, t.printed)
	if second.Session = result.Session; err == nil {
		err = t.prints(second)
	}
	_, closing := t.server.Do(t.ctx, http.MethodDelete, "/v1/sessions/"+result.Session, nil)
	return errors.Join(err, closing)
}

func (t *checkedRun) timeout() error {
	request := python("print(input())\nwhile True: pass")
	if mathrand.IntN(2) == 0 {
		request = bash(`read -r word; echo "$word"; trap '' INT TERM; sleep 600 & sleep 600`)
	}
	request.TimeoutMS = 1 + mathrand.Int64N(100)
	return t.ends(request, sandpit.StatusTimeout, "timed out")
}

// cancel hangs up while the call waits, starts or runs. A program that went on would be counted at the end.
func (t *checkedRun) cancel() error {
	ctx, hangUp := context.WithTimeout(t.ctx, mathrand.N(t.lastCall*3/2+20*time.Millisecond))
	defer hangUp()
	request := []sandpit.Request{python("import time; time.sleep(600)"), bash("sleep 600")}[mathrand.IntN(2)]
	t.ctx, request.TimeoutMS = ctx, 600_000
	if _, err := t.expect(request, func(sandpit.Result) bool { return false }); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return nil
}

func (t *checkedRun) memory() error {
	request := python("import time\nprint(input())\nheld = b'x' * (64 << 20)\ntime.sleep(20)")
	request.MemoryMB = 32
	return t.ends(request, sandpit.StatusMemoryLimit, "32 MiB")
}

func (t *checkedRun) flood() error {
	request := bash(`read -r word; echo "$word"; head -c 17M /dev/zero; echo "$word"`)
	request.MaxOutput = 1000
	_, err := t.expect(request, func(r sandpit.Result) bool {
		return r.Status == sandpit.StatusOK && r.Truncated &&
			strings.HasPrefix(r.Stdout, t.token) && strings.HasSuffix(r.Stdout, t.token+"\n")
	})
	return err
}
