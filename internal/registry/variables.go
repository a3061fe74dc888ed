package registry

import (
	"os"
	"slices"
	"strings"
)

// settingVariables are the variables that the settings are read from, besides those of pipKeys.
// A "*" at the end stands for any rest.
const settingVariables = `
	UV_CONFIG_FILE UV_NO_CONFIG UV_NO_SYSTEM_CONFIG UV_INDEX UV_INDEX_* UV_DEFAULT_INDEX UV_EXTRA_INDEX_URL UV_FIND_LINKS
	UV_INSECURE_HOST UV_OFFLINE UV_EXCLUDE_NEWER UV_CONSTRAINT UV_OVERRIDE UV_EXCLUDE UV_REQUIRE_HASHES UV_RESOLUTION
	UV_PRERELEASE UV_TORCH_BACKEND VIRTUAL_ENV PIP_CONFIG_FILE
	NPM_CONFIG_* NODE_EXTRA_CA_CERTS PREFIX JSR_URL DENO_AUTH_TOKENS DENO_CERT
	GOENV GOPROXY GOSUMDB GONOSUMDB GOPRIVATE GONOPROXY GOAUTH
	CARGO_HOME CARGO_REGISTRIES_* CARGO_REGISTRY_DEFAULT CARGO_HTTP_PROXY CARGO_HTTP_CAINFO CARGO_NET_OFFLINE
	HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY NETRC XDG_CONFIG_HOME XDG_CONFIG_DIRS
	SSL_CERT_FILE SSL_CERT_DIR SSL_CLIENT_CERT REQUESTS_CA_BUNDLE CURL_CA_BUNDLE`

// Variables names, in order, the variables that are set in this process and that
// the package settings are read from. Their values may hold secrets. The home
// folder and PATH, which every process has, are left out.
func Variables() (names []string) {
	var h host
	_, _ = npmLayers(&h) // An install says what is wrong with a file.
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if value != "" && (isSettingVariable(name) || slices.Contains(h.variables, name) && name != "HOME") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func isSettingVariable(name string) bool {
	if key, ok := strings.CutPrefix(name, "PIP_"); ok && slices.Contains(strings.Fields(pipKeys), pipKey(key)) {
		return true
	}
	name = strings.ToUpper(name)
	return slices.ContainsFunc(strings.Fields(settingVariables), func(known string) bool {
		stem, wild := strings.CutSuffix(known, "*")
		return name == known || wild && strings.HasPrefix(name, stem)
	})
}
