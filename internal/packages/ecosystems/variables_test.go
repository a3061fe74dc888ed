package ecosystems_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit/sandpit/internal/packages/ecosystems"
)

func TestEveryVariableThatSettingsComeFromIsListed(t *testing.T) {
	settings := strings.Fields(`PIP_INDEX_URL PIP_CONSTRAINT
		UV_CONFIG_FILE UV_NO_CONFIG UV_NO_SYSTEM_CONFIG UV_INDEX UV_INDEX_CORP_PASSWORD UV_DEFAULT_INDEX UV_EXTRA_INDEX_URL UV_FIND_LINKS
		UV_INSECURE_HOST UV_OFFLINE UV_EXCLUDE_NEWER UV_CONSTRAINT UV_OVERRIDE UV_EXCLUDE UV_REQUIRE_HASHES UV_RESOLUTION
		UV_PRERELEASE UV_TORCH_BACKEND VIRTUAL_ENV PIP_CONFIG_FILE
		npm_config_registry NODE_EXTRA_CA_CERTS PREFIX JSR_URL DENO_AUTH_TOKENS DENO_CERT
		GOENV GOPROXY GOSUMDB GONOSUMDB GOPRIVATE GONOPROXY GOAUTH
		CARGO_HOME CARGO_REGISTRIES_CORP_TOKEN CARGO_REGISTRY_DEFAULT CARGO_HTTP_PROXY CARGO_HTTP_CAINFO CARGO_NET_OFFLINE
		HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY NETRC XDG_CONFIG_HOME XDG_CONFIG_DIRS
		SSL_CERT_FILE SSL_CERT_DIR SSL_CLIENT_CERT REQUESTS_CA_BUNDLE CURL_CA_BUNDLE`)
	others := []string{"PIP_PROGRESS_BAR", "UV_LINK_MODE", "DATABASE_URL"}
	absent := filepath.Join(t.TempDir(), "absent")
	for _, name := range slices.Concat(settings, others) {
		t.Setenv(name, absent)
	}
	listed := ecosystems.Variables()
	for _, name := range slices.Concat(settings, others) {
		if got, want := slices.Contains(listed, name), slices.Contains(settings, name); got != want {
			t.Errorf("%s: listed = %v, want %v", name, got, want)
		}
	}
}
