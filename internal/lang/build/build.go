// Package build compiles programs in sandboxes and caches the products. A language
// is built by its row's commands, unless the row names a Compiler that knows a faster way.
//
// A build sees its source, the request's files, its packages and the toolchain,
// and its key covers all four. What builds share (Go's compiled packages, C++'s
// precompiled header) is made in sandboxes that see no caller's code or flags, and is
// read-only to those that do. Flags such as -toolexec make a build run any code at all.
package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/progress"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/text"
	"github.com/sandpit/sandpit/internal/toolchain"
)

const defaultTimeout = 2 * time.Minute

// Options configure a Builder. The zero value works.
type Options struct {
	// Timeout is one build's limit. It defaults to two minutes.
	Timeout time.Duration
	// Limits are those of a run. A build gets them, raised to what compilers need.
	Limits sandbox.Limits
	// Hidden are host paths that no toolchain's folder may reveal.
	Hidden []string
	// Packages is the area of the programs' packages. The default is cache.Packages.
	Packages cache.Area
	// Compilers are found by a row's "builder". The Builder closes each io.Closer among them.
	Compilers map[string]Compiler
}

// A Compiler gives the same product as a row's build commands, sooner.
type Compiler interface {
	Compile(ctx context.Context, b *Builder, in Input) (*Product, error)
	// Warm prepares what makes its builds fast. in has no program.
	Warm(ctx context.Context, b *Builder, in Input) error
}

// An Input is a program to build.
type Input struct {
	Runtime *toolchain.Runtime
	Program *toolchain.Program
	// Packages may be nil.
	Packages *packages.Environment
	// OneShot says that no build follows, so nothing is warmed for one.
	OneShot bool
	// Timeout, if positive, lowers the Builder's. Work that builds share does not count towards it.
	Timeout time.Duration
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

// Reject fails a build for a reason that the compiler did not print.
func Reject(output, reason string) *Error {
	return &Error{Output: output + reason + "\n", ExitCode: 1, reason: reason}
}

// A Builder builds programs. It is safe for concurrent use.
type Builder struct {
	*common
	options Options
	// scope keeps apart the builds of Builders whose sandboxes differ. It is empty for those like the first.
	scope string
}

// common is what Builders with different options share.
type common struct {
	Store *cache.Store
	// first is the sandboxKey of the Builder that New returned.
	first string
	// slots bounds the builds in progress, which those of callers who left would otherwise not be.
	slots chan struct{}

	ctx    context.Context
	cancel context.CancelFunc

	mu sync.Mutex
	// open counts the sandboxes that are not yet torn down.
	open sync.WaitGroup
	// failed says when each shared step last failed, by its key.
	failed map[string]time.Time
}

func (options Options) withDefaults() Options {
	options.Packages = cmp.Or(options.Packages, cache.Packages)
	if options.Timeout <= 0 {
		options.Timeout = defaultTimeout
	}
	limits := &options.Limits
	limits.Memory = max(limits.Memory, 2<<30)
	limits.Disk = max(limits.Disk, 1<<30)
	limits.Processes = max(limits.Processes, 1024)
	return options
}

// sandboxKey covers the options that can change how a build ends.
func (options Options) sandboxKey() string {
	return cache.Key(append([]string{fmt.Sprint(options.Timeout, options.Limits)}, options.Hidden...)...)
}

// New returns a Builder that keeps its work in store.
func New(store *cache.Store, options Options) *Builder {
	options = options.withDefaults()
	b := &Builder{options: options, common: &common{
		Store: store, first: options.sandboxKey(),
		slots:  make(chan struct{}, max(8, 2*runtime.NumCPU())),
		failed: map[string]time.Time{},
	}}
	b.ctx, b.cancel = context.WithCancel(context.Background())
	return b
}

// With returns a Builder with other options. It shares b's compilers and bounds on work, and closes with b.
func (b *Builder) With(options Options) *Builder {
	other := &Builder{common: b.common, options: options.withDefaults()}
	other.options.Compilers = b.options.Compilers
	if key := other.options.sandboxKey(); key != b.first {
		other.scope = key
	}
	return other
}

// PackagesDir is the folder of in's packages.
func (b *Builder) PackagesDir(in Input) string {
	return b.Store.Path(b.options.Packages, in.Packages.Key)
}

// Close ends the builds in progress and waits until their sandboxes are gone.
func (b *Builder) Close() {
	b.mu.Lock()
	b.cancel()
	b.mu.Unlock()
	for _, compiler := range b.options.Compilers {
		if closer, ok := compiler.(io.Closer); ok {
			closer.Close()
		}
	}
	b.open.Wait()
}

// errAbandoned is a build whose caller left before it began.
var errAbandoned = errors.New("the build was abandoned")

// Build returns the program's product, from the cache if it is there. When ctx ends
// a build that has begun goes on, for whoever asks next.
func (b *Builder) Build(ctx context.Context, in Input) (*Product, error) {
	// An environment without a key holds no packages and has no folder.
	if in.Packages != nil && in.Packages.Key == "" {
		in.Packages = nil
	}
	var built atomic.Pointer[Product]
	var tried atomic.Bool
	fill := func(work context.Context, dir string) error {
		tried.Store(true)
		if built.Load() == nil {
			product, err := b.compileInTurn(ctx, work, in)
			if err != nil {
				return err
			}
			built.Store(product)
		}
		return built.Load().save(dir)
	}
	key := in.Key()
	if b.scope != "" {
		key = cache.Key(key, b.scope)
	}
	if in.Timeout > 0 {
		// Calls with one key share a build, and so its limit.
		key = cache.Key(key, in.Timeout.String())
	}
	entry, _, err := b.Store.Fill(ctx, cache.Builds, in.Runtime.Language.ID, key, fill)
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
		if gone, _ := b.Store.Remove(cache.Builds, key); gone {
			return b.Build(ctx, in)
		}
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, errAbandoned):
		return b.Build(ctx, in)
	case tried.Load() || errors.As(err, new(*Error)):
		return nil, err
	}
	return b.compileInTurn(ctx, ctx, in)
}

