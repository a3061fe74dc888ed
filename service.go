package sandpit

import (
	"maps"

	"github.com/sandpit/sandpit/internal/engine/service"
)

// A Service is an HTTP API that programs may call, whatever their network, with secrets that they never see.
// They get an address in NAME_URL, where NAME is the service's in upper case with _ for -. What they ask
// beneath it goes on to URL, with Headers added. ${VAR} in either is this process's variable, and $${ is ${.
type Service struct {
	// URL may have a query, which is kept as secret as the headers are.
	URL     string
	Headers map[string]string
}

func cloneServices(services map[string]Service) map[string]Service {
	services = maps.Clone(services)
	for name, s := range services {
		services[name] = Service{URL: s.URL, Headers: maps.Clone(s.Headers)}
	}
	return services
}

func (p *Policy) serviceConfigs() map[string]service.Config {
	configs := map[string]service.Config{}
	for name, s := range p.Services {
		configs[name] = service.Config(s)
	}
	return configs
}
