package registry

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func cargoSettings(h *host) (settings, error) {
	const from = "Cargo's config"
	config := cargoConfig{}
	s := settings{cargo: config}
	home, _ := filepath.Abs(cmp.Or(os.Getenv("CARGO_HOME"), inHome(".cargo"), "/"))
	for _, name := range []string{"config", "credentials"} {
		// Where both exist, Cargo reads only the one with no extension.
		file := under(home, name)
		if found, _ := h.exists(file); !found {
			file += ".toml"
		}
		if err := config.read(h, file, true, 0); err != nil {
			return s, err
		}
	}
	for _, name := range append(config.names(), "crates-io") {
		// One that cannot be used is an error only once it is chosen.
		if address, isSparse := strings.CutPrefix(config.address(name), "sparse+"); isSparse {
			if source, err := s.locate("", address); err == nil && name != "crates-io" {
				// Cargo finds a source's token by its address.
				first := &s.known[slices.IndexFunc(s.known, source.same)]
				first.token = cmp.Or(first.token, config.registry(name, "token"))
			}
		}
	}
	if os.Getenv("CARGO_NET_OFFLINE") != "" {
		config["net.offline"] = os.Getenv("CARGO_NET_OFFLINE") == "true"
	}
	s.proxy = cmp.Or(os.Getenv("CARGO_HTTP_PROXY"), config.get("http.proxy"))
	s.caFiles = []string{cmp.Or(os.Getenv("CARGO_HTTP_CAINFO"), config.get("http.cainfo"), os.Getenv("SSL_CERT_FILE"))}
	err := s.applyCargo(from, config)
	return s, err
}

// applyCargo takes the settings that both the operator and a request may have.
func (s *settings) applyCargo(from string, config cargoConfig) error {
	if paths, _ := config["paths"].([]any); len(paths) > 0 {
		return fmt.Errorf("%s has paths, and path dependencies are refused; remove it", from)
	}
	if config["net.offline"] == true {
		s.offline = cmp.Or(s.offline, "net.offline in "+from)
	}
	s.bar(config.patched(from))
	name, err := config.replacement(from)
	if err != nil {
		return err
	}
	address, isSparse := strings.CutPrefix(config.address(name), "sparse+")
	if !isSparse {
		return fmt.Errorf("the source that replaces crates.io in %s is not a sparse registry; give its sparse+https:// address", from)
	} else if isPublic(address) && s.sources != nil {
		return nil
	}
	source, err := s.configured(from, address)
	if err != nil {
		return err
	}
	s.sources = []index{source}
	if source.token != "" {
		s.credentials = append([]credential{{host: source.Host, header: source.token}}, s.credentials...)
	}
	return nil
}

// addCargoProject applies a request's .cargo/config.toml, which may refer to the operator's sources by name.
func (s *settings) addCargoProject(project Project) error {
	const from = ".cargo/config.toml"
	config := maps.Clone(s.cargo)
	if project.Cargo != "" {
		var table map[string]any
		if _, err := decodeTOML(from, project.Cargo, &table); err != nil {
			return err
		} else if table["include"] != nil {
			return fmt.Errorf("%s has include, which Sandpit cannot honour; remove it", from)
		}
		config.add("", table)
		if err := s.applyCargo(from, config); err != nil {
			return err
		}
	}
	// "cargo add" takes a crate from the default registry, while a Cargo.toml means crates.io.
	name := cmp.Or(os.Getenv("CARGO_REGISTRY_DEFAULT"), config.get("registry.default"), "crates-io")
	if project.AddsCrates && name != "crates-io" && s.sources[0].public() {
		return fmt.Errorf("crates would come from crates.io, though Cargo's registry.default is %s; "+
			"list them in a Cargo.toml if that is meant, or make that registry replace crates.io", name)
	}
	return nil
}
