package packages

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// MaxToolSize bounds a program or a library that is saved in the cache.
const MaxToolSize = 1 << 30

// System is the operating system inside a tier's sandboxes.
func System(b sandbox.Backend) string {
	if b.Traits().Images {
		return "linux"
	}
	return runtime.GOOS
}

// Executable gives a program's file name inside a tier's sandboxes.
func Executable(name string, b sandbox.Backend) string {
	if System(b) == "windows" {
		return name + ".exe"
	}
	return name
}

// A Toolchain says how to get a language's main tool from a package index.
type Toolchain struct {
	// Name is the tool's in messages.
	Name string
	// Key names its entry in the cache, and Path is the program inside that.
	Key, Path string
	// From is the ecosystem that has it, as the package Spec.
	From Ecosystem
	Spec Spec
	// Fetch fills the entry. It can use the gateway, but has no toolchain to start a step with.
	Fetch func(in *Install, dir string) error
}

// Fetches says whether FetchToolchain can get l's toolchain when the host lacks it.
func (m *Manager) Fetches(l *toolchain.Language) bool {
	_, ok := m.sourceOf(l).own.(ToolchainFetcher)
	// A row that has lost its driver to a run command of the operator's names the operator's own tool.
	return ok && l.Driver != ""
}

// FetchToolchain gets the main tool of a language that Fetches, and returns its path on the host.
// It is not evicted before Close.
func (m *Manager) FetchToolchain(ctx context.Context, backend sandbox.Backend, l *toolchain.Language) (string, error) {
	fetcher, ok := m.sourceOf(l).own.(ToolchainFetcher)
	if !ok {
		return "", fmt.Errorf("no package index has the toolchain of %s", l.Name)
	}
	tool := fetcher.Toolchain(backend)
	entry, _, err := m.fillShared(ctx, cache.Tools, "", tool.Key, func(ctx context.Context, dir string) error {
		if m.options.NoInstall {
			return Failure("%s is not installed and --no-install forbids fetching it; run: sandpit warm %s",
				tool.Name, l.Packages)
		}
		settings, _, err := m.toolSettings.Read(tool.From, "")
		if err != nil {
			return HostFailure("%s cannot be fetched while this host's package settings are in error: %v", tool.Name, err)
		}
		q := Query{Specs: []Spec{tool.Spec}, Settings: settings, OperatorSettings: settings, ecosystem: tool.From}
		return m.withGateway(ctx, q, func(in *Install) error { return in.Failed(tool.Fetch(in, dir)) })
	})
	if err != nil {
		return "", err
	}
	m.holdTool(entry)
	return filepath.Join(entry.Dir, tool.Path), nil
}

// holdTool holds a tool's entry until Close, in place of an earlier hold on it.
func (m *Manager) holdTool(entry *cache.Entry) {
	if earlier, ok := m.tools.Swap(entry.Dir, entry); ok {
		earlier.(*cache.Entry).Release()
	}
}
