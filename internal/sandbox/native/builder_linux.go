package native

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// A Builder collects what a sandbox needs while it is being set up. Launch or Discard ends it.
type Builder struct {
	sandbox.Guest
	// Files are what the guest inherits.
	Files    []*os.File
	releases []func() error
}

// Inherit passes a file to the guest, and returns its descriptor there.
func (b *Builder) Inherit(file *os.File) int {
	b.Files = append(b.Files, file)
	return confine.FirstInherited + len(b.Files) - 1
}

// OnRelease adds something to undo once the guest has ended.
func (b *Builder) OnRelease(release func() error) { b.releases = append(b.releases, release) }

// Launch starts the guest, in new namespaces unless those are nil, and returns its sandbox.
func (b *Builder) Launch(
	ctx context.Context, options sandbox.Options, namespaces *confine.Namespaces, spec sandbox.Spec,
) (*sandbox.Box, error) {
	var attr syscall.SysProcAttr
	if namespaces != nil {
		attr = namespaces.Attributes()
	}
	var launched *sandbox.Launched
	err := confine.WithGuestTimerSlack(func() (err error) {
		launched, err = options.Launch(attr, b.Files)
		return err
	})
	if err == nil && namespaces != nil {
		if err = namespaces.MapIDs(launched.Cmd.Process.Pid); err != nil {
			err = errors.Join(err, launched.Stream.Close(), launched.Wait())
		}
	}
	if err != nil {
		return nil, b.Discard(fmt.Errorf("starting the guest: %w", err))
	}
	b.Stream = launched.Stream
	return b.Attach(ctx, launched.Wait, spec)
}

// Attach is Launch for a guest that has been started on d.Stream and that wait waits for.
func (b *Builder) Attach(ctx context.Context, wait func() error, spec sandbox.Spec) (*sandbox.Box, error) {
	b.closeFiles()
	b.Release = sandbox.ReleaseInOrder(append([]func() error{wait}, b.releases...)...)
	if spec.ShowSelf {
		b.Dirs.Self = sandbox.Self
	}
	return sandbox.Attach(ctx, b.Guest, spec)
}

// Discard undoes the set-up and returns cause.
func (b *Builder) Discard(cause error) error {
	b.closeFiles()
	return errors.Join(cause, sandbox.ReleaseInOrder(b.releases...)())
}

func (b *Builder) closeFiles() {
	for _, file := range b.Files {
		file.Close()
	}
}
