package gateway

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
)

// A Credential is the Authorization header for the URLs of one host under one path.
type Credential struct{ Host, Path, Header string }

// covers compares hosts as the tools do, for which "Host:443" is "host". One that begins with a dot includes its subdomains.
func (c Credential) covers(u *url.URL) bool {
	usual := map[string]string{"https": ":443", "http": ":80"}[u.Scheme]
	own, host := strings.TrimSuffix(strings.ToLower(c.Host), usual), strings.TrimSuffix(strings.ToLower(u.Host), usual)
	return own == host || strings.HasPrefix(own, ".") && strings.HasSuffix("."+host, own)
}

// Basic gives the Authorization header for a login.
func Basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// authorization prefers the credential with the longest matching path, then the
// first for the host, as files often lie beside an index and not under it.
func (s *Settings) authorization(u *url.URL) string {
	if u.Scheme != "https" && !s.allowsHTTP(u.Host) {
		return ""
	}
	header, best := "", -1
	for _, c := range s.Credentials {
		if !c.covers(u) {
			continue
		}
		score := 0
		if strings.HasPrefix(u.Path+"/", strings.TrimSuffix(c.Path, "/")+"/") {
			score = 1 + len(c.Path)
		}
		if score > best {
			header, best = c.Header, score
		}
	}
	return header
}

// allowsHTTP says whether the user chose to reach a host without TLS.
func (s *Settings) allowsHTTP(host string) bool {
	return slices.ContainsFunc(s.Known, func(i Index) bool { return i.Scheme == "http" && i.Host == host })
}
