package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing/iotest"

	"golang.org/x/sync/errgroup"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/livetest"
)

// serving are the kinds that only the JSON API has, or that a caller's policy decides.
var serving = []kind{
	{"the caller's own policy", 15, (*checkedRun).ownPolicy},
	{"long run", 15, (*checkedRun).longRun},
	{"long run, stopped", 5, (*checkedRun).stoppedRun},
	{"stream", 15, (*checkedRun).stream},
	{"stream whose reader leaves", 10, (*checkedRun).leftStream},
	{"upload", 15, (*checkedRun).upload},
	{badUploads, 5, (*checkedRun).badUploads},
	{"retried with a key", 10, (*checkedRun).retried},
	{"service", 10, (*checkedRun).service},
}

const (
	badUploads = "broken and refused uploads"
	echoWord   = `read -r word; echo "$word"`
)

func (t *checkedRun) check(result sandpit.Result, err error) error {
	if err == nil && !t.printed(result) {
		err = fmt.Errorf("for %s, got the status %s (%s), stdout %.200q and stderr %.200q",
			t.token, result.Status, result.Error, result.Stdout, result.Stderr)
	}
	return err
}

// other is the server as the caller who did not make this run.
func (t *checkedRun) other() *livetest.Server {
	if t.server.Token == ann.token {
		return t.server.As(bob.token)
	}
	return t.server.As(ann.token)
}

func (t *checkedRun) ownPolicy() error {
	request := bash(echoWord + `; [ "$CALLER" = "$1" ]`)
	if request.Args = []string{ann.name}; t.server.Token == bob.token {
		request.Args = []string{bob.name}
	}
	return t.prints(request)
}

// ballast is a tag that, in a long soak, fills the budgets for kept results before its middle fifth.
// Small results would go on filling them to the end, and look like a leak. In a short soak they add too little for that.
var ballast = sync.OnceValue(func() json.RawMessage {
	if *runs < 75_000 {
		return nil
	}
	return fmt.Appendf(nil, "%q", strings.Repeat("x", 63<<10))
})

// begin starts a run that may outlast its reply, and returns its path, which the other caller must not find.
func (t *checkedRun) begin(request sandpit.Request) (path string, err error) {
	request.Stdin, request.WaitMS, request.Tag = t.token, 1, ballast()
	var result sandpit.Result
	if err := t.server.Call(t.ctx, http.StatusOK, &result, http.MethodPost, "/v1/run", livetest.JSON(request)); err != nil {
		return "", err
	}
	path = "/v1/runs/" + result.ID
	return path, t.other().Call(t.ctx, http.StatusNotFound, nil, http.MethodDelete, path, nil)
}

func (t *checkedRun) finish(path string) error {
	var result sandpit.Result
	path = fmt.Sprint(path, "?wait_ms=", hangTimeout.Milliseconds())
	err := t.server.Call(t.ctx, http.StatusOK, &result, http.MethodGet, path, nil)
	return t.check(result, err)
}

func (t *checkedRun) longRun() error {
	path, err := t.begin(bash(echoWord + "; sleep 0.05"))
	if err != nil {
		return err
	}
	return t.finish(path)
}

// stoppedRun stops one that waits, starts or runs. A program that went on would be counted at the end.
func (t *checkedRun) stoppedRun() error {
	request := bash("sleep 600")
	request.TimeoutMS = 600_000
	path, err := t.begin(request)
	if err != nil {
		return err
	}
	var result sandpit.Result
	if err = t.server.Call(t.ctx, http.StatusOK, &result, http.MethodDelete, path, nil); err == nil &&
		(result.Status != sandpit.StatusError || !strings.Contains(result.Error, "stopped")) {
		err = fmt.Errorf("got the status %s (%s)", result.Status, result.Error)
	}
	return err
}

func (t *checkedRun) stream() error {
	request, streamed := bash(echoWord), ""
	request.Stdin = t.token
	var result sandpit.Result
	for event, err := range t.server.Events(t.ctx, http.MethodPost, "/v1/run", livetest.JSON(request)) {
		if err == nil && event.Name == "result" {
			err = json.Unmarshal([]byte(event.Text), &result)
		} else if event.Name != "progress" {
			streamed += event.Text
		}
		if err != nil {
			return err
		}
	}
	if streamed != result.Stdout {
		return fmt.Errorf("for %s, streamed %.200q and then gave %.200q", t.token, streamed, result.Stdout)
	}
	return t.check(result, nil)
}

