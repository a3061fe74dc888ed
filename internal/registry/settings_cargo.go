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

const cratesIO = "sparse+https://index.crates.io/"

// cargoConfig is the part of Cargo's files that says where crates come from, by dotted key.
type cargoConfig map[string]any

func (c cargoConfig) get(key string) string {
	value, _ := c[key].(string)
	return value
}

// add merges a table into c, value by value, as Cargo merges its files.
func (c cargoConfig) add(prefix string, table map[string]any) {
	for key, value := range table {
		if inner, ok := value.(map[string]any); ok {
			c.add(prefix+key+".", inner)
		} else {
			c[prefix+key] = value
		}
	}
}

// read adds a file, after those that it includes.
func (c cargoConfig) read(h *host, file string, optional bool, depth int) error {
	if found, err := h.exists(file); err != nil || !found && optional {
		return err
	} else if depth > 16 {
		return fmt.Errorf("%s includes itself", file)
	}
	content, err := h.required(file)
	if err != nil {
		return err
	}
	var table map[string]any
	var header struct{ Include []any }
	for _, into := range []any{&table, &header} {
		if _, err := decodeTOML(file, content, into); err != nil {
			return err
		}
	}
	for _, entry := range header.Include {
		options, _ := entry.(map[string]any)
		if options != nil {
			entry = options["path"]
		}
		included := fmt.Sprint(entry)
		if !filepath.IsAbs(included) {
			included = filepath.Join(filepath.Dir(file), included)
		}
		if err := c.read(h, included, options["optional"] == true, depth+1); err != nil {
			return err
		}
	}
	c.add("", table)
	return nil
}

// replacement follows replace-with from crates.io to the name of the source that stands for it.
func (c cargoConfig) replacement(from string) (string, error) {
	name := "crates-io"
	for range len(c) + 1 {
		next, replaced := c["source."+name+".replace-with"]
		if !replaced {
			return name, nil
		}
		name = fmt.Sprint(next)
	}
	return "", fmt.Errorf("the sources in %s replace each other in a circle", from)
}

func (c cargoConfig) address(name string) string {
	if name == "crates-io" {
		return cratesIO
	}
	return cmp.Or(c.get("source."+name+".registry"), c.get("registries."+name+".index"))
}

// patched gives the crates that the config takes from elsewhere than a registry.
func (c cargoConfig) patched(from string) map[string]string {
	barred := map[string]string{}
	for key, value := range c {
		if rest, ok := strings.CutPrefix(key, "patch.crates-io."); ok {
			name, field, _ := strings.Cut(rest, ".")
			if field == "package" {
				name = fmt.Sprint(value)
			}
			barred[strings.ToLower(name)] = from + " patches it, and git, URL and path dependencies are refused"
		}
	}
	return barred
}

func cargoSettings(h *host) (settings, error) {
	const from = "Cargo's config"
	var s settings
	config := cargoConfig{}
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
	name, err := config.replacement(from)
	if err != nil {
		return s, err
	}
	source, err := s.locateCargo(config, name)
	if err != nil {
		return s, err
	}
	for _, key := range slices.Sorted(maps.Keys(config)) {
		if other, ok := strings.CutPrefix(key, "registries."); ok && strings.HasSuffix(other, ".index") {
			// A request may choose it. One that cannot be used is simply not on offer.
			_, _ = s.locateCargo(config, strings.TrimSuffix(other, ".index"))
		}
	}
	s.useRegistry(source)
	s.bar(config.patched(from))
	if cmp.Or(os.Getenv("CARGO_NET_OFFLINE"), fmt.Sprint(config["net.offline"])) == "true" {
		s.offline = "Cargo's net.offline"
	}
	s.proxy = cmp.Or(os.Getenv("CARGO_HTTP_PROXY"), config.get("http.proxy"))
	s.caFiles = []string{cmp.Or(os.Getenv("CARGO_HTTP_CAINFO"), config.get("http.cainfo"), os.Getenv("SSL_CERT_FILE"))}
	return s, nil
}

func (s *settings) locateCargo(config cargoConfig, name string) (index, error) {
	variable := "CARGO_REGISTRIES_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
	address := config.address(name)
	if name != "crates-io" && config.get("source."+name+".registry") == "" {
		address = cmp.Or(os.Getenv(variable+"_INDEX"), address)
	}
	address, ok := strings.CutPrefix(address, "sparse+")
	if !ok {
		return index{}, notSparse("Cargo's config")
	}
	source, err := s.locate("a registry in Cargo's config", address)
	if err == nil {
		source.token = cmp.Or(os.Getenv(variable+"_TOKEN"), config.get("registries."+name+".token"))
		s.known[len(s.known)-1] = source
	}
	return source, err
}

func notSparse(from string) error {
	return fmt.Errorf("the source that replaces crates.io in %s is not a sparse registry; give its sparse+https:// address", from)
}

func (s *settings) useRegistry(source index) {
	s.sources = []index{source}
	if source.token != "" {
		s.credentials = append([]credential{{host: source.Host, header: source.token}}, s.credentials...)
	}
}

// addCargoConfig applies a request's .cargo/config.toml.
func (s *settings) addCargoConfig(content string) error {
	const from = ".cargo/config.toml"
	var table map[string]any
	if _, err := decodeTOML(from, content, &table); err != nil {
		return err
	}
	config := cargoConfig{}
	config.add("", table)
	for _, key := range []string{"include", "paths"} {
		if config[key] != nil {
			return fmt.Errorf("%s has %s, which Sandpit cannot honour; remove it", from, key)
		}
	}
	if config["net.offline"] == true {
		s.offline = "net.offline in " + from
	}
	s.bar(config.patched(from))
	name, err := config.replacement(from)
	if err != nil {
		return err
	}
	address, ok := strings.CutPrefix(config.address(name), "sparse+")
	if !ok {
		return notSparse(from)
	} else if isPublic(address) {
		return nil
	}
	source, err := s.configured(from, address)
	if err == nil {
		s.useRegistry(source)
	}
	return err
}
