package conda

import (
	"strings"
	"testing"

	"github.com/sandpit/sandpit/internal/packages/gateway"
	"github.com/sandpit/sandpit/internal/packages/packagetest"
)

func TestTheChannelIsWhereTheUsersToolWouldFindIt(t *testing.T) {
	const mirror, own = "https://mirror.test/conda-forge", "https://own.test/tools"
	for _, c := range []struct{ condarc, mambarc, want string }{
		{"", "", "https://" + publicHost + "/conda-forge"},
		{"channel_alias: https://mirror.test/", "", mirror},
		{"channel_alias: https://other.test", "channel_alias: https://mirror.test", mirror},
		{"channel_alias: https://mirror.test #!final", "channel_alias: https://other.test", mirror},
		{"channels: [defaults]\ndefault_channels: [" + own + "]\ncustom_channels:\n  conda-forge: https://mirror.test", "", mirror},
		{"channels:\n  - " + mirror + "/", "", mirror + "/"},
		{"", "mirrored_channels:\n  conda-forge: [" + mirror + "]", mirror},
		{"channels: [" + own + ", conda-forge]", "", "a channel of your own"},
		{"channels: [defaults]\ndefault_channels: [" + own + "]", "", "a channel of your own"},
		{"channel_alias: https://mirror.test/t/$NO_SUCH_TOKEN", "", "${NO_SUCH_TOKEN}, which has no value"},
		{"", "mirrored_channels:\n  conda-forge: [oci://mirror.test]", "neither an http(s) URL"},
		{"allowlist_channels: [defaults]", "", "leaves out conda-forge"},
		{"denylist_channels: [conda-forge]", "", "denylist_channels has"},
		{"verify_artifacts: true", "", "signatures"},
		{"offline: false\nchannels: a: b", "", ".condarc is not valid at line 2"},
	} {
		packagetest.Home(t, ".condarc", c.condarc, ".mambarc", c.mambarc)
		var got string
		if s, err := (Ecosystem{}).ReadSettings(new(gateway.Host)); err != nil {
			got = err.Error()
		} else {
			got = s.(*settings).Sources[0].String()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%q and %q give %q, want %q", c.condarc, c.mambarc, got, c.want)
		}
	}
}