// compileInTurn waits for a slot while the caller does, then compiles under work.
func (b *Builder) compileInTurn(caller, work context.Context, in Input) (*Product, error) {
	select {
	case b.slots <- struct{}{}:
		defer func() { <-b.slots }()
		return b.compile(work, in)
	case <-caller.Done():
		return nil, errors.Join(errAbandoned, caller.Err())
	}
}

// Warm prepares what makes the builds of in's runtime fast.
func (b *Builder) Warm(ctx context.Context, in Input) error {
	if compiler := b.options.Compilers[in.Runtime.Language.Builder]; compiler != nil {
		return compiler.Warm(ctx, b, in)
	}
	return nil
}

func (b *Builder) compile(ctx context.Context, in Input) (product *Product, err error) {
	progress.Report(ctx, "Compiling %s", in.Runtime.Language.Name)
	if compiler := b.options.Compilers[in.Runtime.Language.Builder]; compiler != nil {
		product, err = compiler.Compile(ctx, b, in)
	} else {
		product, err = b.CompileWith(ctx, in, nil, in.Commands)
	}
	// A compiler succeeds without one when it is told to stop early, as by -c or --version.
	if err == nil && len(in.Program.Flags) > 0 && !product.canRun(in.Runtime.Language) {
		return nil, Reject(product.Warnings, "error: with these flags the compiler made no program to run")
	}
	return product, err
}

// A Plan gives the commands of a build.
type Plan func(sandbox.Dirs) []sandbox.Command

// CompileWith runs a plan in a fresh sandbox that also sees some shared entries.
func (b *Builder) CompileWith(ctx context.Context, in Input, shared []string, plan Plan) (*Product, error) {
	if in.Packages != nil {
		shared = append(shared, b.PackagesDir(in))
		// The caller's hold ends when the caller leaves.
		held, _ := b.Store.Get(b.options.Packages, in.Packages.Key)
		defer held.Release()
	}
	s, err := b.StartStep(ctx, in.Runtime, shared...)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	if err := s.PutInput(in); err != nil {
		return nil, err
	}
	limited, cancel := s.WithTimeout(ctx, in)
	defer cancel()
	for _, command := range plan(s.Dirs) {
		if err := s.Run(limited, command); err != nil {
			return nil, err
		}
	}
	return s.Collect(ctx)
}

// Commands are the language's own build commands, with the program's packages.
func (in Input) Commands(dirs sandbox.Dirs) []sandbox.Command {
	commands := in.Runtime.BuildCommands(in.Packages.Link(in.Runtime, in.Program), dirs)
	if in.Packages != nil {
		for i := range commands {
			commands[i].Args = append(commands[i].Args, in.Packages.Args...)
			commands[i].Env = append(commands[i].Env, in.Packages.Env...)
		}
	}
	return commands
}

// Key covers all that a build can see. Each list starts with its length.
func (in Input) Key() string {
	parts := []string{"build", ToolchainKey(in.Runtime), ""}
	files := [][]sandbox.File{in.Program.Files, nil}
	if in.Packages != nil {
		parts[2], files[1] = in.Packages.Key, in.Packages.Files
	}
	for _, list := range files {
		parts = append(parts, strconv.Itoa(len(list)))
		for _, file := range list {
			parts = append(parts, file.Path, strconv.FormatBool(file.Executable), text.ViewString(file.Data))
		}
	}
	for _, command := range in.Commands(sandbox.Dirs{}) {
		parts = append(append(parts, strconv.Itoa(len(command.Args))), command.Args...)
		parts = append(append(parts, strconv.Itoa(len(command.Env))), command.Env...)
	}
	return cache.Key(parts...)
}

// ToolchainKey names a toolchain and its row. It holds the tier, so that
// nothing built unconfined reaches a confined program.
func ToolchainKey(rt *toolchain.Runtime) string {
	return cache.Key(append([]string{rt.Backend.Name(), rt.Fingerprint, rt.Image}, rt.Language.Flags...)...)
}
