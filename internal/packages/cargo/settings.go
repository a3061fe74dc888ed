package cargo

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
)

// settings are what Cargo has been told. The one source is the registry that stands for crates.io.
type settings struct {
	gateway.Settings
	// config is the operator's, which a request's is merged with.
	config cargoConfig
	lock   requestLock
}

var public = gateway.PublicHosts{"index.crates.io"}

func (Ecosystem) ReadSettings(h *gateway.Host) (packages.Settings, error) {
	s, err := readSettings(h)
	return &s, err
}

func (Ecosystem) ReadsVariable(name string) bool {
	return gateway.MatchesVariable(
		"CARGO_HOME CARGO_REGISTRIES_* CARGO_REGISTRY_DEFAULT CARGO_HTTP_PROXY CARGO_HTTP_CAINFO CARGO_NET_OFFLINE", name)
}

func (s *settings) Key() string {
	if s.lock.text == "" {
		return s.Digest(gateway.KeyParts{})
	}
	return s.Digest(gateway.KeyParts{Rules: []string{cache.Key(s.lock.root, s.lock.text)}})
}

func readSettings(h *gateway.Host) (settings, error) {
	const from = "Cargo's config"
	config := cargoConfig{}
	s := settings{config: config}
	home, _ := filepath.Abs(cmp.Or(os.Getenv("CARGO_HOME"), gateway.InHome(".cargo"), "/"))
	for _, name := range []string{"config", "credentials"} {
		// Where both exist, Cargo reads only the one with no extension.
		file := gateway.Under(home, name)
		if found, _ := h.Exists(file); !found {
			file += ".toml"
		}
		if err := config.read(h, file, true, 0); err != nil {
			return s, err
		}
	}
	for _, name := range append(config.names(), "crates-io") {
		// One that cannot be used is an error only once it is chosen.
		if address, isSparse := strings.CutPrefix(config.address(name), "sparse+"); isSparse {
			if source, err := s.Locate("", address); err == nil && name != "crates-io" {
				// Cargo finds a source's token by its address.
				first := &s.Known[slices.IndexFunc(s.Known, source.Same)]
				first.Token = cmp.Or(first.Token, config.registry(name, "token"))
			}
		}
	}
	if os.Getenv("CARGO_NET_OFFLINE") != "" {
		config["net.offline"] = os.Getenv("CARGO_NET_OFFLINE") == "true"
	}
	s.Proxy = cmp.Or(os.Getenv("CARGO_HTTP_PROXY"), config.get("http.proxy"))
	s.CAFiles = []string{cmp.Or(os.Getenv("CARGO_HTTP_CAINFO"), config.get("http.cainfo"), os.Getenv("SSL_CERT_FILE"))}
	err := s.apply(from, config)
	return s, err
}

// apply takes the settings that both the operator and a request may have.
func (s *settings) apply(from string, config cargoConfig) error {
	if paths, _ := config["paths"].([]any); len(paths) > 0 {
		return fmt.Errorf("%s has paths, and path dependencies are refused; remove it", from)
	}
	if config["net.offline"] == true {
		s.Offline = cmp.Or(s.Offline, "net.offline in "+from)
	}
	s.Bar(config.patched(from))
	name, err := config.replacement(from)
	if err != nil {
		return err
	}
	address, isSparse := strings.CutPrefix(config.address(name), "sparse+")
	if !isSparse {
		return fmt.Errorf("the source that replaces crates.io in %s is not a sparse registry; "+
			"give its sparse+https:// address", from)
	} else if public.HasAddress(address) && s.Sources != nil {
		return nil
	}
	source, err := s.Configured(from, address)
	if err != nil {
		return err
	}
	s.Sources = []gateway.Index{source}
	if source.Token != "" {
		s.Credentials = append([]gateway.Credential{{Host: source.Host, Header: source.Token}}, s.Credentials...)
	}
	return nil
}
