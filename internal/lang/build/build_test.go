package build_test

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
	"github.com/sandpit/sandpit/internal/lang/build"
	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/progress"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/testing/buildtest"
	"github.com/sandpit/sandpit/internal/toolchain"
)

const echoBuild = `echo warning >&2; echo "echo $(cat word)" > "$1/main"`

func TestRepeatSkipsTheCompilerAndKeepsItsWarnings(t *testing.T) {
	f := buildtest.New(t, "scripted", build.Options{})
	for _, step := range []struct {
		word   string
		cached bool
	}{{"one", false}, {"one", true}, {"two", false}, {"one", true}} {
		product := f.Prints(step.word, f.Input(echoBuild, "word", step.word))
		if product.Cached != step.cached || product.Warnings != "warning\n" {
			t.Fatalf("%+v: cached %v, warnings %q", step, product.Cached, product.Warnings)
		}
	}
}

func TestKeyCoversAllThatABuildSees(t *testing.T) {
	f := buildtest.New(t, "scripted", build.Options{})
	seen := map[string]string{}
	for what, change := range map[string]func(*build.Input){
		"nothing":       func(*build.Input) {},
		"source":        func(in *build.Input) { in.Program.Files[0].Data = []byte("other") },
		"file content":  func(in *build.Input) { in.Program.Files[1].Data = []byte("other") },
		"file name":     func(in *build.Input) { in.Program.Files[1].Path = "other" },
		"file mode":     func(in *build.Input) { in.Program.Files[1].Executable = true },
		"packages":      func(in *build.Input) { in.Packages = &packages.Environment{Key: "a"} },
		"package flags": func(in *build.Input) { in.Packages = &packages.Environment{Key: "a", Args: []string{"-x"}} },
		"package files": func(in *build.Input) {
			in.Packages = &packages.Environment{Key: "a", Files: []sandbox.File{{Path: "go.mod"}}}
		},
		"toolchain": func(in *build.Input) { in.Runtime.Fingerprint = "upgraded" },
		"flags":     func(in *build.Input) { in.Runtime.Language.Flags = []string{"-O3"} },
		"image": func(in *build.Input) {
			in.Runtime.Toolchain = toolchain.InImage(in.Runtime.Language, "gcc", "sha256:1")
		},
		"image digest": func(in *build.Input) {
			in.Runtime.Toolchain = toolchain.InImage(in.Runtime.Language, "gcc", "sha256:2")
		},
	} {
		in, tc, row := f.Input("source", "data", "content"), *f.Runtime.Toolchain, *f.Runtime.Language
		tc.Language = &row
		in.Runtime = &toolchain.Runtime{Toolchain: &tc, Backend: f.Runtime.Backend}
		change(&in)
		if other, taken := seen[in.Key()]; taken {
			t.Errorf("changing %s and changing %s give one key", what, other)
		}
		seen[in.Key()] = what
	}
}

func TestBuildSeesItsOwnPackagesReadOnlyAndNothingElse(t *testing.T) {
	f := buildtest.New(t, "scripted", build.Options{})
	if !f.Runtime.Backend.Traits().Confines {
		t.Skip("nothing is confined")
	}
	t.Setenv("SERVER_SECRET", "leaked")
	for _, key := range []string{"mine", "other"} {
		entry, _, err := f.Store.Fill(t.Context(), cache.Packages, "", key, func(_ context.Context, dir string) error {
			return os.WriteFile(filepath.Join(dir, "lib"), []byte(key), 0o644)
		})
		buildtest.Must(t, err)
		entry.Release()
	}
	in := f.Input(`echo changed > "$2/mine/lib"; echo "echo $(cat "$2"/mine/lib "$2"/other/lib)$SERVER_SECRET" > "$1/main"`)
	in.Packages = &packages.Environment{Key: "mine", Args: []string{f.Runtime.Backend.Path(f.Store.Dir(cache.Packages))}}
	f.Prints("mine", in)

	in = f.Input(`echo "echo $(cat ` + in.Packages.Args[0] + `/*/lib)" > "$1/main"`)
	in.Packages = &packages.Environment{Notes: []string{"every import was skipped"}}
	f.Prints("", in)
}

