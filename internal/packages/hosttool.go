package packages

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// HostTool holds a folder with a copy of an installer of the user's, whose own folder may hold anything.
// It gives nil where the host has none that the install's sandboxes can use.
func (in *Install) HostTool(name string) (*cache.Entry, error) {
	own, info := findHostTool(name, in.m.options.Writable())
	if own == "" || in.Image != "" {
		return nil, nil
	}
	key := name + "-" + cache.Key(own, fmt.Sprint(info.Size(), info.ModTime()))[:16]
	return in.Share(cache.Tools, "", key, func(_ context.Context, dir string) error {
		file, err := os.Open(own)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = safefs.Save(dir, Executable(name, in.Backend), file, MaxToolSize, true)
		return err
	})
}

// findHostTool finds a tool that is the program itself. Version managers' shims are small.
// One that a program could have planted would fill the cache that every run reads.
func findHostTool(name string, writable []string) (string, os.FileInfo) {
	file, err := exec.LookPath(name)
	if err != nil {
		return "", nil
	}
	var mounts []sandbox.Mount
	for _, dir := range writable {
		if _, err := os.Stat(dir); err == nil {
			mounts = append(mounts, sandbox.Mount{Source: dir, Writable: true, Kind: sandbox.Operator})
		}
	}
	view, err := sandbox.Resolve(sandbox.Spec{Mounts: append(mounts, sandbox.Mount{Source: file, Kind: sandbox.Own})})
	if err != nil {
		return "", nil
	}
	file = view.Mounts[len(mounts)].Real
	canChange := func(m sandbox.ResolvedMount) bool { return m.Writable && sandbox.Within(file, m.Real) }
	if slices.ContainsFunc(view.Mounts, canChange) {
		return "", nil
	}
	info, err := os.Stat(file)
	if err != nil || info.Size() < 10<<20 || strings.TrimSuffix(info.Name(), ".exe") != name {
		return "", nil
	}
	return file, info
}
