package pypi

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
)

// settings are what uv and pip have been told. Named has the one index of each project that uv's sources name.
type settings struct {
	gateway.Settings
	rules versionRules
	// indexKey changes with the operator's indexes alone.
	indexKey string
}

var public = gateway.PublicHosts{"pypi.org", "www.pypi.org", "pypi.python.org"}

func settingsOf(q packages.Query) *settings { return q.Settings.(*settings) }

func (Ecosystem) ReadSettings(h *gateway.Host) (packages.Settings, error) {
	s, err := readSettings(h)
	s.indexKey = s.IndexDigest()
	return &s, err
}

func (Ecosystem) ReadsVariable(name string) bool {
	if key, ok := strings.CutPrefix(name, "PIP_"); ok && slices.Contains(strings.Fields(pipKeys), pipKey(key)) {
		return true
	}
	return gateway.MatchesVariable(`UV_CONFIG_FILE UV_NO_CONFIG UV_NO_SYSTEM_CONFIG UV_INDEX UV_INDEX_* UV_DEFAULT_INDEX
		UV_EXTRA_INDEX_URL UV_FIND_LINKS UV_INSECURE_HOST UV_OFFLINE UV_EXCLUDE_NEWER UV_CONSTRAINT UV_OVERRIDE UV_EXCLUDE
		UV_REQUIRE_HASHES UV_RESOLUTION UV_PRERELEASE UV_TORCH_BACKEND VIRTUAL_ENV SSL_CLIENT_CERT
		REQUESTS_CA_BUNDLE CURL_CA_BUNDLE PIP_CONFIG_FILE UV_NO_BUILD UV_NO_BUILD_PACKAGE UV_BUILD_CONSTRAINT`, name)
}

func (s *settings) Key() string { return s.Digest(gateway.KeyParts{Rules: s.rules.key()}) }

// readSettings merges uv's and pip's settings: variables before files, and uv before pip.
func readSettings(h *gateway.Host) (settings, error) {
	var s settings
	variables, files, err := pipValues(h)
	if err != nil {
		return s, err
	}
	uv, err := uvLayers(h)
	if err != nil {
		return s, err
	}
	either := merged(files, variables)
	// A pip variable replaces the file's value, also where that is a list.
	maps.DeleteFunc(files, func(key, _ string) bool { return variables[key] != "" })
	pip, err := pipRules(h, either)
	if err != nil {
		return s, err
	}
	if err := cmp.Or(s.addRules(append(slices.Clip(uv), pip)), s.addUVAges(uv), s.addPipAge(either)); err != nil {
		return s, err
	}
	// An index in a file of constraints counts as one on pip's command line, which is stronger than a variable.
	layers := slices.Concat(uv[:1], []settingsLayer{pip, pipIndexes(variables)}, uv[1:], []settingsLayer{pipIndexes(files)})
	if err := s.addIndexes(layers); err != nil {
		return s, err
	}
	for _, layer := range layers {
		for _, host := range layer.Insecure {
			name, _, _ := strings.Cut(strings.TrimPrefix(string(host), "https://"), "/")
			s.Unverified = append(s.Unverified, name)
		}
		s.HTTPProxy, s.HTTPSProxy = cmp.Or(s.HTTPProxy, layer.HTTPProxy), cmp.Or(s.HTTPSProxy, layer.HTTPSProxy)
		s.NoProxy = strings.Join(append([]string{s.NoProxy}, layer.NoProxy...), ",")
	}
	s.Netrc, s.Proxy = true, either["proxy"]
	s.CAFiles = []string{cmp.Or(either["cert"], gateway.Getenv("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"))}
	s.CertFile = cmp.Or(os.Getenv("SSL_CLIENT_CERT"), either["client-cert"])
	s.KeyFile = s.CertFile
	return s, nil
}

// first gives the strongest layer's value of a setting.
func first(layers []settingsLayer, setting func(settingsLayer) string) (value string) {
	for _, layer := range layers {
		value = cmp.Or(value, setting(layer))
	}
	return value
}

func xdgConfig() string { return cmp.Or(os.Getenv("XDG_CONFIG_HOME"), gateway.InHome(".config")) }

func xdgSystem(parts ...string) (files []string) {
	for _, dir := range filepath.SplitList(cmp.Or(os.Getenv("XDG_CONFIG_DIRS"), "/etc/xdg")) {
		files = append(files, gateway.Under(dir, parts...))
	}
	return files
}

// parseSwitch reads a boolean as pip and uv do.
func parseSwitch(setting, value string) (bool, error) {
	switch strings.ToLower(value) {
	case "1", "t", "true", "y", "yes", "on":
		return true, nil
	case "", "0", "f", "false", "n", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%s is neither true nor false", setting)
}
