package build

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/call"
	"github.com/sandpit/sandpit/internal/deps"
	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/sandboxtest"
)

// scripted is a language whose source is its own build script.
const scripted = `
[language.scripted]
extensions = [".scripted"]
tools = ["sh"]
build = [["{sh}", "{main}", "{out}"]]
run = ["{sh}", "{out}/main"]
`

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A fixture builds and runs programs of one language, with a cache of its own.
type fixture struct {
	testing.TB
	*Builder
	rt  *language.Runtime
	dir string
}

func newFixture(t testing.TB, id string, options Options) *fixture {
	t.Helper()
	// On the landlock tier root's sandboxes pass through this folder as another user.
	dir, err := os.MkdirTemp("", "sandpit-build-")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	must(t, os.Chmod(dir, 0o711))
	table, err := language.Load(scripted)
	must(t, err)
	row, err := table.Lookup(id)
	must(t, err)
	backend := sandboxtest.Backend(t)
	finder := language.NewFinder(dir, dir)
	if backend.Name() == "landlock" && os.Geteuid() == 0 {
		finder = finder.Public()
	}
	toolchain, err := finder.Find(t.Context(), row)
	if err != nil {
		sandboxtest.Missing(t, id)
	}
	store, err := cache.Open(dir, 0)
	must(t, err)
	builder := New(store, options)
	t.Cleanup(func() { store.Close(); builder.Close() })
	return &fixture{t, builder, &language.Runtime{Toolchain: toolchain, Backend: backend}, dir}
}

// job takes the request's files as pairs of path and content.
func (f *fixture) job(code string, pairs ...string) Job {
	var files []sandbox.File
	for i := 0; i < len(pairs); i += 2 {
		files = append(files, sandbox.File{Path: pairs[i], Data: []byte(pairs[i+1])})
	}
	program, err := f.rt.Language.Program(code, files)
	must(f, err)
	return Job{Runtime: f.rt, Program: program}
}

func (f *fixture) build(job Job) *Product {
	f.Helper()
	product, err := f.Build(f.Context(), job)
	if failure, ok := errors.AsType[*Error](err); ok {
		f.Fatalf("%v\n%s", err, failure.Output)
	}
	must(f, err)
	return product
}

// prints builds and runs a job, and checks its output.
func (f *fixture) prints(want string, job Job) *Product {
	f.Helper()
	product := f.build(job)
	box, err := f.rt.Start(f.Context(), sandbox.Spec{Limits: f.options.Limits})
	must(f, err)
	defer box.Close()
	must(f, box.Put(language.OutDir(box.Dirs), product.Files))
	var output bytes.Buffer
	command := f.rt.RunCommand(job.Program, box.Dirs, nil)
	command.Stdout, command.Stderr = &output, &output
	_, err = box.Run(f.Context(), command)
	must(f, err)
	if got := strings.TrimSpace(output.String()); got != want {
		f.Fatalf("the program printed %q, want %q", got, want)
	}
	return product
}

func (f *fixture) fails(want string, job Job) Error {
	f.Helper()
	_, err := f.Build(f.Context(), job)
	failure, ok := errors.AsType[*Error](err)
	if !ok {
		f.Fatalf("got %v, want a compile error", err)
	}
	if !strings.Contains(failure.Output, want) {
		f.Fatalf("the diagnostics lack %q:\n%.2000s", want, failure.Output)
	}
	return *failure
}

const echoBuild = `echo warning >&2; echo "echo $(cat word)" > "$1/main"`

func TestRepeatSkipsTheCompilerAndKeepsItsWarnings(t *testing.T) {
	f := newFixture(t, "scripted", Options{})
	for _, step := range []struct {
		word   string
		cached bool
	}{{"one", false}, {"one", true}, {"two", false}, {"one", true}} {
		product := f.prints(step.word, f.job(echoBuild, "word", step.word))
		if product.Cached != step.cached || product.Warnings != "warning\n" {
			t.Fatalf("%+v: cached %v, warnings %q", step, product.Cached, product.Warnings)
		}
	}
}

