package pypi

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// settingsLayer are one layer of settings: a tool's variables or one of its files. The names are uv's.
type settingsLayer struct {
	IndexURL  string         `toml:"index-url"`
	Extra     []string       `toml:"extra-index-url"`
	Named     []indexSetting `toml:"index"`
	FindLinks []string       `toml:"find-links"`
	NoIndex   bool           `toml:"no-index"`
	Strategy  string         `toml:"index-strategy"`
	// Sources holds, for a project, a table or a list of tables.
	Sources map[string]any

	ExcludeNewer        scalar            `toml:"exclude-newer"`
	ExcludeNewerPackage map[string]scalar `toml:"exclude-newer-package"`
	Constraints         []string          `toml:"constraint-dependencies"`
	Overrides           []string          `toml:"override-dependencies"`
	Exclusions          []string          `toml:"exclude-dependencies"`
	RequireHashes       bool              `toml:"require-hashes"`
	Offline             bool
	Resolution          string
	Prerelease          string

	NoBuild          bool     `toml:"no-build"`
	NoBuildPackage   []string `toml:"no-build-package"`
	OnlyBinary       []string `toml:"only-binary"`
	BuildConstraints []string `toml:"build-constraint-dependencies"`
	preferBinary     bool

	// These settings cannot be honoured, so they bar the packages that they are about.
	NoBinary          any            `toml:"no-binary"`
	NoBinaryPackage   []string       `toml:"no-binary-package"`
	TorchBackend      string         `toml:"torch-backend"`
	PrereleasePackage map[string]any `toml:"prerelease-package"`

	Insecure   []trustedHost `toml:"allow-insecure-host"`
	HTTPProxy  string        `toml:"http-proxy"`
	HTTPSProxy string        `toml:"https-proxy"`
	NoProxy    []string      `toml:"no-proxy"`

	// from names the layer in messages.
	from string
	// dir is the folder of uv's file, in which its relative paths lie.
	dir string
	// lines are those of the files of constraints and the like that the layer names.
	lines []requirement
	// pip says that the layer is pip's, request that it is a request's, and fallback that nobody set it.
	pip, request, fallback bool
}

type indexSetting struct {
	Name, URL, Format, Authenticate string
	Default, Explicit               bool
	AbsentOn                        []int  `toml:"ignore-error-codes"`
	ExcludeNewer                    scalar `toml:"exclude-newer"`
}

// A scalar is the text of a string, a boolean or a time.
type scalar string

func (s *scalar) UnmarshalTOML(value any) error {
	if at, ok := value.(time.Time); ok {
		value = at.Format(time.RFC3339)
	}
	*s = scalar(fmt.Sprint(value))
	return nil
}

// A trustedHost is HOST[:PORT]. uv also takes a URL, or a table of those parts.
type trustedHost string

func (h *trustedHost) UnmarshalTOML(value any) error {
	text := fmt.Sprint(value)
	if table, ok := value.(map[string]any); ok {
		if text = fmt.Sprint(table["host"]); table["port"] != nil {
			text += fmt.Sprint(":", table["port"])
		}
	}
	*h = trustedHost(text)
	return nil
}

func trustedHosts(list string) (hosts []trustedHost) {
	for host := range strings.FieldsSeq(list) {
		hosts = append(hosts, trustedHost(host))
	}
	return hosts
}

// indexes gives all of the layer's indexes in one form.
func (layer settingsLayer) indexes() []indexSetting {
	all := slices.Clone(layer.Named)
	if layer.IndexURL != "" {
		all = append(all, indexSetting{URL: layer.IndexURL, Default: true})
	}
	for _, address := range layer.Extra {
		all = append(all, indexSetting{URL: address})
	}
	for _, address := range layer.FindLinks {
		all = append(all, indexSetting{URL: address, Format: "flat"})
	}
	return all
}

func (layer settingsLayer) requirements() []requirement {
	all := slices.Clone(layer.lines)
	add := func(role string, texts []string) {
		for _, text := range texts {
			all = append(all, requirement{Role: role, Text: text, Place: layer.from, Operator: !layer.request})
		}
	}
	add(roleConstraint, layer.Constraints)
	add(roleBuildConstraint, layer.BuildConstraints)
	add(roleOverride, layer.Overrides)
	add(roleExclusion, layer.Exclusions)
	return all
}

// check refuses values that uv does not know. Two of them go on its command line.
func (layer settingsLayer) check() error {
	for _, setting := range [][3]string{
		{"resolution", layer.Resolution, "highest lowest lowest-direct"},
		{"prerelease", layer.Prerelease, "disallow allow if-necessary explicit if-necessary-or-explicit"},
		{"index-strategy", layer.Strategy, "first-index unsafe-first-match unsafe-any-match unsafe-best-match"},
	} {
		if choices := strings.Fields(setting[2]); setting[1] != "" && !slices.Contains(choices, setting[1]) {
			return fmt.Errorf("%s in %s is not one of %s", setting[0], layer.from, strings.Join(choices, ", "))
		}
	}
	return nil
}

// forbidBuilds notes the projects that the layer wants as wheels alone, with "*" for all.
func (layer settingsLayer) forbidBuilds(settings map[string]string) {
	if layer.NoBuild {
		settings["*"] = "no-build in " + layer.from
	}
	for _, name := range layer.NoBuildPackage {
		settings[normalize(name)] = "no-build-package in " + layer.from
	}
	names := layer.OnlyBinary
	for slices.Contains(names, ":none:") {
		names = names[slices.Index(names, ":none:")+1:]
	}
	for _, name := range names {
		settings[strings.Replace(normalize(name), ":all:", "*", 1)] = "only-binary in " + layer.from
	}
}

// bar notes the packages that the layer wants in a way that Sandpit does not have.
func (layer settingsLayer) bar(barred map[string]string) {
	built := slices.Clone(layer.NoBinaryPackage)
	if layer.NoBinary == true {
		built = append(built, ":all:")
	} else if names, ok := layer.NoBinary.([]any); ok {
		for _, name := range names {
			built = append(built, fmt.Sprint(name))
		}
	}
	for _, name := range built {
		barred[strings.Replace(normalize(name), ":all:", "*", 1)] =
			"no-binary in " + layer.from + " wants it built from source, and Sandpit builds only what has no wheel"
	}
	for name := range layer.PrereleasePackage {
		barred[normalize(name)] = "Sandpit cannot honour prerelease-package in " + layer.from + "; pin the version instead"
	}
	if layer.TorchBackend != "" {
		for _, name := range []string{"torch", "torchvision", "torchaudio"} {
			barred[name] = "Sandpit cannot honour torch-backend in " + layer.from + "; name PyTorch's index instead"
		}
	}
}
