package sandbox

import (
	"errors"
	"io"

	"github.com/sandpit/sandpit/internal/confine"
)

// Guest is a started guest, as a Backend hands it over.
type Guest struct {
	// Stream carries the protocol. A guest ends its processes and itself when this is closed.
	Stream io.ReadWriteCloser
	// Plan is sent first. Attach fills in its Folders and Proxy.
	Plan confine.Plan
	Dirs Dirs
	// Copies have their Dir. Attach fills those that are no Overlay.
	Copies Copies
	// Env adds to the base environment of every process.
	Env []string
	// Meter is nil where the plan has a Watch instead.
	Meter Meter
	// ForkServerHandle is what the backend needs to start sandboxes within this one.
	ForkServerHandle any
	// Release is called once, after Stream is closed. It waits until the sandbox is gone.
	Release func() error
}

// ReleaseInOrder returns a Release that calls each in turn.
func ReleaseInOrder(releases ...func() error) func() error {
	return func() (err error) {
		for _, release := range releases {
			err = errors.Join(err, release())
		}
		return err
	}
}
