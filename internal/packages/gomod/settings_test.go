package gomod

import (
	"path/filepath"
	"testing"

	"github.com/sandpit/sandpit/internal/packages/gateway"
	"github.com/sandpit/sandpit/internal/packages/packagetest"
)

func TestProxiesComeFromTheGoCommandsSettings(t *testing.T) {
	dir := packagetest.Home(t, "goenv", "GOPROXY=https://a.test/go|b.test,direct,https://never.test\n")
	t.Setenv("GOENV", filepath.Join(dir, "goenv"))
	s, err := readSettings(&gateway.Host{})
	packagetest.Must(t, err)
	packagetest.CheckSettings(t, s.Settings, "https://a.test/go https://b.test/", nil)
	t.Setenv("GOPROXY", "direct")
	if _, err := readSettings(&gateway.Host{}); err == nil {
		t.Error("GOPROXY=direct fell back to a proxy")
	}
}
