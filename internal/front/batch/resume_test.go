package batch_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/batch"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// old is a result that an earlier run could have written, marked so as to tell it from a new one.
func old(line int, status string) string {
	return fmt.Sprintf(`{"line":%d,"status":%q,"stdout":"old"}`+"\n", line, status)
}

// resume continues from files, which are the output and perhaps its revision, and returns the output.
func resume(t *testing.T, runner *sandpit.Runner, input string, files ...string) (string, error) {
	t.Helper()
	dir := t.TempDir()
	path := filepath.Join(dir, "out")
	for i, content := range files {
		if err := os.WriteFile(path+[]string{"", ".retry"}[i], []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	output, err := batch.Open(path, true)
	if err == nil {
		_, err = batch.Run(t.Context(), runner, strings.NewReader(input), output, batch.Options{})
		output.Close()
	}
	if left, _ := os.ReadDir(dir); len(left) != 1 {
		t.Errorf("the folder holds %v", left)
	}
	content, _ := os.ReadFile(path)
	return string(content), err
}

func TestResume(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{})
	const failed = "internal_error"
	for _, c := range []struct {
		name  string
		files []string
		want  string
	}{
		{"no file yet", nil, "1:ok:a 2:ok:b 3:ok:c"},
		{"a program's failure stands", []string{old(1, "timeout") + old(2, "refused")}, "1:timeout:old 2:refused:old 3:ok:c"},
		{"a finished file", []string{old(1, "ok") + old(2, "ok") + old(3, "ok")}, "1:ok:old 2:ok:old 3:ok:old"},
		{"a torn record", []string{old(1, "ok") + old(2, "ok")[:20]}, "1:ok:old 2:ok:b 3:ok:c"},
		{"a torn first record", []string{`{"li`}, "1:ok:a 2:ok:b 3:ok:c"},
		{"a record without its newline", []string{old(1, "ok") + old(2, "ok") + strings.TrimSpace(old(3, "ok"))}, "1:ok:old 2:ok:old 3:ok:c"},
		{"zeros after a power cut", []string{old(1, "ok") + strings.Repeat("\x00", 4096)}, "1:ok:old 2:ok:b 3:ok:c"},
		{"CRLF", []string{strings.ReplaceAll(old(1, "ok")+old(2, failed), "\n", "\r\n")}, "1:ok:old 2:ok:b 3:ok:c"},
		{"an internal error in the middle", []string{old(1, "ok") + old(2, failed) + old(3, "ok")}, "1:ok:old 2:ok:b 3:ok:old"},
		{"an internal error and a torn end", []string{old(1, failed) + old(2, "ok") + `{"line":3,`}, "1:ok:a 2:ok:old 3:ok:c"},
		{"a toolchain that was missing", []string{old(1, "ok") + `{"line":2,"retry":true,"status":"refused"}` + "\n"}, "1:ok:old 2:ok:b 3:ok:c"},
		{"a result that the user deleted", []string{old(1, "ok") + old(3, "ok")}, "1:ok:old 2:ok:b 3:ok:old"},
		{"killed while retrying", []string{old(1, failed) + old(2, failed) + old(3, "ok"), old(1, "error") + `{"line":2,"sta`}, "1:error:old 2:ok:b 3:ok:old"},
		{"killed as a retry began", []string{old(1, "ok") + old(2, failed), ""}, "1:ok:old 2:ok:b 3:ok:c"},
		{"a revision whose file was emptied", []string{"", old(1, "error")}, "1:ok:a 2:ok:b 3:ok:c"},
	} {
		if got, err := resume(t, runner, echoes("a", "b", "c"), c.files...); err != nil || brief(t, got) != c.want {
			t.Errorf("%s: got %s, %v; want %s", c.name, brief(t, got), err, c.want)
		}
	}
}

// Never write this file again: it stands for the output that users of the first release have.
func TestResumeFromTheFirstReleasesOutput(t *testing.T) {
	input, _ := os.ReadFile("testdata/release-1/requests.jsonl")
	stored, _ := os.ReadFile("testdata/release-1/results.jsonl")
	got, err := resume(t, sandpittest.Runner(t, sandpit.Policy{}), string(input)+echoes("new"), string(stored))
	if added, kept := strings.CutPrefix(got, string(stored)); err != nil || !kept || brief(t, added) != "5:ok:new" {
		t.Errorf("got %v and:\n%s", err, got)
	}
}

func TestResumeLeavesAloneAFileThatIsNotThisBatchs(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{})
	input := echoes("a") + "\n" + echoes("b")
	for content, want := range map[string]string{
		stream(t, runner, echoes("other"), batch.Shard{}): "line 1 of the input is not the request",
		old(2, "ok"): "a result for line 2, which is not a request",
		old(1, "ok") + old(3, "ok") + old(4, "ok"): "a result for line 4",
		old(3, "ok") + old(1, "ok"):                "out of order",
		input:                                      "line 1 of",
		"my notes":                                 "not a result of a batch",
		old(1, "ok") + "damage\n" + old(3, "ok"):   "line 2 of",
	} {
		if got, err := resume(t, runner, input, content); err == nil || !strings.Contains(err.Error(), want) || got != content {
			t.Errorf("%q became %q, with %v; want %q", content, got, err, want)
		}
	}
}

func TestOpenOverwritesNothingAndHasOneWriter(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	if err := os.WriteFile(path, []byte(old(1, "ok")), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := batch.Open(path, false); err == nil || !strings.Contains(err.Error(), "--resume") {
		t.Errorf("without resume: %v", err)
	}
	first, err := batch.Open(path, true)
	if err != nil {
		t.Fatal(err)
	}
	defer first.Close()
	if _, err := batch.Open(path, true); err == nil || !strings.Contains(err.Error(), "another batch") {
		t.Errorf("a second writer: %v", err)
	}
}
