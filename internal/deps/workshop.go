package deps

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
)

const (
	maxSandboxes = 8
	maxPrinted   = 16 << 20
	// maxReported is the end of an installer's output that an Error keeps.
	maxReported = 16 << 10
)

// A bench says what one step of an install may touch.
type bench struct {
	// target is the one folder of the host that it can write.
	target string
	// shown are folders of the cache that it can read.
	shown []string
	// files are put in its working folder.
	files []sandbox.File
	env   []string
	// online lets it reach the gateway. Such a step must run no package's code.
	online bool
}

// A workshop is the sandbox of one step.
type workshop struct {
	*job
	*sandbox.Box
	ctx context.Context
	env []string
}

// step runs do with a sandbox that has the toolchain, and ends the sandbox.
func (j *job) step(b bench, do func(w *workshop) error) error {
	select {
	case j.slots <- struct{}{}:
		defer func() { <-j.slots }()
	case <-j.ctx.Done():
		return j.ctx.Err()
	}
	ctx, cancel := context.WithCancelCause(j.ctx)
	defer cancel(nil)
	spec := sandbox.Spec{Hidden: j.options.Hidden, Limits: sandbox.Limits{Memory: 4 << 30, Disk: 2 << 30, Processes: 1024}}
	for _, dir := range b.shown {
		spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: dir, Kind: sandbox.Own})
	}
	if b.target != "" {
		spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: b.target, Kind: sandbox.Own, Writable: true})
		go watchSize(ctx, cancel, b.target, j.store.Size())
	}
	env := slices.Concat(j.Env, []string{"NO_COLOR=1"}, b.env)
	if b.online {
		proxy, err := j.connect(&spec)
		if err != nil {
			return err
		}
		env = append(env, proxy...)
	}
	box, err := j.Start(ctx, spec)
	if err != nil {
		return fmt.Errorf("starting the installer's sandbox: %w", err)
	}
	defer box.Close()
	if err := box.Put(box.Dirs.Workspace, b.files); err != nil {
		return err
	}
	return do(&workshop{j, box, ctx, env})
}

// connect gives a sandbox the gateway as its proxy for every address.
func (j *job) connect(spec *sandbox.Spec) (env []string, err error) {
	env = []string{"NO_PROXY=", "no_proxy="}
	if tier := j.Backend.Name(); tier == "namespaces" || tier == "container" {
		spec.Proxy = j.gateway.ServeConn
		return env, nil
	}
	spec.HostNetwork = true
	proxy, err := j.gateway.Listen()
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		env = append(env, name+"="+proxy)
	}
	return env, err
}

// watchSize stands in for the sandbox's disk limit, which does not cover a host's folder.
func watchSize(ctx context.Context, stop context.CancelCauseFunc, dir string, limit int64) {
	// An installer holds a package twice while it unpacks it.
	limit = max(2*limit, 2<<30)
	for tick := time.Tick(3 * time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		if safefs.Measure(dir, limit, fs.FileInfo.Size) > limit {
			stop(hostFailure("the packages are larger than the cache; raise --cache-size"))
		}
	}
}

// run runs a command in dir, by default the working folder, and gives its standard output.
func (w *workshop) run(dir string, args ...string) (string, error) {
	var stdout, stderr tail
	exit, err := w.Run(w.ctx, sandbox.Command{Args: args, Env: w.env, Dir: dir, Stdout: &stdout, Stderr: &stderr})
	switch {
	case w.ctx.Err() != nil:
		return "", context.Cause(w.ctx)
	case errors.As(err, new(*sandbox.StartError)):
		return "", w.failed(err)
	case err != nil:
		return "", err
	case exit.OutOfMemory:
		return "", w.failed(errors.New("the installer ran out of memory"))
	case exit.Signal != 0:
		return "", w.failed(fmt.Errorf("the installer was ended by signal %d", exit.Signal))
	case exit.Code != 0:
		output := strings.TrimSpace(string(stderr[max(0, len(stderr)-maxReported):]))
		return string(stdout), w.diagnose(strings.ToValidUTF8(output, ""), exit.Code)
	}
	return string(stdout), nil
}

// tail keeps the end of a stream.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	if *t = append(*t, p...); len(*t) > 2*maxPrinted {
		*t = slices.Clone((*t)[len(*t)-maxPrinted:])
	}
	return len(p), nil
}
