package pypi

import (
	"testing"

	"github.com/sandpit/sandpit/internal/packages/gateway"
	"github.com/sandpit/sandpit/internal/packages/packagetest"
)

func TestAnIndexPageMayNameTheBaseOfItsLinks(t *testing.T) {
	dir := packagetest.Home(t, "simple/a/index.html", `<base href="https://files.test/all/"/><a href="a-1-py3-none-any.whl">a</a>`)
	s := &settings{Settings: gateway.Settings{Sources: []gateway.Index{{URL: gateway.FileURL(dir + "/simple")}}}}
	files, err := (&server{Client: &gateway.Client{}, settings: s}).files(t.Context(), "a")
	packagetest.Must(t, err)
	if got := files[0].source.String(); got != "https://files.test/all/a-1-py3-none-any.whl" {
		t.Errorf("got %s", got)
	}
}
