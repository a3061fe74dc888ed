package script

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/script/analysis"
	"github.com/sandpit/sandpit/internal/watchdog"
)

const (
	timeLimit   = time.Minute
	memoryLimit = 1 << 30
	replyLimit  = 64 << 20
)

// A worker is Sandpit's own binary, running as esbuild in a sandbox that sees nothing else.
type worker struct {
	backend sandbox.Backend
	box     *sandbox.Box
	process *sandbox.Process
	crash   head
	expiry  *time.Timer
}

func startWorker(ctx context.Context, rt *language.Runtime) (*worker, error) {
	box, err := rt.Backend.Start(ctx, sandbox.Spec{
		Image: rt.Image, ShowSelf: true,
		Limits: sandbox.Limits{Memory: memoryLimit, Disk: 1 << 20, Processes: 64},
	})
	if err != nil {
		return nil, fmt.Errorf("start a sandbox for esbuild: %w", err)
	}
	w := &worker{backend: rt.Backend, box: box}
	w.process, err = box.Start(sandbox.Command{
		Args:    []string{box.Dirs.Self, analysis.Entry},
		Env:     []string{"GOMAXPROCS=1"},
		Stderr:  &w.crash,
		Channel: true,
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start esbuild: %w", err), box.Close())
	}
	return w, nil
}

func (w *worker) alive() bool {
	select {
	case <-w.process.Done():
		return false
	default:
		return true
	}
}

// analyze makes one exchange. After an error the worker is of no more use.
func (w *worker) analyze(caller context.Context, request analysis.Request) (reply analysis.Reply, err error) {
	ctx, cancel := watchdog.WithTimeout(caller, timeLimit)
	defer cancel()
	defer context.AfterFunc(ctx, func() { w.box.Close() })()

	limited := &io.LimitedReader{R: w.process.Channel, N: replyLimit}
	if err = json.NewEncoder(w.process.Channel).Encode(request); err == nil {
		err = json.NewDecoder(limited).Decode(&reply)
	}
	if err == nil {
		return reply, ctx.Err()
	}
	refuse := func(cause string) error {
		return &SyntaxError{request.Sources[0].Path + ": the source cannot be compiled: " + cause + "\n"}
	}
	const advice = "; pass data as a .json file or on stdin"
	if limited.N == 0 {
		return reply, refuse(fmt.Sprintf("it comes to more than %d MiB", replyLimit>>20) + advice)
	}
	exit, waitErr := w.process.Wait(ctx)
	switch {
	case caller.Err() != nil:
		return reply, caller.Err()
	case ctx.Err() != nil:
		return reply, refuse(fmt.Sprintf("it takes more than %v", timeLimit) + advice)
	case strings.Contains(w.crash.String(), "stack exceeds"):
		return reply, refuse("it is nested too deeply")
	case exit.OutOfMemory:
		return reply, refuse(fmt.Sprintf("it takes more than %d MiB of memory", memoryLimit>>20) + advice)
	}
	return reply, fmt.Errorf("esbuild ended with code %d: %s: %w", exit.Code, w.crash.String(), errors.Join(err, waitErr))
}

// head keeps the start of what is written to it.
type head struct {
	mu   sync.Mutex
	data []byte
}

func (h *head) Write(p []byte) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.data = append(h.data, p[:min(len(p), 500-len(h.data))]...)
	return len(p), nil
}

func (h *head) String() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return string(h.data)
}
