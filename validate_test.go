package sandpit

import (
	"encoding/json"
	"errors"
	"flag"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sandpit/sandpit/internal/engine"
)

func TestARequestNeverWidensPolicy(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		_ = flag.Set("rapid.seed", "1")
	}
	rapid.Check(t, func(t *rapid.T) {
		p := Policy{Memory: rapid.Int64Min(1<<20).Draw(t, "memory"), MaxTimeout: time.Duration(rapid.Int64Min(1).Draw(t, "max"))}
		p.Timeout = time.Duration(rapid.Int64Range(1, int64(p.MaxTimeout)).Draw(t, "timeout"))
		asked := rapid.OneOf(rapid.Int64(), rapid.Int64Range(0, 5000), rapid.SampledFrom([]int64{math.MaxInt64, 1 << 44, 1<<44 + 1}))
		q := Request{TimeoutMS: asked.Draw(t, "timeout_ms"), MemoryMB: asked.Draw(t, "memory_mb")}
		if rapid.Bool().Draw(t, "graded") {
			q.CPULimitMS, q.StackMB = asked.Draw(t, "cpu_limit_ms"), asked.Draw(t, "stack_mb")
		}
		var job engine.Job
		err := narrow(&p, &q, &job)
		if (err != nil) != (min(q.TimeoutMS, q.MemoryMB, q.CPULimitMS, q.StackMB) < 0 || q.MemoryMB > 0 && q.StackMB > q.MemoryMB) {
			t.Fatalf("error %v", err)
		} else if err != nil {
			return
		}
		if job.Timeout <= 0 || job.Timeout > p.MaxTimeout || job.Memory <= 0 || job.Memory > p.Memory ||
			job.CPULimit < 0 || job.CPULimit > p.MaxTimeout || job.Stack < 0 || job.Stack > job.Memory {
			t.Fatalf("the limits %+v pass the policy", job)
		}
		for field, differs := range map[string]bool{
			"timeout_ms": q.TimeoutMS > 0 && job.Timeout.Milliseconds() != q.TimeoutMS,
			"memory_mb":  q.MemoryMB > 0 && job.Memory>>20 != q.MemoryMB,
		} {
			if differs != strings.Contains(strings.Join(job.Notes, ""), field) {
				t.Fatalf("%s: the limits are %+v and the notes %q", field, job, job.Notes)
			}
		}
	})
}

