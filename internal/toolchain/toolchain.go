package toolchain

import (
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/blake3"

	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/step"
)

// Toolchain is a language's tools, on this host or in an image. It is shared: do not change it.
type Toolchain struct {
	Language *Language
	// Tools maps each of a tool's names to its absolute path, or in an image to
	// its name on the image's PATH. An optional tool that is missing has no entry.
	Tools map[string]string
	// Root is the folder above the main tool's bin folder. It is empty in an image.
	Root string
	// Dirs are the host's folders and files that a sandbox must show, besides the system's.
	Dirs []string
	// Env holds PATH (unless the image's applies) and the toolchain's settings.
	Env     []string
	Version string
	// Fingerprint changes with the tools, the image and the language's row.
	Fingerprint string
	Image       string
	Interpreters

	// digest is the image's.
	digest string
	// bin is the folder of the file that the main tool leads to.
	bin string
	// own are the folders of Sandpit's that may hold some of Dirs.
	own []string
}

// InImage returns the toolchain that a container image holds.
func InImage(l *Language, image, digest string) *Toolchain {
	tc := &Toolchain{
		Language: l, Tools: map[string]string{}, Image: image, digest: digest,
		Fingerprint: hash(l.ID, l.definition, image, digest),
	}
	for _, tool := range slices.Concat(l.Tools, l.Optional) {
		for _, name := range toolKeys(tool) {
			tc.Tools[name] = nameInImage(tool)
		}
	}
	tc.Env = tc.settings()
	switch {
	case l.isPython():
		tc.Python = tc.Tool()
	case l.InstallsPython():
		tc.Python = "python3"
	default:
		return tc
	}
	tc.PythonID = hash(tc.Python, image, digest)
	return tc
}

// nameInImage returns the first of a tool's names that does not depend on a folder of the host's.
func nameInImage(tool string) string {
	for name := range strings.SplitSeq(tool, "|") {
		if !strings.HasPrefix(name, "../") {
			return name
		}
	}
	return toolKeys(tool)[0]
}

// Tool returns the main tool, such as the interpreter.
func (tc *Toolchain) Tool() string { return tc.Tools[toolKeys(tc.Language.Tools[0])[0]] }

// Mounts returns Dirs as read-only mounts.
func (tc *Toolchain) Mounts() []sandbox.Mount {
	mounts := make([]sandbox.Mount, len(tc.Dirs))
	for i, dir := range tc.Dirs {
		mounts[i] = sandbox.Mount{Source: dir, Kind: sandbox.Toolchain}
		if withinAny(dir, tc.own) {
			mounts[i].Kind = sandbox.Own
		}
	}
	return mounts
}

// Runtime is a toolchain and the tier that it runs in.
type Runtime struct {
	*Toolchain
	Backend sandbox.Backend
}

// Start makes a sandbox that has the toolchain besides what spec names.
func (rt *Runtime) Start(ctx context.Context, spec sandbox.Spec) (*sandbox.Box, error) {
	spec.Image = rt.Image
	return rt.Backend.Start(ctx, spec.WithMounts(rt.Mounts()))
}

// Step returns spec with the tier, the image and the toolchain filled in.
func (rt *Runtime) Step(spec step.Spec) step.Spec {
	spec.Backend, spec.Image, spec.Toolchain = rt.Backend, rt.Image, rt.Mounts()
	return spec
}

func hash(parts ...string) string {
	var all []byte
	for _, part := range parts {
		all = fmt.Appendf(all, "%d:%s", len(part), part)
	}
	sum := blake3.Sum256(all)
	return hex.EncodeToString(sum[:16])
}
