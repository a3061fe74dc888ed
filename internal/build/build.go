// Package build compiles programs in sandboxes and caches the products.
//
// A build sees its source, the request's files, its packages and the toolchain,
// and its key covers all four. What builds share (Go's compiled packages, C++'s
// precompiled header) is made in sandboxes that see no caller's code, and is
// read-only to those that do.
package build

import (
	"context"
	"errors"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/call"
	"github.com/sandpit/sandpit/internal/deps"
	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/watchdog"
)

const defaultTimeout = 2 * time.Minute

// Options configure a Builder. The zero value works.
type Options struct {
	// Timeout is one build's budget. It defaults to two minutes.
	Timeout time.Duration
	// Limits are those of a run. A build gets them, raised to what compilers need.
	Limits sandbox.Limits
	// Hidden are host paths that no toolchain's folder may reveal.
	Hidden []string
}

// A Job is a program to build.
type Job struct {
	Runtime *language.Runtime
	Program *language.Program
	// Packages may be nil.
	Packages *deps.Environment
}

// Error is a build that the program is to blame for.
type Error struct {
	// Output holds the compiler's diagnostics.
	Output   string
	ExitCode int
	TimedOut bool

	reason string
}

func (e *Error) Error() string { return e.reason }

// reject fails a build for a reason that the compiler did not print.
func reject(output, reason string) *Error {
	return &Error{Output: output + reason + "\n", ExitCode: 1, reason: reason}
}

// A Builder builds programs. It is safe for concurrent use.
type Builder struct {
	store   *cache.Store
	options Options
	// slots bounds the builds in progress, which those of callers who left would otherwise not be.
	slots chan struct{}
	jvms  jvms

	ctx    context.Context
	cancel context.CancelFunc

	mu sync.Mutex
	// open counts the sandboxes that are not yet torn down.
	open sync.WaitGroup
	// setbacks says when each shared step last failed, by its key.
	setbacks map[string]time.Time
}

// New returns a Builder that keeps its work in store.
func New(store *cache.Store, options Options) *Builder {
	if options.Timeout <= 0 {
		options.Timeout = defaultTimeout
	}
	limits := &options.Limits
	limits.Memory, limits.Disk, limits.Processes = max(limits.Memory, 2<<30), max(limits.Disk, 1<<30), max(limits.Processes, 1024)
	b := &Builder{
		store: store, options: options,
		slots:    make(chan struct{}, max(8, 2*runtime.NumCPU())),
		jvms:     jvms{idle: 10 * time.Minute, waiting: map[string]*jvm{}},
		setbacks: map[string]time.Time{},
	}
	b.ctx, b.cancel = context.WithCancel(context.Background())
	return b
}

// Close ends the builds in progress and waits until their sandboxes are gone.
func (b *Builder) Close() {
	b.mu.Lock()
	b.cancel()
	b.mu.Unlock()
	b.open.Wait()
}

// errAbandoned is a build whose caller left before it began.
var errAbandoned = errors.New("the build was abandoned")

// Build returns the job's product, from the cache if it is there. When ctx ends
// a build that has begun goes on, for whoever asks next.
func (b *Builder) Build(ctx context.Context, job Job) (*Product, error) {
	// An environment without a key holds no packages and has no folder.
	if job.Packages != nil && job.Packages.Key == "" {
		job.Packages = nil
	}
	var built atomic.Pointer[Product]
	var tried atomic.Bool
	fill := func(work context.Context, dir string) error {
		tried.Store(true)
		if built.Load() == nil {
			product, err := b.compileInTurn(ctx, work, job)
			if err != nil {
				return err
			}
			built.Store(product)
		}
		return built.Load().save(dir)
	}
	key := job.key()
	entry, _, err := b.store.Fill(ctx, cache.Builds, job.Runtime.Language.ID, key, fill)
	defer entry.Release()
	// A cache that cannot keep the product is no reason to withhold it.
	if product := built.Load(); product != nil {
		return product, nil
	}
	switch {
	case err == nil:
		if product, err := load(entry.Dir); err == nil {
			return product, nil
		}
		entry.Release()
		if gone, _ := b.store.Remove(cache.Builds, key); gone {
			return b.Build(ctx, job)
		}
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, errAbandoned):
		return b.Build(ctx, job)
	case tried.Load() || errors.As(err, new(*Error)):
		return nil, err
	}
	return b.compileInTurn(ctx, ctx, job)
}