func TestABadRequestIsRefusedWithItsCause(t *testing.T) {
	r, err := New(Policy{CacheDir: t.TempDir(), Languages: []string{"py", "sh", "tcl"}})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	files := func(paths ...string) func(*Request) {
		return func(q *Request) {
			for _, path := range paths {
				q.Files = append(q.Files, File{Path: path})
			}
		}
	}
	for _, c := range []struct {
		phrase string
		kind   error
		change func(*Request)
	}{
		{"language is required", ErrInvalid, func(q *Request) { q.Language = "" }},
		{"python", ErrInvalid, func(q *Request) { q.Language = "pyhton" }},
		{"--languages allows python, bash", ErrInvalid, func(q *Request) { q.Language = "go" }},
		{"code is required", ErrInvalid, func(q *Request) { q.Code = "" }},
		{"4 MiB", ErrTooLarge, func(q *Request) { q.Code = strings.Repeat("#", engine.MaxCodeBytes+1) }},
		{"32 MiB", ErrTooLarge, func(q *Request) { q.Stdin = strings.Repeat("#", engine.MaxRequestBytes) }},
		{"1000 files", ErrTooLarge, func(q *Request) { q.Files = make([]File, engine.MaxFiles+1) }},
		{"negative", ErrInvalid, func(q *Request) { q.MaxOutput = -1 }},
		{"args[1] holds a NUL", ErrInvalid, func(q *Request) { q.Args = []string{"", "a\x00"} }},
		{"128 KiB", ErrTooLarge, func(q *Request) { q.Args = []string{strings.Repeat("a", 128<<10)} }},
		{"nested", ErrTooLarge, func(q *Request) { q.Params = json.RawMessage(strings.Repeat("[", 100000)) }},
		{"not valid JSON", ErrInvalid, func(q *Request) { q.Params = json.RawMessage("{a}") }},
		{"params works in", ErrInvalid, func(q *Request) { q.Language, q.Params = "bash", json.RawMessage(`{"a":1}`) }},
		{"--index-url", ErrInvalid, func(q *Request) { q.Dependencies = []string{"--index-url=x"} }},
		{"files[0]", ErrInvalid, files("../a")},
		{"files[1]", ErrInvalid, files("a", "b/../../a")},
		{"files[0]", ErrInvalid, files("/etc/passwd")},
		{"files[0]", ErrInvalid, files("a\x00")},
		{"names a file", ErrInvalid, files("a/")},
		{"given twice", ErrInvalid, files("a", "./a")},
		{"cannot also hold", ErrInvalid, files("a/b/c", "a")},
		{"takes no flags", ErrInvalid, func(q *Request) { q.Language, q.Flags = "tcl", []string{"-x"} }},
		{"not base64", ErrInvalid, func(q *Request) { q.Files = []File{{Path: "a", Content: "!", Encoding: "base64"}} }},
		{"unknown encoding", ErrInvalid, func(q *Request) { q.Files = []File{{Path: "a", Encoding: "hex"}} }},
		{`pass session "new"`, ErrNotFound, func(q *Request) { q.Session = "mine" }},
	} {
		q := Request{Language: "python", Code: "pass"}
		c.change(&q)
		result, err := r.Run(t.Context(), q)
		if !errors.Is(err, c.kind) || result.Status != StatusRefused || result.ExitCode != 125 || !strings.Contains(result.Error, c.phrase) {
			t.Errorf("want %v with %q, got %v: %+v", c.kind, c.phrase, err, result)
		}
	}
	for phrase, q := range map[string]TestRequest{
		"cases is required": {},
		"1000 cases":        {Cases: make([]Case, engine.MaxCases+1)},
		"no session":        {Request: Request{Session: "new"}, Cases: make([]Case, 1)},
		"cases[1]: args[0]": {Cases: []Case{{}, {Args: []string{"\x00"}}}},
		"32 MiB":            {Cases: slices.Repeat([]Case{{Stdin: strings.Repeat("#", 1<<20)}}, 33)},
	} {
		q.Language, q.Code = "python", "pass"
		if result, _ := r.RunTests(t.Context(), q); result.Status != StatusRefused || !strings.Contains(result.Error, phrase) {
			t.Errorf("want %q, got %+v", phrase, result)
		}
	}
}

func TestABadPolicyIsAnError(t *testing.T) {
	for phrase, p := range map[string]Policy{
		`unknown isolation "docker"`: {LanguageIsolation: map[string]string{"go": "docker"}},
		`unknown network "on"`:       {Network: "on"},
		"cannot narrow":              {Network: "host", AllowHosts: []string{"a.invalid"}},
		"processes is negative":      {Processes: -1},
		"with its unit":              {Memory: 512},
		"cpus":                       {CPUs: math.NaN()},
		"NAME=VALUE":                 {Env: []string{"=x"}},
		"cannot mount":               {Mounts: []Mount{{Path: "no such folder"}}},
		"not a folder":               {OutDir: "go.mod"},
		"pyhton":                     {Images: map[string]string{"pyhton": "x"}},
	} {
		p.CacheDir = t.TempDir()
		if _, err := New(p); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want %q", err, phrase)
		}
	}
}

func TestTheZeroPolicyHasTheDefaultLimits(t *testing.T) {
	r, err := New(Policy{CacheDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	p := r.Policy()
	if p.Isolation != "auto" || p.Network != "none" || p.Memory != 1<<30 || p.Disk != 512<<20 || p.Processes != 256 ||
		p.Timeout != 30*time.Second || p.MaxTimeout != 10*time.Minute || p.Concurrency < 8 || p.AllowPackages != nil {
		t.Errorf("got %+v", p)
	}
}
