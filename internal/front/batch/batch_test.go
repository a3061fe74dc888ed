package batch_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/batch"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

type result struct {
	Line                      int
	Tag                       json.RawMessage
	Status, Stdout, Error, ID string
	Passed, Failed            int
}

func decode(t *testing.T, output string) (results []result) {
	t.Helper()
	for line := range strings.Lines(output) {
		var r result
		if err := json.Unmarshal([]byte(line), &r); err != nil || !strings.HasSuffix(line, "\n") {
			t.Fatalf("%v in %q", err, line)
		}
		results = append(results, r)
	}
	return results
}

// brief gives each result as LINE:STATUS:STDOUT.
func brief(t *testing.T, output string) string {
	t.Helper()
	var words []string
	for _, r := range decode(t, output) {
		words = append(words, fmt.Sprintf("%d:%s:%s", r.Line, r.Status, strings.TrimSpace(r.Stdout)))
	}
	return strings.Join(words, " ")
}

func echoes(words ...string) (lines string) {
	for _, word := range words {
		lines += fmt.Sprintf(`{"language":"bash","code":"echo %s"}`+"\n", word)
	}
	return lines
}

func stream(t *testing.T, runner *sandpit.Runner, input string, shard batch.Shard) string {
	t.Helper()
	var output strings.Builder
	summary, err := batch.Run(t.Context(), runner, strings.NewReader(input), batch.Stream(&output), batch.Options{Shard: shard})
	count, _ := batch.Count(strings.NewReader(input), shard)
	if written := strings.Count(output.String(), "\n"); err != nil || summary.Total != written || count != written {
		t.Fatalf("%v; %d results, with %d in the summary and %d expected", err, written, summary.Total, count)
	}
	return output.String()
}

func TestEachLineGetsItsResultInOrder(t *testing.T) {
	lines := []struct {
		request string
		want    result
	}{
		{`{"tag": "slow", "language": "bash", "code": "sleep 0.3; echo 1 | tee made"}`, result{Tag: []byte(`"slow"`), Status: "ok", Stdout: "1\n"}},
		{`{"tag": {"n": 12345678901234567890, "s": "<é>"}, "language": "bash", "code": "exit 1"}`, result{Tag: []byte(`{"n":12345678901234567890,"s":"<é>"}`), Status: "error", Error: "1"}},
		{`{"tag": 0, "language": "bash", "code": "cat", "cases": [{"stdin": "a", "expected_stdout": "a"}, {"expected_stdout": "b"}]}`, result{Tag: []byte("0"), Status: "error", Passed: 1, Failed: 1}},
		{`{"language": "bash", "code": "echo plain", "cases": null}`, result{Status: "ok", Stdout: "plain\n"}},
		{`{"language": "bash", "code": "echo row", "cases": "", "stop_on_failure": null, "timeout_ms": 9000.0}`, result{Status: "ok", Stdout: "row\n"}},
		{`{"tag": "typo", "language": "bash", "cod": ":"}`, result{Tag: []byte(`"typo"`), Status: "refused", Error: `"cod"`}},
		{`{"language": "bash", "code": ":", "session": "new"}`, result{Status: "refused", Error: "no sessions"}},
		{`{"language": "klingon", "code": ":"}`, result{Status: "refused", Error: "klingon"}},
		{`{"language": "bash",`, result{Status: "refused", Error: "one whole JSON object"}},
		{`[{"language": "bash", "code": ":"}]`, result{Status: "refused", Error: "one whole JSON object"}},
		{`null`, result{Status: "refused", Error: "one whole JSON object"}},
		{"{\"language\": \"bash\", \"code\": \"echo caf\xe9\"}", result{Status: "refused", Error: "UTF-8"}},
		{`{"tag":` + strings.Repeat("[", 100_000), result{Status: "refused", Error: "depth"}},
		{strings.Repeat("x", engine.MaxRequestBytes+1), result{Status: "refused", Error: "32 MiB"}},
		{`{"language": "bash", "code": "echo last"}`, result{Status: "ok", Stdout: "last\n"}},
	}
	var requests []string
	for _, line := range lines {
		requests = append(requests, line.request)
	}
	results := decode(t, stream(t, sandpittest.Runner(t, sandpit.Policy{}), strings.Join(requests, "\n \n"), batch.Shard{}))
	if len(results) != len(lines) {
		t.Fatalf("got %d results", len(results))
	}
	for i, got := range results {
		want := lines[i].want
		if want.Line = 2*i + 1; strings.Contains(got.Error, want.Error) {
			got.Error = want.Error
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%.80s:\n%s", lines[i].request, diff)
		}
	}
}

