package dify

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/api"
)

// standardPackages are those that dify-sandbox has from the start. Any other is installed when a program imports it.
var standardPackages = []string{"httpx", "jinja2", "requests"}

type dependency struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

func listDependencies(w http.ResponseWriter, r *http.Request, call api.Call) {
	if installed, ok := install(w, r, call); ok {
		succeed(w, map[string]any{"dependencies": installed})
	}
}

func updateDependencies(w http.ResponseWriter, r *http.Request, call api.Call) {
	if _, ok := install(w, r, call); ok {
		succeed(w, struct{}{})
	}
}

// install returns the standard packages that the caller's programs can import, or else answers the request.
func install(w http.ResponseWriter, r *http.Request, call api.Call) (installed []dependency, ok bool) {
	if _, ok := decode(w, r, call, python); !ok {
		return nil, false
	}
	installed = []dependency{}
	for _, name := range standardPackages {
		version, err := versionOf(r.Context(), call.Runner, name)
		if err != nil {
			call.Fail(err)
			return nil, false
		}
		if version != "" {
			installed = append(installed, dependency{name, version})
		}
	}
	return installed, true
}

// versionOf imports a package as a node's code would. It is empty where the policy or the index withholds the package.
func versionOf(ctx context.Context, runner *sandpit.Runner, name string) (string, error) {
	code := fmt.Sprintf("import %s\nfrom importlib.metadata import version\nprint(version(%q))", name, name)
	result, err := plain(runner, request{Code: code, EnableNetwork: true}).Run(ctx, sandpit.Request{Language: python, Code: code})
	switch {
	case err != nil && !errors.Is(err, sandpit.ErrInvalid):
		return "", err
	case result.Retry:
		return "", errors.New(api.HostFault(result))
	}
	return strings.TrimSpace(result.Stdout), nil
}
