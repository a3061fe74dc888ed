package gateway_test

import (
	"os"
	"strings"
	"testing"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/cargo"
	"github.com/sandpit/sandpit/internal/packages/gateway"
	"github.com/sandpit/sandpit/internal/packages/npm"
	"github.com/sandpit/sandpit/internal/packages/packagetest"
	"github.com/sandpit/sandpit/internal/packages/pypi"
)

func TestAHomeThatIsNoFolderHasNoSettings(t *testing.T) {
	packagetest.Home(t)
	t.Setenv("HOME", os.DevNull)
	for _, e := range []packages.Ecosystem{pypi.Ecosystem{}, npm.Ecosystem{}} {
		_, err := e.ReadSettings(&gateway.Host{})
		packagetest.Must(t, err)
	}
}

func TestErrorsInSettingsQuoteNoSecret(t *testing.T) {
	packagetest.Home(t, ".cargo/credentials.toml", "token = hunter", ".npmrc", "registry=https://me:hunter@bad host/")
	for _, e := range []packages.Ecosystem{cargo.Ecosystem{}, npm.Ecosystem{}} {
		if _, err := e.ReadSettings(&gateway.Host{}); err == nil || strings.Contains(err.Error(), "hunter") {
			t.Errorf("got %v", err)
		}
	}
}
