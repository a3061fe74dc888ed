package deno

import (
	"cmp"
	"os"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
	"github.com/sandpit/sandpit/internal/packages/npm"
)

// settings are npm's, which Deno reads too, and its own.
type settings struct {
	npm.Settings
	// jsr serves JSR and URL imports.
	jsr gateway.Settings
}

func settingsOf(q packages.Query) *settings { return q.Settings.(*settings) }

func (Ecosystem) ReadSettings(h *gateway.Host) (_ packages.Settings, err error) {
	var s settings
	if s.Settings, err = npm.ReadSettings(h); err == nil {
		s.jsr, err = readJSRSettings()
	}
	return &s, err
}

func (Ecosystem) ReadsVariable(name string) bool {
	return gateway.MatchesVariable("JSR_URL DENO_AUTH_TOKENS DENO_CERT", name)
}

func (s *settings) Key() string {
	parts := s.KeyParts()
	parts.Second = s.jsr
	return s.Digest(parts)
}

// readJSRSettings reads the settings for JSR and URL imports.
func readJSRSettings() (gateway.Settings, error) {
	var s gateway.Settings
	s.CAFiles = []string{gateway.Getenv("DENO_CERT", "SSL_CERT_FILE")}
	for entry := range strings.SplitSeq(strings.TrimSpace(os.Getenv("DENO_AUTH_TOKENS")), ";") {
		if at := strings.LastIndex(entry, "@"); at > 0 {
			header := "Bearer " + entry[:at]
			if user, password, ok := strings.Cut(entry[:at], ":"); ok {
				header = gateway.Basic(user, password)
			}
			// Deno sends a domain's token to its subdomains too.
			s.Credentials = append(s.Credentials, gateway.Credential{Host: "." + entry[at+1:], Header: header})
		}
	}
	source, err := s.Locate("JSR_URL", cmp.Or(os.Getenv("JSR_URL"), "https://jsr.io"))
	s.Sources = []gateway.Index{source}
	return s, err
}
