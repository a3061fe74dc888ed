package registry

import (
	"cmp"
	"os"
	"strings"
)

// denoSettings serve JSR and URL imports.
func denoSettings() (settings, error) {
	var s settings
	s.addCAFile(getenv("DENO_CERT", "SSL_CERT_FILE"))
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
	err := s.addSources(cmp.Or(os.Getenv("JSR_URL"), "https://jsr.io"))
	return s, err
}