// leftStream hangs up with much of the output unread, on a program that has not ended.
func (t *checkedRun) leftStream() error {
	request := bash(echoWord + "; head -c 256K /dev/zero; sleep 600")
	request.Stdin, request.TimeoutMS = t.token, 600_000
	for event, err := range t.server.Events(t.ctx, http.MethodPost, "/v1/run", livetest.JSON(request)) {
		if err != nil || event.Name == "stdout" && strings.HasPrefix(event.Text, t.token) {
			return err
		}
	}
	return fmt.Errorf("the stream never gave %s", t.token)
}

// upload is now and then too large for the server's memory, and is deleted under its run.
func (t *checkedRun) upload() error {
	content := t.token + "\n" + strings.Repeat("x", []int{0, 0, 100 << 10, 5 << 20}[mathrand.IntN(4)])
	id, err := t.server.Upload(t.ctx, strings.NewReader(content))
	if err != nil {
		return err
	}
	request := bash(fmt.Sprintf(`read -r word <f; echo "$word"; [ $(stat -c %%s f) = %d ]`, len(content)))
	request.Files = []sandpit.File{{Path: "f", Upload: id}}
	denied := t.other().Call(t.ctx, http.StatusNotFound, nil, http.MethodPost, "/v1/run", livetest.JSON(request))
	path, err := t.begin(request)
	if err := errors.Join(denied, err, t.server.DeleteUpload(t.ctx, id)); err != nil {
		return err
	}
	return t.finish(path)
}

// badUploads runs nothing. What they left would be counted at the end.
func (t *checkedRun) badUploads() error {
	broken := errors.New("broken on purpose")
	body := io.MultiReader(strings.NewReader(strings.Repeat(t.token, 10_000)), iotest.ErrReader(broken))
	if _, err := t.server.Upload(t.ctx, body); !errors.Is(err, broken) {
		return fmt.Errorf("a broken upload gave %v", err) //nolint:errorlint // it may be nil
	}
	conn, err := new(net.Dialer).DialContext(t.ctx, "tcp", strings.TrimPrefix(t.server.URL, "http://"))
	if err != nil {
		return err
	}
	defer conn.Close()
	fmt.Fprintf(conn, "POST /v1/uploads HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n",
		t.server.Token, int64(1)<<40)
	status, err := bufio.NewReader(conn).ReadString('\n')
	if err == nil && !strings.Contains(status, " 413 ") {
		err = fmt.Errorf("an upload past the quota gave %q", status)
	}
	return err
}

// checkUploadsAreGone comes after the load, which has deleted all that it stored.
func checkUploadsAreGone(ctx context.Context, server *livetest.Server) (err error) {
	var held float64
	if !eventually(ctx, func() bool {
		held, err = server.Metric(ctx, "sandpit_upload_bytes")
		return err != nil || held == 0
	}) {
		return fmt.Errorf("uploads still hold %v bytes", held)
	}
	return err
}

// retried sends one request twice at once, and then another with the same key.
func (t *checkedRun) retried() error {
	request, key := bash(echoWord), "Idempotency-Key: "+t.token
	request.Stdin, request.Tag = t.token, ballast()
	var results [2]sandpit.Result
	var both errgroup.Group
	for i := range results {
		both.Go(func() error {
			err := t.server.Call(t.ctx, http.StatusOK, &results[i], http.MethodPost, "/v1/run", livetest.JSON(request), key)
			return t.check(results[i], err)
		})
	}
	if err := both.Wait(); err != nil {
		return err
	}
	if results[0].ID != results[1].ID {
		return fmt.Errorf("the key %s ran twice", t.token)
	}
	return t.server.Call(t.ctx, http.StatusUnprocessableEntity, nil, http.MethodPost, "/v1/run", livetest.JSON(bash("true")), key)
}

// askService prints the last line of the service's answer, or the word itself where there is no service.
const askService = `read -r word
[ "$1" = served ] || { echo "$word$ECHO_URL"; exit; }
place=${ECHO_URL#http://}; host=${place%%/*}
exec 3<>"/dev/tcp/${host%:*}/${host#*:}"
printf 'GET /%s/%s HTTP/1.0\r\n\r\n' "${place#*/}" "$word" >&3
while read -r line <&3; do last=$line; done; echo "$last"`

func (t *checkedRun) service() error {
	request := bash(askService)
	if t.server.Token == ann.token {
		request.Args = []string{"served"}
	}
	return t.prints(request)
}