func TestProductKeepsFoldersAndModesButNoLinks(t *testing.T) {
	f := buildtest.New(t, "scripted", build.Options{})
	in := f.Input(`cd "$1"; mkdir sub; echo a > sub/tool; chmod +x sub/tool; : > empty; ln -s /etc/passwd link`)
	for range 2 {
		if got, want := fmt.Sprint(f.MustBuild(in).Files), "[{empty [] false false false false} {sub/tool [97 10] true false false false}]"; got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}

func TestDiagnosticsHaveNoColours(t *testing.T) {
	f := buildtest.New(t, "scripted", build.Options{})
	f.Fails("error: [0m is text", f.Input(`printf '\033[1;31merror\033[m: [0m is text'; exit 1`))
}

func TestBuildIsBounded(t *testing.T) {
	f := buildtest.New(t, "scripted", build.Options{})
	flood := f.Fails("bytes of diagnostics cut", f.Input(`echo first; yes | head -c 3000000; echo last; exit 3`))
	if out := flood.Output; flood.ExitCode != 3 || len(out) > build.KeptBytes+100 || !strings.HasPrefix(out, "first") || !strings.HasSuffix(out, "last\n") {
		t.Errorf("exit code %d, %d bytes", flood.ExitCode, len(out))
	}
	f.Fails("past the limit of 64 MiB", f.Input(`truncate -s 65M "$1/main"`))

	f = buildtest.New(t, "scripted", build.Options{Timeout: 100 * time.Millisecond})
	if failure := f.Fails("", f.Input(`sleep 100`)); !failure.TimedOut {
		t.Errorf("got %v, want a timeout", &failure)
	}
}

func TestBuildOutlivesItsCaller(t *testing.T) {
	f := buildtest.New(t, "scripted", build.Options{})
	in := f.Input("sleep 0.2\n"+echoBuild, "word", "done")
	ctx, giveUp := context.WithCancel(t.Context())
	ctx = progress.With(ctx, func(string) { giveUp() })
	if _, err := f.Build(ctx, in); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	if !f.Prints("done", in).Cached {
		t.Fatal("the second call compiled again")
	}
}

func TestCloseEndsABuild(t *testing.T) {
	f := buildtest.New(t, "scripted", build.Options{})
	var closing sync.WaitGroup
	ctx := progress.With(t.Context(), func(string) { closing.Go(func() { time.Sleep(50 * time.Millisecond); f.Close() }) })
	_, err := f.Build(ctx, f.Input("sleep 1000"))
	closing.Wait()
	if _, blamed := errors.AsType[*build.Error](err); err == nil || blamed {
		t.Fatalf("got %v", err)
	}
}

func TestDamagedProductIsBuiltAgain(t *testing.T) {
	f := buildtest.New(t, "scripted", build.Options{})
	in := f.Input(echoBuild, "word", "right")
	path := filepath.Join(f.Store.Path(cache.Builds, in.Key()), build.ProductFile)
	f.MustBuild(in)
	good, err := os.ReadFile(path)
	buildtest.Must(t, err)
	for _, damaged := range [][]byte{good[:len(good)/2], bytes.Replace(good, []byte("right"), []byte("wrong"), 1)} {
		buildtest.Must(t, os.WriteFile(path, damaged, 0o644))
		if f.Prints("right", in).Cached || !f.MustBuild(in).Cached {
			t.Fatal("want one build, then a hit")
		}
	}
}

func TestProductIsReturnedThoughTheCacheCannotKeepIt(t *testing.T) {
	f := buildtest.New(t, "scripted", build.Options{})
	in := f.Input(echoBuild, "word", "fine")
	// A folder in a file's place fails the cache after the build, and then before it.
	for _, file := range []string{"usage", "locks/builds-" + in.Key()} {
		buildtest.Must(t, os.Mkdir(filepath.Join(filepath.Dir(f.Store.Dir(cache.Builds)), file), 0o700))
		if f.Prints("fine", in).Cached || f.MustBuild(in).Cached {
			t.Fatal("the cache was meant to fail")
		}
	}
}

func TestBuildsOfCallersWhoLeftDoNotQueue(t *testing.T) {
	f := buildtest.New(t, "scripted", build.Options{})
	for range cap(f.Slots()) {
		f.Slots() <- struct{}{}
	}
	in := f.Input(echoBuild, "word", "late")
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := f.Build(ctx, in); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatal(err)
	}
	// This fill either meets the first one's end or is the next to run.
	_, _, err := f.Store.Fill(t.Context(), cache.Builds, "", in.Key(), func(context.Context, string) error { return build.ErrAbandoned })
	if !errors.Is(err, build.ErrAbandoned) {
		t.Fatal(err)
	}
	<-f.Slots()
	f.Prints("late", in)
}

func TestCIsBuiltAgainAfterTheCacheIsDeleted(t *testing.T) {
	f := buildtest.New(t, "c", build.Options{})
	in := f.Input("#include <stdio.h>\nint twice(int);\nint main(void) { printf(\"%d\", twice(21)); }", "lib/twice.c", "int twice(int n) { return 2 * n; }")
	f.Prints("42", in)
	buildtest.Must(t, os.RemoveAll(f.Dir))
	if f.Prints("42", in).Cached || !f.MustBuild(in).Cached {
		t.Fatal("want one build, then a hit")
	}
}
