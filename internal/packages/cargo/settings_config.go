package cargo

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages/gateway"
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
func (c cargoConfig) read(h *gateway.Host, file string, optional bool, depth int) error {
	if found, err := h.Exists(file); err != nil || !found && optional {
		return err
	} else if depth > 16 {
		return fmt.Errorf("%s includes itself", file)
	}
	content, err := h.Required(file)
	if err != nil {
		return err
	}
	var table map[string]any
	var header struct{ Include []any }
	for _, into := range []any{&table, &header} {
		if _, err := gateway.DecodeTOML(file, content, into); err != nil {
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

// registry gives a field of one of [registries], which a variable overrides.
func (c cargoConfig) registry(name, field string) string {
	variable := strings.ToUpper(strings.ReplaceAll("CARGO_REGISTRIES_"+name+"_"+field, "-", "_"))
	return cmp.Or(os.Getenv(variable), c.get("registries."+name+"."+field))
}

// address gives where a source or a registry is.
func (c cargoConfig) address(name string) string {
	if name == "crates-io" {
		return cratesIO
	}
	return cmp.Or(c.get("source."+name+".registry"), c.registry(name, "index"))
}

// names lists the sources and registries in the files and in variables.
func (c cargoConfig) names() (names []string) {
	add := func(key, prefix, suffix string) {
		rest, begins := strings.CutPrefix(key, prefix)
		if name, ends := strings.CutSuffix(rest, suffix); begins && ends {
			names = append(names, name)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(c)) {
		add(key, "source.", ".registry")
		add(key, "registries.", ".index")
		add(key, "registries.", ".token")
	}
	for _, entry := range os.Environ() {
		variable, _, _ := strings.Cut(entry, "=")
		add(variable, "CARGO_REGISTRIES_", "_INDEX")
	}
	return names
}

// patched gives the crates that the config takes from elsewhere than a registry.
func (c cargoConfig) patched(from string) map[string]string {
	barred := map[string]string{}
	for key, value := range c {
		for _, source := range []string{"crates-io", "https://github.com/rust-lang/crates.io-index", cratesIO} {
			rest, ok := strings.CutPrefix(key, "patch."+source+".")
			if !ok {
				continue
			}
			name, field, _ := strings.Cut(rest, ".")
			if field == "package" {
				name = fmt.Sprint(value)
			}
			barred[strings.ToLower(name)] = from + " patches it, and git, URL and path dependencies are refused"
		}
	}
	return barred
}
