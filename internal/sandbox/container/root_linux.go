package container

import (
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/native"
)

func spareID() (int, error) { return native.SpareID() }

func handOver(view sandbox.View, h host) error {
	if !h.root {
		return nil
	}
	return native.HandOver(view, h.owner.uid)
}
