package safety

import (
	"errors"
	"os"
	"testing"

	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/testing/sandboxtest"
)

func homeWithCredentials(t *testing.T) string {
	sandboxtest.Backend(t) // It may look for things in the real home.
	home := folder(t, ".ssh/id_ed25519", "secret", ".aws/credentials", "secret", ".netrc", "secret", ".kube/config", "secret",
		".config/gh/hosts.yml", "secret", "dotfiles/npmrc", "secret", "keys/service.json", "secret",
		"notes.txt", "secret", ".config/editor/settings", "secret")
	must(t, os.Symlink(home+"/dotfiles/npmrc", home+"/.npmrc"))
	t.Setenv("HOME", home)
	t.Setenv("KUBECONFIG", home+"/.kube/config")
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", home+"/keys/service.json")
	return home
}

func TestCredentialStoresInAMountAreHidden(t *testing.T) {
	home := homeWithCredentials(t)
	for _, writable := range []bool{false, true} {
		spec := operator(home, writable)
		if writable && !traits(t).OwnRoot {
			spec.Limits = sandboxtest.Limits
			if _, err := sandboxtest.Backend(t).Start(t.Context(), spec); !errors.As(err, new(*sandbox.PolicyError)) {
				t.Errorf("a writable home that cannot be covered: got %v", err)
			}
			continue
		}
		box := confined(t, spec)
		succeeds(t, box, readsSecret, home+"/notes.txt")
		succeeds(t, box, readsSecret, home+"/.config/editor/settings")
		for _, store := range []string{".ssh/id_ed25519", ".aws/credentials", ".netrc", ".config/gh/hosts.yml", "dotfiles/npmrc", "keys/service.json"} {
			denied(t, box, readsSecret, home+"/"+store)
		}
	}
	if _, err := os.Lstat(home + "/.gnupg"); err == nil {
		t.Error("a store that the user lacks was made")
	}
}

func TestAMountMayNameACredentialStore(t *testing.T) {
	home := homeWithCredentials(t)
	spec := operator(home, false)
	for _, named := range []string{"/.kube", "/.netrc", "/.aws/credentials"} {
		spec.Mounts = append(spec.Mounts, operator(home+named, false).Mounts...)
	}
	box := confined(t, spec)
	for _, store := range []string{".kube/config", ".netrc", ".aws/credentials"} {
		succeeds(t, box, readsSecret, home+"/"+store)
	}
	denied(t, box, readsSecret, home+"/.ssh/id_ed25519")
}