// compileInTurn waits for a slot while the caller does, then compiles under work.
func (b *Builder) compileInTurn(caller, work context.Context, job Job) (*Product, error) {
	select {
	case b.slots <- struct{}{}:
		defer func() { <-b.slots }()
		return b.compile(work, job)
	case <-caller.Done():
		return nil, errors.Join(errAbandoned, caller.Err())
	}
}

// Warm prepares what makes the language's builds fast.
func (b *Builder) Warm(ctx context.Context, rt *language.Runtime) error {
	switch rt.Language.Builder {
	case "go":
		library, err := b.goStandard(ctx, rt, commonGoImports())
		library.release()
		return err
	case "cpp":
		header, err := b.precompiledHeader(ctx, rt)
		header.Release()
		return err
	case "java":
		b.primeJVM(ctx, rt)
	}
	return nil
}

func (b *Builder) compile(ctx context.Context, job Job) (*Product, error) {
	call.Report(ctx, "Compiling %s", job.Runtime.Language.Name)
	switch job.Runtime.Language.Builder {
	case "go":
		return b.compileGo(ctx, job)
	case "cpp":
		return b.compileCpp(ctx, job)
	case "java":
		return b.compileJava(ctx, job)
	}
	return b.compileWith(ctx, job, nil, job.commands)
}

// compileWith runs a plan in a fresh sandbox that also sees some shared entries.
func (b *Builder) compileWith(ctx context.Context, job Job, shared []string, plan func(sandbox.Dirs) []sandbox.Command) (*Product, error) {
	if job.Packages != nil {
		shared = append(shared, b.store.Path(cache.Packages, job.Packages.Key))
		// The caller's hold ends when the caller leaves.
		held, _ := b.store.Get(cache.Packages, job.Packages.Key)
		defer held.Release()
	}
	w, err := b.openWorkshop(ctx, job.Runtime, shared...)
	if err != nil {
		return nil, err
	}
	defer w.close()
	if err := w.put(job); err != nil {
		return nil, err
	}
	budget, cancel := watchdog.WithTimeout(ctx, b.options.Timeout)
	defer cancel()
	for _, command := range plan(w.Dirs) {
		if err := w.run(budget, command); err != nil {
			return nil, err
		}
	}
	return w.collect(ctx)
}

// commands are the language's own build commands, with the job's packages.
func (job Job) commands(dirs sandbox.Dirs) []sandbox.Command {
	commands := job.Runtime.BuildCommands(job.Program, dirs)
	if job.Packages != nil {
		for i := range commands {
			commands[i].Args = append(commands[i].Args, job.Packages.Args...)
			commands[i].Env = append(commands[i].Env, job.Packages.Env...)
		}
	}
	return commands
}

// key covers all that a build can see. Each list starts with its length.
func (job Job) key() string {
	parts := []string{"build", toolchainKey(job.Runtime), ""}
	files := [][]sandbox.File{job.Program.Files, nil}
	if job.Packages != nil {
		parts[2], files[1] = job.Packages.Key, job.Packages.Files
	}
	for _, list := range files {
		parts = append(parts, strconv.Itoa(len(list)))
		for _, file := range list {
			parts = append(parts, file.Path, strconv.FormatBool(file.Executable), string(file.Data))
		}
	}
	for _, command := range job.commands(sandbox.Dirs{}) {
		parts = append(append(parts, strconv.Itoa(len(command.Args))), command.Args...)
		parts = append(append(parts, strconv.Itoa(len(command.Env))), command.Env...)
	}
	return cache.Key(parts...)
}

// toolchainKey names a toolchain and its row. It holds the tier, so that
// nothing built unconfined reaches a confined program.
func toolchainKey(rt *language.Runtime) string {
	return cache.Key(append([]string{rt.Backend.Name(), rt.Fingerprint, rt.Image}, rt.Language.Flags...)...)
}
