package java

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/sandpit/sandpit/internal/lang/build"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/testing/buildtest"
)

func TestJava(t *testing.T) {
	compiler := NewCompiler()
	f := buildtest.New(t, "java", build.Options{Compilers: map[string]build.Compiler{"java": compiler}})
	waiting := func() *jvm {
		waiting, found := compiler.warm.TakeSpare(t.Context(), key(f.Builder, f.Runtime))
		if found {
			compiler.warm.PutBack(key(f.Builder, f.Runtime), waiting)
		}
		return waiting
	}
	program := func(statement string, files ...string) build.Input {
		return f.Input("public class Main { public static void main(String[] a) {\n"+statement+"\n} }", files...)
	}
	// onPrimed fails unless the waiting compiler itself ends with that code.
	onPrimed := func(code int, compile func()) {
		t.Helper()
		primed := waiting()
		compile()
		if exit, err := primed.process.Wait(t.Context()); err != nil || exit.Code != code || waiting() == primed {
			t.Fatalf("the waiting compiler ended with %d, %v", exit.Code, err)
		}
	}

	buildtest.Must(t, f.Warm(t.Context(), build.Input{Runtime: f.Runtime, OneShot: true}))
	if waiting() != nil {
		t.Fatal("a compiler waits though no call will follow")
	}
	buildtest.Must(t, f.Warm(t.Context(), build.Input{Runtime: f.Runtime}))
	onPrimed(0, func() {
		f.Prints("żółw", program("System.out.println(lib.Word.IT);", "lib/Word.java", `package lib; public class Word { public static String IT = "żółw"; }`))
	})
	onPrimed(javacFailed+1, func() {
		// Neither the last program nor the sample is in sight.
		failure := f.Fails("Main.java:2: error", program("Sample ż; lib.Word w;"))
		if failure.ExitCode != 1 || !strings.Contains(failure.Output, "2 errors") || !strings.Contains(failure.Output, "ż") {
			t.Errorf("exit code %d:\n%s", failure.ExitCode, failure.Output)
		}
	})

	spare, flagged := waiting(), program("record R() {}")
	flagged.Program.Flags = []string{"--release", "11"}
	if f.Fails("-source 11", flagged); waiting() != spare {
		t.Error("a build with flags took the waiting compiler")
	}

	// The waiting compiler's sandbox began before the packages were known.
	var jar bytes.Buffer
	archive := zip.NewWriter(&jar)
	source, err := archive.Create("Packaged.java")
	buildtest.Must(t, err)
	_, err = io.WriteString(source, "public class Packaged {}")
	buildtest.Must(t, errors.Join(err, archive.Close()))
	primed, _ := compiler.warm.TakeSpare(t.Context(), key(f.Builder, f.Runtime))
	_, err = primed.compile(t.Context(), program("new Packaged();"), []sandbox.File{{Path: "0/a.jar", Data: jar.Bytes()}})
	buildtest.Must(t, errors.Join(err, f.Warm(t.Context(), build.Input{Runtime: f.Runtime})))

	dead := waiting()
	dead.process.Kill()
	<-dead.process.Done()
	f.Prints("1", program("System.out.println(1);"))

	idle := waiting()
	compiler.warm.Flush(key(f.Builder, f.Runtime))
	<-idle.step.Done()
	if waiting() != nil {
		t.Fatal("an idle compiler was kept")
	}
}
