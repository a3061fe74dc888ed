// Package step makes the helper sandboxes that work for a call before its program
// runs: those of installers, compilers, esbuild and a question to an interpreter.
//
// A step sees a toolchain and folders of the cache. It has none of the operator's
// mounts or variables, and no network but the package gateway.
package step

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/sandpit/sandpit/internal/sandbox"
)

// A Spec is all that one step may see and use.
type Spec struct {
	// Backend, Image and Toolchain say where it runs. A toolchain.Runtime's Step fills them in.
	Backend   sandbox.Backend
	Image     string
	Toolchain []sandbox.Mount

	Limits sandbox.Limits
	// Hidden are host paths that no toolchain's folder may reveal.
	Hidden []string
	// Shown are folders of the cache that it can read.
	Shown []string
	// Target is the one folder of the host that it can write. It may be empty.
	Target string
	// Gateway, when set, is its proxy for every address. Such a step must run no package's code.
	Gateway Gateway
	// ShowSelf lets it start Sandpit's own binary, as Dirs.Self.
	ShowSelf bool
}

// A Gateway is an HTTP proxy.
type Gateway interface {
	// ServeConn serves one connection and closes it.
	ServeConn(conn io.ReadWriteCloser)
	// Listen serves on the host's loopback, and returns the proxy's URL.
	Listen() (url string, err error)
}

// A Step is a started helper sandbox, which must be closed.
type Step struct {
	*sandbox.Box
	// ProxyEnv are the variables that send a command's requests to the Gateway.
	ProxyEnv []string
}

// Start makes the sandbox of a step.
func Start(ctx context.Context, spec Spec) (*Step, error) {
	s, confined := &Step{}, spec.sandbox()
	if spec.Gateway != nil {
		s.ProxyEnv = []string{"NO_PROXY=", "no_proxy="}
		if spec.Backend.Traits().OwnNetwork {
			confined.Proxy = spec.Gateway.ServeConn
		} else if url, err := spec.Gateway.Listen(); err != nil {
			return nil, err
		} else {
			confined.HostNetwork = true
			s.ProxyEnv = append(s.ProxyEnv, "HTTP_PROXY="+url, "HTTPS_PROXY="+url, "http_proxy="+url, "https_proxy="+url)
		}
	}
	var err error
	if s.Box, err = spec.Backend.Start(ctx, confined); err != nil {
		return nil, err
	}
	return s, nil
}

// Key is the same for specs whose sandboxes are interchangeable. One with a Gateway is never kept warm.
func (spec Spec) Key() string { return fmt.Sprint(spec.Backend.Name(), " ", spec.sandbox().Key()) }

func (spec Spec) sandbox() sandbox.Spec {
	var own []sandbox.Mount
	for _, dir := range spec.Shown {
		own = append(own, sandbox.Mount{Source: dir, Kind: sandbox.Own})
	}
	if spec.Target != "" {
		own = append(own, sandbox.Mount{Source: spec.Target, Kind: sandbox.Own, Writable: true})
	}
	confined := sandbox.Spec{
		Mounts: slices.Clip(own), Hidden: spec.Hidden, Limits: spec.Limits, Image: spec.Image, ShowSelf: spec.ShowSelf,
	}
	return confined.WithMounts(spec.Toolchain)
}