func TestKeyCoversAllThatABuildSees(t *testing.T) {
	f := newFixture(t, "scripted", Options{})
	seen := map[string]string{}
	for what, change := range map[string]func(*Job){
		"nothing":       func(*Job) {},
		"source":        func(j *Job) { j.Program.Files[0].Data = []byte("other") },
		"file content":  func(j *Job) { j.Program.Files[1].Data = []byte("other") },
		"file name":     func(j *Job) { j.Program.Files[1].Path = "other" },
		"file mode":     func(j *Job) { j.Program.Files[1].Executable = true },
		"packages":      func(j *Job) { j.Packages = &deps.Environment{Key: "a"} },
		"package flags": func(j *Job) { j.Packages = &deps.Environment{Key: "a", Args: []string{"-x"}} },
		"package files": func(j *Job) { j.Packages = &deps.Environment{Key: "a", Files: []sandbox.File{{Path: "go.mod"}}} },
		"toolchain":     func(j *Job) { j.Runtime.Fingerprint = "upgraded" },
		"flags":         func(j *Job) { j.Runtime.Language.Flags = []string{"-O3"} },
		"image":         func(j *Job) { j.Runtime.Toolchain = language.InImage(j.Runtime.Language, "gcc", "sha256:1") },
		"image digest":  func(j *Job) { j.Runtime.Toolchain = language.InImage(j.Runtime.Language, "gcc", "sha256:2") },
	} {
		job, toolchain, row := f.job("source", "data", "content"), *f.rt.Toolchain, *f.rt.Language
		toolchain.Language = &row
		job.Runtime = &language.Runtime{Toolchain: &toolchain, Backend: f.rt.Backend}
		change(&job)
		if other, taken := seen[job.key()]; taken {
			t.Errorf("changing %s and changing %s give one key", what, other)
		}
		seen[job.key()] = what
	}
}

func TestBuildSeesItsOwnPackagesReadOnlyAndNothingElse(t *testing.T) {
	f := newFixture(t, "scripted", Options{})
	if f.rt.Backend.Name() == "none" {
		t.Skip("nothing is confined")
	}
	t.Setenv("SERVER_SECRET", "leaked")
	for _, key := range []string{"mine", "other"} {
		entry, _, err := f.store.Fill(t.Context(), cache.Packages, "", key, func(_ context.Context, dir string) error {
			return os.WriteFile(filepath.Join(dir, "lib"), []byte(key), 0o644)
		})
		must(t, err)
		entry.Release()
	}
	job := f.job(`echo changed > "$2/mine/lib"; echo "echo $(cat "$2"/mine/lib "$2"/other/lib)$SERVER_SECRET" > "$1/main"`)
	job.Packages = &deps.Environment{Key: "mine", Args: []string{f.rt.Backend.Path(f.store.Dir(cache.Packages))}}
	f.prints("mine", job)

	job = f.job(`echo "echo $(cat ` + job.Packages.Args[0] + `/*/lib)" > "$1/main"`)
	job.Packages = &deps.Environment{Notes: []string{"every import was skipped"}}
	f.prints("", job)
}

