package build

import (
	"context"
	_ "embed"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sandpit/sandpit/internal/call"
	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/watchdog"
)

var (
	//go:embed javac/Primed.java
	primedSource []byte
	//go:embed javac/Sample.java
	sampleSource []byte
)

// javacFailed is FAILED in Primed.java.
const javacFailed = 100

// A jvm is a sandbox in which javac has loaded itself and waits for one program.
type jvm struct {
	// started is closed when the fields below are set. They stay nil if the start failed.
	started  chan struct{}
	workshop *workshop
	process  *sandbox.Process
	expiry   *time.Timer
}

// jvms holds at most one jvm for each toolchain.
type jvms struct {
	idle    time.Duration
	mu      sync.Mutex
	waiting map[string]*jvm
}

// take removes the toolchain's jvm. Given only, it removes no other.
func (j *jvms) take(key string, only *jvm) *jvm {
	j.mu.Lock()
	next := j.waiting[key]
	if next == nil || only != nil && next != only {
		j.mu.Unlock()
		return nil
	}
	delete(j.waiting, key)
	next.expiry.Stop()
	j.mu.Unlock()
	if <-next.started; next.process == nil {
		return nil
	}
	return next
}

// errSpent is a jvm that died for a reason of its own, as that of Java 8 does.
var errSpent = errors.New("the waiting compiler is gone")

func (b *Builder) compileJava(ctx context.Context, job Job) (*Product, error) {
	defer b.primeJVM(ctx, job.Runtime)
	if primed := b.jvms.take(toolchainKey(job.Runtime), nil); primed != nil {
		if product, err := primed.compile(ctx, job); !errors.Is(err, errSpent) {
			return product, err
		}
	}
	return b.compileWith(ctx, job, nil, job.commands)
}

// primeJVM starts a jvm for the next build, unless one waits or no build will follow.
func (b *Builder) primeJVM(ctx context.Context, rt *language.Runtime) {
	key := toolchainKey(rt)
	b.jvms.mu.Lock()
	defer b.jvms.mu.Unlock()
	if call.From(ctx).Once || b.jvms.waiting[key] != nil {
		return
	}
	next := &jvm{started: make(chan struct{})}
	b.jvms.waiting[key] = next
	next.expiry = time.AfterFunc(b.jvms.idle, func() {
		if b.jvms.take(key, next) != nil {
			next.workshop.close()
		}
	})
	go func() {
		defer close(next.started)
		ctx, cancel := context.WithTimeout(b.ctx, defaultTimeout)
		defer cancel()
		w, err := b.openWorkshop(ctx, rt)
		if err != nil {
			return // the next build meets the same error and reports it
		}
		if next.process, err = startJVM(w, rt); err != nil {
			w.close()
		}
		next.workshop = w
	}()
}

func startJVM(w *workshop, rt *language.Runtime) (*sandbox.Process, error) {
	practice := w.Dirs.Private + "/practice"
	if err := w.Put(practice, []sandbox.File{{Path: "Primed.java", Data: primedSource}, {Path: "Sample.java", Data: sampleSource}}); err != nil {
		return nil, err
	}
	command := rt.Command([]string{
		"{java}", "-XX:+UseSerialGC", "-Xms24m", "-Xmn16m", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-XX:ActiveProcessorCount={cpus}",
		"{args}", "{flags}",
	}, &language.Program{}, w.Dirs, []string{practice + "/Primed.java", "-d", practice, practice + "/Sample.java"})
	command.Stdout, command.Stderr = &w.output, &w.output
	return w.Start(command)
}

func (j *jvm) compile(ctx context.Context, job Job) (*Product, error) {
	w := j.workshop
	defer w.close()
	budget, cancel := watchdog.WithTimeout(ctx, w.options.Timeout)
	defer cancel()
	// A write to a sandbox that hangs ends only when it is closed.
	stop := context.AfterFunc(budget, w.close)
	args := slices.DeleteFunc(job.commands(w.Dirs)[0].Args[1:], func(arg string) bool { return strings.HasPrefix(arg, "-J") })
	var exit sandbox.Exit
	err := w.put(job)
	if err == nil {
		_, err = io.WriteString(j.process.Stdin, strings.Join(args, "\x00")+"\x00")
	}
	if err = errors.Join(err, j.process.Stdin.Close()); err == nil {
		exit, err = j.process.Wait(budget)
	}
	stop()
	switch {
	case budget.Err() != nil:
		return nil, w.verdict(budget, exit, budget.Err())
	case err == nil && exit.Code == 0:
		return w.collect(ctx)
	case err == nil && exit.Signal == 0 && exit.Code > javacFailed:
		exit.Code -= javacFailed
		return nil, w.verdict(budget, exit, nil)
	}
	return nil, errSpent
}
