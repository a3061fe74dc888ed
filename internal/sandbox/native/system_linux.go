package native

import (
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/sandpit/sandpit/internal/sandbox"
)

// system is what makes the machine look ordinary. Each is shown where it exists.
var system = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store",
	"/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime", "/etc/os-release",
	"/etc/mime.types", "/etc/protocols", "/etc/services",
	"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/ca-certificates/extracted", "/etc/crypto-policies",
	"/etc/pki/ca-trust", "/etc/pki/tls/certs", "/etc/pki/tls/cert.pem", "/etc/pki/tls/openssl.cnf",
	"/etc/fonts", "/var/cache/fontconfig", "/sys/devices/system/cpu",
}

// resolver is what finds names on the host's network.
var resolver = []string{"/etc/resolv.conf", "/etc/hosts"}

// tokenFiles are settings within a toolchain's folder that may hold a package index's credentials.
var tokenFiles = []string{"etc/npmrc", "pip.conf", ".condarc"}

var systemView = sync.OnceValues(func() (sandbox.View, error) {
	return sandbox.Resolve(sandbox.Spec{Mounts: toolchains(system)})
})

func toolchains(paths []string) (mounts []sandbox.Mount) {
	for _, path := range paths {
		mounts = append(mounts, sandbox.Mount{Source: path})
	}
	return mounts
}

// Resolve is sandbox.Resolve with the system's own folders added.
func Resolve(spec sandbox.Spec) (sandbox.View, error) {
	base, err := systemView()
	if err != nil {
		return base, err
	}
	prefixes := []string{"/usr", "/usr/local"}
	if spec.HostNetwork {
		spec.Mounts = slices.Concat(spec.Mounts, toolchains(resolver))
	}
	view, err := sandbox.Resolve(spec)
	for _, mount := range view.Mounts {
		if mount.Kind == sandbox.Toolchain {
			prefixes = append(prefixes, mount.Real)
		}
	}
	for _, prefix := range prefixes {
		for _, name := range tokenFiles {
			if info, err := os.Lstat(filepath.Join(prefix, name)); err == nil && info.Mode().IsRegular() {
				view.Hidden = append(view.Hidden, filepath.Join(prefix, name))
			}
		}
	}
	view.Hidden = append(view.Hidden, systemLogins()...)
	view.Mounts = slices.Concat(base.Mounts, view.Mounts)
	return view, err
}
