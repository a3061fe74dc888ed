package deno

import (
	"net/url"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
)

// importHosts are those that Deno itself allows imports from, and the operator's.
func importHosts(options packages.Options) []string {
	return append([]string{
		"deno.land:443", "jsr.io:443", "esm.sh:443", "raw.esm.sh:443", "cdn.jsdelivr.net:443",
		"raw.githubusercontent.com:443", "gist.githubusercontent.com:443",
	}, options.ImportHosts...)
}

func permitURL(s packages.Spec, options packages.Options) error {
	u, _ := url.Parse(s.Name)
	if u.User != nil {
		return packages.BadSpec("an import from %s holds credentials, which other programs could read in the cache; "+
			"the operator can set DENO_AUTH_TOKENS", u.Host)
	}
	if !gateway.Listed(importHosts(options), u) {
		return packages.BadSpec("modules may not be imported from %s; use an npm: or jsr: import, "+
			"or have the operator add --import-host %s", u.Host, hostAndPort(u))
	}
	return nil
}

func hostAndPort(u *url.URL) string {
	if u.Scheme == "http" && u.Port() == "" {
		return u.Host + ":80"
	}
	return u.Host
}
