package deno

import (
	"testing"

	"github.com/sandpit/sandpit/internal/packages/gateway"
	"github.com/sandpit/sandpit/internal/packages/packagetest"
)

func TestADenoTokenCoversSubdomains(t *testing.T) {
	packagetest.Home(t)
	t.Setenv("DENO_AUTH_TOKENS", "token@Ours.test;me:pass@other.test:8443\n")
	s, err := readJSRSettings()
	packagetest.Must(t, err)
	packagetest.CheckSettings(t, s, "https://jsr.io/", map[string]string{
		"https://ours.test/a": "Bearer token", "https://cdn.ours.test/a": "Bearer token", "https://yours.test/a": "",
		"https://other.test:8443/a": gateway.Basic("me", "pass"), "https://other.test/a": "",
	})
}