func TestFilesFromWindows(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{})
	notepad := "\ufeff" + strings.ReplaceAll(echoes("é", "b"), "\n", "\r\n")
	var powerShell []byte
	for _, unit := range utf16.Encode([]rune(notepad)) {
		powerShell = append(powerShell, byte(unit), byte(unit>>8))
	}
	for _, input := range []string{notepad, string(powerShell), "\ufeff" + echoes("é") + "\ufeff" + echoes("b")} {
		if got := brief(t, stream(t, runner, input, batch.Shard{})); got != "1:ok:é 2:ok:b" {
			t.Errorf("%q gives %s", input, got)
		}
	}
}

func TestAnInputThatIsOneJSONDocumentIsRefusedOnce(t *testing.T) {
	const request = `{"language": "bash", "code": ":"}`
	for input, want := range map[string]string{
		"[" + request + ", " + request + "]\n\n":                               "JSON array",
		"\ufeff\r\n[\r\n  " + request + "\r\n]":                                "JSON array",
		"[" + request + ",\n" + request + "]":                                  "JSON array",
		"[" + strings.Repeat(request+",", engine.MaxRequestBytes/len(request)): "JSON array",
		"{\n\"language\": \"bash\"\n}":                                         "several lines",
		"{\"language\": \"bash\",\n \"code\": \":\"}":                          "several lines",
		// These have one bad line, like any other.
		"[1]\n\n" + request:                    "<nil>",
		"{\"language\": \"bash\",\n" + request: "<nil>",
	} {
		if _, err := batch.Count(strings.NewReader(input), batch.Shard{Index: 1, Count: 2}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.80q: got %v, want %s", input, err, want)
		}
	}
}

func TestShardsDivideTheRequests(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{})
	input := strings.ReplaceAll(echoes("a", "b", "c"), "\n", "\n\n")
	for i, want := range []string{"1:ok:a 5:ok:c", "3:ok:b"} {
		if got := brief(t, stream(t, runner, input, batch.Shard{Index: i, Count: 2})); got != want {
			t.Errorf("shard %d gives %s, want %s", i, got, want)
		}
	}
}

func TestParseShard(t *testing.T) {
	for _, c := range []struct{ spec, jobIndex, want string }{
		{"", "3", "{0 0}"}, {"1/4", "3", "{1 4}"}, {"4", "3", "{3 4}"}, {"/4", "0", "{0 4}"},
		{"4", "", "JOB_COMPLETION_INDEX is not set"}, {"4", "4", "0 to N-1"},
		{"4/4", "", "0 to N-1"}, {"-1/4", "", "0 to N-1"}, {"0/0", "", "0 to N-1"}, {"a/b", "", "0 to N-1"},
	} {
		shard, err := batch.ParseShard(c.spec, c.jobIndex)
		if got := fmt.Sprint(shard, err); !strings.Contains(got, c.want) || (err == nil) != strings.HasPrefix(c.want, "{") {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestAResultComesBeforeTheInputEnds(t *testing.T) {
	input, requests := io.Pipe()
	results, output := io.Pipe()
	defer requests.Close()
	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan error)
	runner := sandpittest.Runner(t, sandpit.Policy{})
	go func() {
		_, err := batch.Run(ctx, runner, input, batch.Stream(output), batch.Options{})
		stopped <- err
	}()
	_, _ = io.WriteString(requests, echoes("first")+`{"language":"bash","code":"sleep 600"}`+"\n")
	var first result
	if err := json.NewDecoder(results).Decode(&first); err != nil || first.Stdout != "first\n" {
		t.Errorf("got %+v, %v", first, err)
	}
	// Nobody reads now, so a result for the cancelled line would block Run.
	cancel()
	if err := <-stopped; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAStalledOutputStopsTheReading(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	runner := sandpittest.Runner(t, sandpit.Policy{})
	synctest.Test(t, func(t *testing.T) {
		const size = 1 << 20
		input := strings.NewReader(strings.Repeat("bad\n", size/4))
		results, output := io.Pipe()
		go func() {
			_, _ = batch.Run(t.Context(), runner, input, batch.Stream(output), batch.Options{})
		}()
		synctest.Wait()
		if read := size - input.Len(); read == 0 || read > size/8 {
			t.Errorf("%d bytes were read", read)
		}
		results.Close()
	})
}

func TestTheSummary(t *testing.T) {
	s := batch.Summary{Total: 50, Kept: 30, Statuses: map[sandpit.Status]int{"timeout": 1, "ok": 49}}
	graded := batch.Summary{Total: 3, Stale: 1, Statuses: map[sandpit.Status]int{"ok": 2, "error": 1}, Verdicts: map[sandpit.Verdict]int{"accepted": 2, "time_limit": 1}}
	for got, want := range map[string]string{
		graded.Line(time.Second):   "3 results in 1s (1 run again for a changed file): 1 error, 2 ok; verdicts: 2 accepted, 1 time_limit",
		s.Pace(100, 2*time.Second): "10.0 a second, 5s left",
		s.Pace(0, 2*time.Second):   "50 done, 10.0 a second",
		s.Line(2 * time.Second):    "50 results in 2s (30 from an earlier run): 49 ok, 1 timeout",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
