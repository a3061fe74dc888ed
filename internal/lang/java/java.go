// Package java compiles with a JVM in which javac has already loaded itself.
package java

import (
	"context"
	_ "embed"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sandpit/sandpit/internal/lang/build"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/pool"
	"github.com/sandpit/sandpit/internal/toolchain"
)

var (
	//go:embed javac/Primed.java
	primedSource []byte
	//go:embed javac/Sample.java
	sampleSource []byte
)

const (
	// javacFailed is FAILED in Primed.java.
	javacFailed  = 100
	startTimeout = 2 * time.Minute
	// maxCopied bounds the jars that are copied to a waiting jvm. More are shown to a new one.
	maxCopied = 32 << 20
	// mostWaiting bounds the waiting jvms, of which each policy with limits of its own would otherwise have one.
	mostWaiting = 4
)

// A Compiler is a build.Compiler that keeps one jvm warm for each toolchain.
type Compiler struct{ warm *pool.Pool[*jvm] }

// NewCompiler starts nothing yet.
func NewCompiler() Compiler { return Compiler{pool.NewBounded[*jvm](mostWaiting)} }

// Close ends the waiting JVMs.
func (c Compiler) Close() error {
	c.warm.Close()
	return nil
}

// errJVMGone is a jvm that died for a reason of its own, as that of Java 8 does.
var errJVMGone = errors.New("the waiting compiler is gone")

// Compile uses the waiting jvm if there is one, and starts the next.
func (c Compiler) Compile(ctx context.Context, b *build.Builder, in build.Input) (*build.Product, error) {
	// A JVM that has started can take no -J option.
	if len(in.Program.Flags) > 0 {
		return b.CompileWith(ctx, in, nil, in.Commands)
	}
	defer c.startNext(b, in)
	if jars, fit := readJars(in.Packages.Jars()); fit {
		if waiting, found := c.warm.TakeSpare(ctx, key(b, in.Runtime)); found {
			if product, err := waiting.compile(ctx, in, jars); !errors.Is(err, errJVMGone) {
				return product, err
			}
		}
	}
	return b.CompileWith(ctx, in, nil, in.Commands)
}

// readJars gives the packages' jars for a waiting jvm, whose sandbox began before they were known.
func readJars(paths []string) (jars []sandbox.File, fit bool) {
	var size int64
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, false
		} else if size += info.Size(); size > maxCopied {
			return nil, false
		}
	}
	for i, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, false
		}
		jars = append(jars, sandbox.File{Path: strconv.Itoa(i) + "/" + filepath.Base(path), Data: data})
	}
	return jars, true
}

// Warm starts a jvm in the background. If that fails, the next build meets the same error and reports it.
func (c Compiler) Warm(_ context.Context, b *build.Builder, in build.Input) error {
	c.startNext(b, in)
	return nil
}

func (c Compiler) startNext(b *build.Builder, in build.Input) {
	if rt := in.Runtime; !in.OneShot {
		start := func(ctx context.Context) (*jvm, error) { return startJVM(ctx, b, rt) }
		c.warm.Warm(pool.Recipe[*jvm]{Key: key(b, rt), Make: start})
	}
}

// key covers a jvm's sandbox, and its command through the toolchain and its flags.
func key(b *build.Builder, rt *toolchain.Runtime) string {
	return b.StepSpec(rt).Key() + build.ToolchainKey(rt)
}

// A jvm is a sandbox in which javac waits for one program.
type jvm struct {
	step    *build.Step
	process *sandbox.Process
}

func (j *jvm) Alive() bool { return j.process.Alive() }

func (j *jvm) Close() error {
	j.step.Close()
	return nil
}

func startJVM(ctx context.Context, b *build.Builder, rt *toolchain.Runtime) (_ *jvm, err error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	s, err := b.StartStep(ctx, rt)
	if err != nil {
		return nil, err
	}
	warmUp := s.Dirs.Private + "/warm-up"
	command := rt.Command([]string{
		"{java}", "-XX:+UseSerialGC", "-Xms24m", "-Xmn16m", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
		"-XX:ActiveProcessorCount={cpus}", "{args}", "{flags}",
	}, &toolchain.Program{}, s.Dirs, []string{warmUp + "/Primed.java", "-d", warmUp, warmUp + "/Sample.java"})
	command.Stdout, command.Stderr = s.Output, s.Output

	j := &jvm{step: s}
	err = s.Put(warmUp, []sandbox.File{{Path: "Primed.java", Data: primedSource}, {Path: "Sample.java", Data: sampleSource}})
	if err == nil {
		j.process, err = s.Start(command)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return j, nil
}

func (j *jvm) compile(ctx context.Context, in build.Input, jars []sandbox.File) (*build.Product, error) {
	s := j.step
	defer s.Close()
	program, folder := *in.Program, s.Dirs.Private+"/jars"
	for _, jar := range jars {
		program.Jars = append(program.Jars, folder+"/"+jar.Path)
	}
	in.Program, in.Packages = &program, nil
	limited, cancel := s.WithTimeout(ctx, in)
	defer cancel()
	// A write to a sandbox that hangs ends only when it is closed.
	stop := context.AfterFunc(limited, s.Close)
	args := slices.DeleteFunc(in.Commands(s.Dirs)[0].Args[1:], func(arg string) bool { return strings.HasPrefix(arg, "-J") })
	var exit sandbox.Exit
	err := errors.Join(s.PutInput(in), s.Put(folder, jars))
	if err == nil {
		_, err = io.WriteString(j.process.Stdin, strings.Join(args, "\x00")+"\x00")
	}
	if err = errors.Join(err, j.process.Stdin.Close()); err == nil {
		exit, err = j.process.Wait(limited)
	}
	stop()
	switch {
	case limited.Err() != nil:
		return nil, s.Failure(limited, exit, limited.Err())
	case err == nil && exit.Code == 0:
		return s.Collect(ctx)
	case err == nil && exit.Signal == 0 && exit.Code > javacFailed:
		exit.Code -= javacFailed
		return nil, s.Failure(limited, exit, nil)
	}
	return nil, errJVMGone
}
