package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/front/api"
	"github.com/sandpit/sandpit/internal/front/api/dify"
	"github.com/sandpit/sandpit/internal/front/api/judge0"
	"github.com/sandpit/sandpit/internal/front/api/librechat"
	"github.com/sandpit/sandpit/internal/front/api/sandboxfusion"
)

// adapters are the values of serve's --api.
var adapters = map[string]func() *api.API{
	"dify":          dify.New,
	"judge0":        judge0.New,
	"librechat":     librechat.New,
	"sandboxfusion": sandboxfusion.New,
}

func apiNames() string { return strings.Join(slices.Sorted(maps.Keys(adapters)), ", ") }

func newAPIs(names []string) (apis []*api.API, _ error) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		newAPI := adapters[name]
		if newAPI == nil {
			return nil, fmt.Errorf("--api %q is not one of %s", name, apiNames())
		}
		apis = append(apis, newAPI())
	}
	return apis, nil
}
