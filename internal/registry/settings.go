package registry

import (
	"encoding/base64"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
)

// settings are what one ecosystem's own tools have been told. They do not change once they are read.
type settings struct {
	// sources are the indexes, in the order in which they are asked.
	sources []index
	// scopes are npm's registries for single scopes.
	scopes map[string]index
	// links are pip's find-links: folders and pages of files.
	links []index
	// known are all the indexes that the operator's settings name, in use or not. A request may choose among them.
	known []index
	// pinned gives the one index of each Python project that uv's sources name.
	pinned map[string]index
	// barred says why a package cannot come from an index, by its name or a pattern.
	barred map[string]string
	// ages must all hold for a release to be offered.
	ages []ageRule
	// offline is the setting that forbids the network, if any.
	offline string
	// tag is the npm dist-tag that stands for "latest".
	tag string
	// replacedHost is npm's replace-registry-host.
	replacedHost string
	// overrides is the JSON of the versions that a request's package.json forces.
	overrides string
	// cargo is the operator's config, which a request's is merged with.
	cargo cargoConfig
	// goEnv holds the choices of what to check and what to keep private, for the go command.
	goEnv []string
	// private are the patterns of the Go modules that no proxy may be asked for.
	private string
	// sumdbName is what proxies know the checksum database as. It is empty if they are not to be asked.
	sumdbName string
	// sumdb is the checksum database's own address, for proxies that do not relay it.
	sumdb  index
	python PythonRules

	connection
}

// A connection says how to reach the indexes. It has no bearing on which package is chosen.
type connection struct {
	credentials []credential
	// netrc says that the tool also takes logins from .netrc.
	netrc          bool
	proxy, noProxy string
	// httpProxy and httpsProxy are for one scheme each, and come before proxy.
	httpProxy, httpsProxy string
	// caFiles are files, or folders of them.
	caFiles           []string
	caText            string
	certFile, keyFile string
	// unverified are the hosts whose certificates the user has chosen not to check.
	unverified []string
}

// A credential is the Authorization header for the URLs of one host under one path.
type credential struct{ host, path, header string }

// covers compares hosts as the tools do, for which "Host:443" is "host". One that begins with a dot includes its subdomains.
func (c credential) covers(u *url.URL) bool {
	usual := map[string]string{"https": ":443", "http": ":80"}[u.Scheme]
	own, host := strings.TrimSuffix(strings.ToLower(c.host), usual), strings.TrimSuffix(strings.ToLower(u.Host), usual)
	return own == host || strings.HasPrefix(own, ".") && strings.HasSuffix("."+host, own)
}

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// authorization prefers the credential with the longest matching path, then the
// first for the host, as files often lie beside an index and not under it.
func (s *settings) authorization(u *url.URL) string {
	if u.Scheme != "https" && !s.plain(u.Host) {
		return ""
	}
	header, best := "", -1
	for _, c := range s.credentials {
		if !c.covers(u) {
			continue
		}
		score := 0
		if strings.HasPrefix(u.Path+"/", strings.TrimSuffix(c.path, "/")+"/") {
			score = 1 + len(c.path)
		}
		if score > best {
			header, best = c.header, score
		}
	}
	return header
}

// plain says whether the user chose to reach a host without TLS.
func (s *settings) plain(host string) bool {
	return slices.ContainsFunc(s.known, func(i index) bool { return i.Scheme == "http" && i.Host == host })
}

// whyBarred gives the reason that a package cannot come from an index, if there is one.
func (s *settings) whyBarred(name string) string {
	for _, pattern := range slices.Sorted(maps.Keys(s.barred)) {
		if matches(pattern, name) {
			return s.barred[pattern]
		}
	}
	return ""
}

// bar leaves alone the map that it had, which the operator's settings share with each request's.
func (s *settings) bar(reasons map[string]string) {
	maps.Copy(reasons, s.barred)
	s.barred = reasons
}

func matches(pattern, name string) bool {
	matched, _ := path.Match(pattern, name)
	return matched
}
