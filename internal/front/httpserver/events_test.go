package httpserver_test

import (
	"bufio"
	"encoding/json"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/httpserver"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

const events = "Accept: text/event-stream"

type eventReader struct{ *bufio.Reader }

func readEvents(response *http.Response) eventReader {
	return eventReader{bufio.NewReader(response.Body)}
}

func (s *server) stream(method, path string, body any) eventReader {
	s.t.Helper()
	response, err := s.client.Do(s.request(s.t.Context(), method, path, body, events)) //nolint:bodyclose // Cleanup does
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { response.Body.Close() })
	if kind := response.Header.Get("Content-Type"); kind != "text/event-stream" {
		s.t.Fatalf("got %s, %s", response.Status, kind)
	}
	return readEvents(response)
}

func (r eventReader) next(t *testing.T) (event, data string) {
	t.Helper()
	for {
		line, err := r.ReadString('\n')
		if err != nil {
			t.Fatalf("the stream ended in the event %q: %v", event, err)
		}
		switch field, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); {
		case field == "event":
			event = value
		case field == "data":
			data = value
		case field == "" && event != "":
			return event, data
		case field != "" && field != ":":
			t.Fatalf("got the line %q", line)
		}
	}
}

// rest joins the text of each kind of event, up to the result.
func (r eventReader) rest(t *testing.T) (texts map[string]string, result sandpit.Result) {
	t.Helper()
	parts := map[string][]string{}
	event, data := r.next(t)
	for ; event != "result"; event, data = r.next(t) {
		var text string
		if err := json.Unmarshal([]byte(data), &text); err != nil {
			t.Fatal(err)
		}
		parts[event] = append(parts[event], text)
	}
	if err := json.Unmarshal([]byte(data), &result); err != nil {
		t.Fatal(err)
	}
	texts = map[string]string{}
	for event, pieces := range parts {
		texts[event] = strings.Join(pieces, "")
	}
	return texts, result
}

func TestOutputIsSentWhileTheProgramRuns(t *testing.T) {
	policy, program, open := gate(t)
	s := start(t, policy, httpserver.Options{})
	program["code"] = `printf 'a\r\n\nevent: result\xe4\xb8'; ` + program["code"].(string) + ` >&2; printf '\x96\xff\xe4'`
	stream := s.stream("POST", "/v1/run", program)
	for got := ""; got != `a\r\n\nevent: result`; {
		event, data := stream.next(t)
		if got += strings.Trim(data, `"`); event != "stdout" {
			t.Fatalf("got %s after %s", event, got)
		}
	}
	// A stream can hand over to a long run, and follow one.
	_, running := s.stream("POST", "/v1/run", with(program, object{"wait_ms": 1})).rest(t)
	following := s.stream("GET", "/v1/runs/"+running.ID, nil)
	open()
	const whole = "a\r\n\nevent: result世\uFFFD\uFFFD"
	if texts, result := stream.rest(t); texts["stdout"] != "世\uFFFD\uFFFD" || texts["stderr"] != "through\n" || result.Stdout != whole {
		t.Errorf("got %q and %+v", texts, result)
	}
	if texts, result := following.rest(t); running.Status != sandpit.StatusRunning || texts["stdout"] != whole || result.Status != sandpit.StatusOK {
		t.Errorf("after %s, got %q and %+v", running.Status, texts, result)
	}
	s.expect(400, `"status":"refused"`, "POST", "/v1/run", object{"language": "bash"}, events)
}

func TestAReaderThatStallsHoldsUpNobodyAndIsToldWhatItMissed(t *testing.T) {
	s := start(t, sandpit.Policy{Concurrency: 1}, httpserver.Options{})
	const size = 40 << 20
	stream := s.stream("POST", "/v1/run", with(bash("head -c "+strconv.Itoa(size)+" /dev/zero | tr '\\0' x"), object{"max_output": 10}))
	// The only slot comes free although nothing has been read.
	s.expect(200, "next", "POST", "/v1/run", bash("echo next"))
	mark, accounted, marks := regexp.MustCompile(`\\n\[\.\.\. (\d+) bytes cut \.\.\.\]\\n`), 0, 0
	for event, data := stream.next(t); event != "result"; event, data = stream.next(t) {
		if accounted += strings.Count(data, "x"); strings.Contains(data, "[") {
			for _, found := range mark.FindAllStringSubmatch(data, -1) {
				cut, _ := strconv.Atoi(found[1])
				accounted, marks = accounted+cut, marks+1
			}
		}
	}
	if accounted != size || marks == 0 {
		t.Errorf("%d marks and the text account for %d bytes", marks, accounted)
	}
}

func TestAStreamsClientThatLeavesEndsItsRun(t *testing.T) {
	s := start(t, sandpit.Policy{Timeout: 1 << 40}, httpserver.Options{})
	response, err := s.client.Do(s.request(t.Context(), "POST", "/v1/run", bash("echo begun; sleep 1000"), events))
	if err != nil {
		t.Fatal(err)
	}
	readEvents(response).next(t)
	response.Body.Close()
	s.await("the run's end", func() bool { return strings.Contains(s.logged(), `"status":"cancelled"`) })
}

func TestProgramsThatHoldOutputBackOnAPipeAreStreamedToo(t *testing.T) {
	s := start(t, sandpit.Policy{Timeout: 1 << 40}, httpserver.Options{})
	for language, code := range map[string]string{
		"c":    "#include <stdio.h>\n#include <unistd.h>\nint main(void) { puts(\"line\"); pause(); }",
		"perl": `print "line\n"; sleep`,
		"bash": `python3 -c 'import signal; print("line"); signal.pause()'`,
	} {
		t.Run(language, func(t *testing.T) {
			running := s.do("POST", "/v1/run", object{"language": language, "code": code, "wait_ms": 1})
			path := "/v1/runs/" + running.text("id")
			s.await("a line or the end", func() bool {
				running = s.do("GET", path, nil)
				return running.text("stdout") != "" || running.text("status") != "running"
			})
			if running.code == http.StatusServiceUnavailable {
				sandpittest.Missing(t, language)
			}
			if running.text("status") != "running" {
				t.Errorf("got %s", running.body)
			}
			s.expect(200, `"stdout":"line\n"`, "DELETE", path, nil)
		})
	}
}
