package registry

import (
	"cmp"
	"os"
	"strings"
)

// denoSettings serve JSR and URL imports.
func denoSettings(*host) (settings, error) {
	var s settings
	s.caFiles = []string{getenv("DENO_CERT", "SSL_CERT_FILE")}
	for entry := range strings.SplitSeq(strings.TrimSpace(os.Getenv("DENO_AUTH_TOKENS")), ";") {
		if at := strings.LastIndex(entry, "@"); at > 0 {
			header := "Bearer " + entry[:at]
			if user, password, ok := strings.Cut(entry[:at], ":"); ok {
				header = basic(user, password)
			}
			// Deno sends a domain's token to its subdomains too.
			s.credentials = append(s.credentials, credential{host: "." + entry[at+1:], header: header})
		}
	}
	source, err := s.locate("JSR_URL", cmp.Or(os.Getenv("JSR_URL"), "https://jsr.io"))
	s.sources = []index{source}
	return s, err
}
