package conda

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sandpit/sandpit/internal/packages/gateway"
)

// A condarc has the values of each setting, the strongest first. A table's entries are under "TABLE.KEY".
type condarc map[string][]string

func (rc condarc) list(key string) []string { return rc[key] }

func (rc condarc) text(key string) string { return cmp.Or(rc[key]...) }

func (rc condarc) isOn(key string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(rc.text(key)))
}

// variableKeys are the settings that a variable such as CONDA_OFFLINE or MAMBA_OFFLINE can give.
var variableKeys = strings.Fields(`channels channel_alias default_channels allowlist_channels denylist_channels offline
	ssl_verify cacert_path client_ssl_cert client_ssl_cert_key verify_artifacts exclude_newer
	pinned_packages disallowed_packages`)

// places are where conda and mamba look for settings, the weakest first.
func places() (all []string) {
	config := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), gateway.InHome(".config"))
	in := func(stem string, dirs ...string) {
		for _, dir := range dirs {
			all = append(all, gateway.Under(dir, "."+stem), gateway.Under(dir, stem), gateway.Under(dir, stem+".d"))
		}
	}
	prefixes := func(dirs ...string) {
		for _, dir := range dirs {
			in("condarc", dir)
			all = append(all, gateway.Under(dir, ".mambarc"))
		}
	}
	prefixes("/etc/conda", "/var/lib/conda", os.Getenv("CONDA_ROOT"))
	prefixes(slices.Concat(gateway.Prefixes("conda"), gateway.Prefixes("mamba"))...)
	prefixes(cmp.Or(os.Getenv("MAMBA_ROOT_PREFIX"), gateway.InHome("micromamba")))
	in("condarc", gateway.Under(config, "conda"), gateway.InHome(".config", "conda"), gateway.InHome(".conda"))
	all = append(all, gateway.InHome(".condarc"))
	in("mambarc", gateway.Under(config, "mamba"), gateway.InHome(".mamba"))
	all = append(all, gateway.InHome(".mambarc"))
	prefixes(os.Getenv("CONDA_PREFIX"))
	return append(all, gateway.ExpandHome(os.Getenv("CONDARC")), gateway.ExpandHome(os.Getenv("MAMBARC")))
}

func readCondarc(h *gateway.Host) (condarc, error) {
	r := reader{h: h, rc: condarc{}}
	for _, place := range places() {
		if found, err := h.Exists(place); err != nil {
			return nil, err
		} else if !found {
			continue
		}
		files := []string{place}
		if entries, err := os.ReadDir(place); err == nil {
			files = nil
			for _, entry := range entries {
				if ext := filepath.Ext(entry.Name()); ext == ".yml" || ext == ".yaml" {
					files = append(files, filepath.Join(place, entry.Name()))
				}
			}
		}
		for _, file := range files {
			if err := r.readFile(file); err != nil {
				return nil, err
			}
		}
	}
	for _, key := range variableKeys {
		value := gateway.Getenv("MAMBA_"+strings.ToUpper(key), "CONDA_"+strings.ToUpper(key))
		switch {
		case value == "":
		case strings.HasSuffix(key, "channels"):
			r.add(key, strings.Split(strings.ReplaceAll(value, " ", ""), ","))
		case strings.HasSuffix(key, "packages"):
			r.add(key, strings.Split(value, "&"))
		default:
			r.add(key, []string{value})
		}
	}
	return r.rc, nil
}

type reader struct {
	h  *gateway.Host
	rc condarc
	// final are the settings that a weaker file has marked "#!final", which no later one can change.
	final []string
}

func (r *reader) add(key string, values []string) {
	if table, _, _ := strings.Cut(key, "."); len(values) > 0 && !slices.Contains(r.final, table) {
		r.rc[key] = slices.Concat(values, r.rc[key])
	}
}

func (r *reader) readFile(file string) error {
	if r.h.Writable != nil && r.h.Writable(file) {
		return fmt.Errorf("%s is in a folder that programs can write to; move it, or mount that folder read-only", file)
	}
	content, err := r.h.Required(file)
	if err != nil {
		return err
	}
	var values map[string]yaml.Node
	if err := yaml.Unmarshal([]byte(content), &values); err != nil {
		// The parser's message may quote a secret.
		return fmt.Errorf("%s is not valid at %s", file, cmp.Or(regexp.MustCompile(`line \d+`).FindString(err.Error()), "line 1"))
	}
	for key, node := range values {
		if node.Kind != yaml.MappingNode {
			r.add(key, r.scalars(&node))
			continue
		}
		for pair := range slices.Chunk(node.Content, 2) {
			r.add(key+"."+pair[0].Value, r.scalars(pair[1]))
		}
	}
	for line := range strings.Lines(content) {
		if key, rest, _ := strings.Cut(line, ":"); strings.Contains(rest, "#!final") {
			r.final = append(r.final, key)
		}
	}
	return nil
}

// scalars gives a value or a list of them, with variables filled in. One that is not set stays, for gateway.ParseIndex to refuse.
func (r *reader) scalars(node *yaml.Node) (values []string) {
	if node = cmp.Or(node.Alias, node); node.Kind == yaml.SequenceNode {
		for _, item := range node.Content {
			if item = cmp.Or(item.Alias, item); item.Kind == yaml.ScalarNode {
				values = append(values, r.scalars(item)...)
			}
		}
		return values
	}
	if node.Kind != yaml.ScalarNode || node.Tag == "!!null" {
		return nil
	}
	return []string{os.Expand(node.Value, func(name string) string {
		r.h.Variables = append(r.h.Variables, name)
		return cmp.Or(os.Getenv(name), "${"+name+"}")
	})}
}
