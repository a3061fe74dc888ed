package registry

import (
	"cmp"
	"errors"
	"os"
	"strings"
)

// cargoConfig is the part of Cargo's config and credentials files that says where crates come from.
type cargoConfig struct {
	Source map[string]struct {
		ReplaceWith string `toml:"replace-with"`
		Registry    string
	}
	Registries map[string]struct{ Index, Token string }
	HTTP       struct{ Proxy, CAInfo string }
}

func cargoSettings() (settings, error) {
	var s settings
	var config, secrets cargoConfig
	home := cmp.Or(os.Getenv("CARGO_HOME"), inHome(".cargo"))
	if err := cmp.Or(
		readTOML(under(home, "config.toml"), &config), readTOML(under(home, "config"), &config),
		readTOML(under(home, "credentials.toml"), &secrets)); err != nil {
		return s, err
	}
	name := "crates-io"
	for range config.Source {
		name = cmp.Or(config.Source[name].ReplaceWith, name)
	}
	variable := "CARGO_REGISTRIES_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
	index := "sparse+https://index.crates.io/"
	if name != "crates-io" {
		index = cmp.Or(config.Source[name].Registry, os.Getenv(variable+"_INDEX"), config.Registries[name].Index)
	}
	address, ok := strings.CutPrefix(index, "sparse+")
	if !ok {
		return s, errors.New("the source that replaces crates.io in Cargo's config is not a sparse registry; give its sparse+https:// address")
	}
	if err := s.addSources(address); err != nil {
		return s, err
	}
	if token := cmp.Or(os.Getenv(variable+"_TOKEN"), secrets.Registries[name].Token, config.Registries[name].Token); token != "" {
		s.credentials = append(s.credentials, credential{host: s.sources[0].Host, header: token})
	}
	s.proxy = cmp.Or(os.Getenv("CARGO_HTTP_PROXY"), config.HTTP.Proxy)
	s.addCAFile(cmp.Or(os.Getenv("CARGO_HTTP_CAINFO"), config.HTTP.CAInfo, os.Getenv("SSL_CERT_FILE")))
	return s, nil
}
