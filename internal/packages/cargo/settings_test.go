package cargo

import (
	"testing"

	"github.com/sandpit/sandpit/internal/packages/gateway"
	"github.com/sandpit/sandpit/internal/packages/packagetest"
)

func TestTheRegistryThatReplacesCratesIOIsUsedWithItsToken(t *testing.T) {
	packagetest.Home(t,
		".cargo/config.toml", "[source.crates-io]\nreplace-with = 'a'\n[source.a]\nreplace-with = 'b'\n"+
			"[registries.b]\nindex = 'sparse+https://crates.test/i/'",
		".cargo/credentials.toml", "[registries.b]\ntoken = 'token'")
	s, err := readSettings(&gateway.Host{})
	packagetest.Must(t, err)
	packagetest.CheckSettings(t, s.Settings, "https://crates.test/i/", map[string]string{"https://crates.test/dl": "token"})
}