func TestProductKeepsFoldersAndModesButNoLinks(t *testing.T) {
	f := newFixture(t, "scripted", Options{})
	job := f.job(`cd "$1"; mkdir sub; echo a > sub/tool; chmod +x sub/tool; : > empty; ln -s /etc/passwd link`)
	for range 2 {
		if got, want := fmt.Sprint(f.build(job).Files), "[{empty [] false false} {sub/tool [97 10] true false}]"; got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}

func TestDiagnosticsHaveNoColours(t *testing.T) {
	f := newFixture(t, "scripted", Options{})
	f.fails("error: [0m is text", f.job(`printf '\033[1;31merror\033[m: [0m is text'; exit 1`))
}

func TestBuildIsBounded(t *testing.T) {
	f := newFixture(t, "scripted", Options{})
	flood := f.fails("bytes of diagnostics cut", f.job(`echo first; yes | head -c 3000000; echo last; exit 3`))
	if out := flood.Output; flood.ExitCode != 3 || len(out) > keptHead+keptTail+100 || !strings.HasPrefix(out, "first") || !strings.HasSuffix(out, "last\n") {
		t.Errorf("exit code %d, %d bytes", flood.ExitCode, len(out))
	}
	f.fails("past the limit of 64 MiB", f.job(`truncate -s 65M "$1/main"`))

	f = newFixture(t, "scripted", Options{Timeout: 100 * time.Millisecond})
	if failure := f.fails("", f.job(`sleep 100`)); !failure.TimedOut {
		t.Errorf("got %v, want a timeout", &failure)
	}
}

func TestBuildOutlivesItsCaller(t *testing.T) {
	f := newFixture(t, "scripted", Options{})
	job := f.job("sleep 0.2\n"+echoBuild, "word", "done")
	ctx, giveUp := context.WithCancel(t.Context())
	ctx = call.With(ctx, func(o *call.Options) { o.Progress = func(string) { giveUp() } })
	if _, err := f.Build(ctx, job); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	if !f.prints("done", job).Cached {
		t.Fatal("the second call compiled again")
	}
}

func TestCloseEndsABuild(t *testing.T) {
	f := newFixture(t, "scripted", Options{})
	var closing sync.WaitGroup
	ctx := call.With(t.Context(), func(o *call.Options) {
		o.Progress = func(string) { closing.Go(func() { time.Sleep(50 * time.Millisecond); f.Close() }) }
	})
	_, err := f.Build(ctx, f.job("sleep 1000"))
	closing.Wait()
	if _, blamed := errors.AsType[*Error](err); err == nil || blamed {
		t.Fatalf("got %v", err)
	}
}

func TestDamagedProductIsBuiltAgain(t *testing.T) {
	f := newFixture(t, "scripted", Options{})
	job := f.job(echoBuild, "word", "right")
	path := filepath.Join(f.store.Path(cache.Builds, job.key()), productFile)
	f.build(job)
	good, err := os.ReadFile(path)
	must(t, err)
	for _, damaged := range [][]byte{good[:len(good)/2], bytes.Replace(good, []byte("right"), []byte("wrong"), 1)} {
		must(t, os.WriteFile(path, damaged, 0o644))
		if f.prints("right", job).Cached || !f.build(job).Cached {
			t.Fatal("want one build, then a hit")
		}
	}
}

func TestProductIsReturnedThoughTheCacheCannotKeepIt(t *testing.T) {
	f := newFixture(t, "scripted", Options{})
	job := f.job(echoBuild, "word", "fine")
	// A folder in a file's place fails the cache after the build, and then before it.
	for _, file := range []string{"usage", "locks/builds-" + job.key()} {
		must(t, os.Mkdir(filepath.Join(filepath.Dir(f.store.Dir(cache.Builds)), file), 0o700))
		if f.prints("fine", job).Cached || f.build(job).Cached {
			t.Fatal("the cache was meant to fail")
		}
	}
}

func TestBuildsOfCallersWhoLeftDoNotQueue(t *testing.T) {
	f := newFixture(t, "scripted", Options{})
	for range cap(f.slots) {
		f.slots <- struct{}{}
	}
	job := f.job(echoBuild, "word", "late")
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := f.Build(ctx, job); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatal(err)
	}
	// This fill either meets the first one's end or is the next to run.
	_, _, err := f.store.Fill(t.Context(), cache.Builds, "", job.key(), func(context.Context, string) error { return errAbandoned })
	if !errors.Is(err, errAbandoned) {
		t.Fatal(err)
	}
	<-f.slots
	f.prints("late", job)
}
