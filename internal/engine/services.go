package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/engine/service"
)

// readyServices fills in p.services, and sees that the operator's variables leave programs a way to them.
func (p *Policy) readyServices() (err error) {
	if p.services, err = service.NewSet(p.Services); err != nil || len(p.services) == 0 {
		return err
	}
	proxied, direct := false, ""
	for _, entry := range p.Env {
		name, value, _ := strings.Cut(entry, "=")
		if p.services[name] != nil {
			return fmt.Errorf("both --env and a service set %s; remove one", name)
		}
		if strings.EqualFold(name, "NO_PROXY") {
			proxied, direct = true, direct+value+","
		}
		proxied = proxied || namesProxy(entry)
	}
	if proxied {
		// The operator's proxy would get the requests for a service, and cannot reach the sandbox's loopback.
		p.Env = append(slices.Clip(p.Env), "NO_PROXY="+direct+"127.0.0.1", "no_proxy="+direct+"127.0.0.1")
	}
	return nil
}
