package pypi

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/agnivade/levenshtein"

	"github.com/sandpit/sandpit/internal/packages/gateway"
)

// uvLayers gives uv's variables and then its files, the strongest first.
func uvLayers(h *gateway.Host) ([]settingsLayer, error) {
	variables, err := uvVariables(h)
	if err != nil {
		return nil, err
	}
	files, err := uvFiles(h)
	if err != nil {
		return nil, err
	}
	layers := []settingsLayer{variables}
	for _, file := range files {
		content, err := h.Required(file)
		if err != nil {
			return nil, err
		}
		more, err := parseUVFile(file, content)
		if err != nil {
			return nil, err
		}
		for _, layer := range more {
			layer.dir, _ = filepath.Abs(filepath.Dir(file))
			layers = append(layers, layer)
		}
	}
	return layers, nil
}

func uvVariables(h *gateway.Host) (settingsLayer, error) {
	layer := settingsLayer{
		from:         "uv's variables",
		IndexURL:     os.Getenv("UV_INDEX_URL"),
		Extra:        strings.Fields(os.Getenv("UV_EXTRA_INDEX_URL")),
		FindLinks:    strings.FieldsFunc(os.Getenv("UV_FIND_LINKS"), func(r rune) bool { return r == ',' }),
		Strategy:     os.Getenv("UV_INDEX_STRATEGY"),
		ExcludeNewer: scalar(os.Getenv("UV_EXCLUDE_NEWER")),
		Resolution:   os.Getenv("UV_RESOLUTION"),
		Prerelease:   os.Getenv("UV_PRERELEASE"),
		TorchBackend: os.Getenv("UV_TORCH_BACKEND"),
		Insecure:     trustedHosts(os.Getenv("UV_INSECURE_HOST")),
	}
	for _, variable := range []string{"UV_INDEX", "UV_DEFAULT_INDEX"} {
		for _, value := range strings.Fields(os.Getenv(variable)) {
			index := indexSetting{URL: value, Default: variable == "UV_DEFAULT_INDEX"}
			if name, address, ok := strings.Cut(value, "="); ok && !strings.Contains(name, ":") {
				index.Name, index.URL = name, address
			}
			layer.Named = append(layer.Named, index)
		}
	}
	var err error
	if layer.Offline, err = switchVariable("UV_OFFLINE"); err != nil {
		return layer, err
	}
	if layer.RequireHashes, err = switchVariable("UV_REQUIRE_HASHES"); err != nil {
		return layer, err
	}
	if layer.NoBuild, err = switchVariable("UV_NO_BUILD"); err != nil {
		return layer, err
	}
	layer.NoBuildPackage = strings.Fields(os.Getenv("UV_NO_BUILD_PACKAGE"))
	lists := [][2]string{
		{"UV_CONSTRAINT", roleConstraint}, {"UV_BUILD_CONSTRAINT", roleBuildConstraint},
		{"UV_OVERRIDE", roleOverride}, {"UV_EXCLUDE", roleExclusion},
	}
	for _, list := range lists {
		if err := layer.include(h, list[0], list[1], os.Getenv(list[0])); err != nil {
			return layer, err
		}
	}
	return layer, nil
}

func switchVariable(name string) (bool, error) { return parseSwitch(name, os.Getenv(name)) }

// uvFiles gives those of uv's files that count, the strongest first.
func uvFiles(h *gateway.Host) (files []string, err error) {
	if named := os.Getenv("UV_CONFIG_FILE"); named != "" {
		return []string{gateway.ExpandHome(named)}, nil
	}
	if none, err := switchVariable("UV_NO_CONFIG"); none || err != nil {
		return nil, err
	}
	groups := [][]string{{gateway.Under(cmp.Or(os.Getenv("APPDATA"), xdgConfig()), "uv", "uv.toml")}}
	if none, err := switchVariable("UV_NO_SYSTEM_CONFIG"); err != nil {
		return nil, err
	} else if !none {
		system := gateway.Under(cmp.Or(os.Getenv("ProgramData"), "/etc"), "uv", "uv.toml")
		groups = append(groups, append(xdgSystem("uv", "uv.toml"), system))
	}
	// Only the first of the system's files counts.
	for _, group := range groups {
		for _, file := range group {
			if found, err := h.Exists(file); err != nil {
				return nil, err
			} else if found {
				files = append(files, file)
				break
			}
		}
	}
	return files, nil
}

// uvTable is a uv.toml, or the [tool.uv] of another file.
type uvTable struct {
	settingsLayer
	Pip settingsLayer
}

func (t uvTable) layers(from string) []settingsLayer {
	t.from, t.Pip.from = from, from
	return []settingsLayer{t.Pip, t.settingsLayer}
}

func parseUVFile(name, content string) ([]settingsLayer, error) {
	var table uvTable
	keys, err := gateway.DecodeTOML(name, content, &table)
	if err != nil {
		return nil, err
	}
	if keys.IsDefined("tool") {
		return nil, fmt.Errorf("%s has a [tool] table, which belongs in pyproject.toml; leave out the prefix tool.uv", name)
	}
	return table.layers(name), misspelt(name, keys.Undecoded())
}

// misspelt finds a key that uv would refuse, and whose loss would loosen the settings.
// Other unknown keys may be those of a later uv.
func misspelt(file string, unknown []toml.Key) error {
	important := []string{
		"index", "index-url", "extra-index-url", "default-index", "no-index", "find-links", "sources", "default", "explicit",
		"exclude-newer", "exclude-newer-package", "constraint-dependencies", "require-hashes", "offline",
		"no-build", "no-build-package", "only-binary",
	}
	for _, key := range unknown {
		name := key[len(key)-1]
		table := ""
		if len(key) > 1 {
			table = key[len(key)-2]
		}
		isNear := func(known string) bool { return len(name) < 40 && levenshtein.ComputeDistance(name, known) <= 2 }
		if slices.Contains([]string{"", "uv", "pip", "index"}, table) && slices.ContainsFunc(important, isNear) {
			return fmt.Errorf("%s has the key %s, which uv does not know there", file, key)
		}
	}
	return nil
}
