package engine

import (
	"bytes"
	"context"
	"io"
	"slices"
	"syscall"
	"time"

	"github.com/sandpit/sandpit/internal/lang/unflushed"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// unflushedTimeout keeps a sandbox that hangs from holding up the reply.
const unflushedTimeout = 5 * time.Second

// addUnflushed adds to stdout what a program that failed had printed and not flushed, where its build provides for that.
func (r *Run) addUnflushed(ctx context.Context) {
	product, box := r.prepared.product, r.lease.box
	// An interactor must hear only what it would hear on a judge.
	interactive := r.testing && r.trial.Input != nil
	if r.ending.exit.Code == 0 || interactive || product == nil ||
		!slices.ContainsFunc(product.Files, func(file sandbox.File) bool { return file.Path == unflushed.Name }) {
		return
	}
	// A run that its caller stopped still has its output.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), unflushedTimeout)
	defer cancel()
	var file bytes.Buffer
	if box.Fetch(ctx, toolchain.OutDir(box.Dirs), unflushed.Name, unflushed.Size, &file) != nil {
		return
	}
	var killedAfter []byte
	if kept := r.output.Stdout.Reader(); r.ending.exit.Signal == int(syscall.SIGKILL) {
		// Without it, the worst is that some output comes twice.
		killedAfter, _ = io.ReadAll(io.NewSectionReader(kept, max(0, kept.Size()-unflushed.Size), unflushed.Size))
	}
	_, _ = io.WriteString(r.stdout, unflushed.Read(file.Bytes(), string(killedAfter))) // a stream never fails
}
