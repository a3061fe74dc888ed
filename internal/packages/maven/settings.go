package maven

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/filecache"
	"github.com/sandpit/sandpit/internal/packages/gateway"
)

const centralAddress = "https://repo.maven.apache.org/maven2/"

var public = gateway.PublicHosts{"repo.maven.apache.org", "repo1.maven.org"}

// settings are what Maven has been told. The sources are its repositories, each replaced by its mirror.
type settings struct {
	gateway.Settings
	// ownJars are those of the operator's Maven, if that can resolve.
	ownJars []string
	project project
}

func (Ecosystem) ReadSettings(h *gateway.Host) (packages.Settings, error) {
	s, err := readSettings(h)
	return &s, err
}

func (Ecosystem) ReadsVariable(name string) bool {
	return gateway.MatchesVariable("MAVEN_HOME M2_HOME MAVEN_ARGS MAVEN_OPTS", name)
}

func (Ecosystem) ExpandedVariables() []string {
	h := &gateway.Host{Inputs: &filecache.Inputs{}}
	_, _ = readSettings(h) // An install reports the error.
	return h.Variables
}

func (s *settings) Key() string {
	if len(s.project.specs)+len(s.project.Managed) == 0 {
		return s.Digest(gateway.KeyParts{})
	}
	return s.Digest(gateway.KeyParts{Rules: []string{string(s.project.encode())}})
}

func readSettings(h *gateway.Host) (s settings, err error) {
	home := findMaven(h)
	s.ownJars = usableJars(h, home)
	options, err := readOptions(h)
	if err != nil {
		return s, err
	}
	userHome := cmp.Or(options.properties["user.home"], gateway.InHome())
	var file settingsFile
	// The user's come first, and so win.
	for _, names := range [][2]string{
		{options.userFile, gateway.Under(userHome, ".m2", "settings.xml")},
		{options.globalFile, gateway.Under(home, "conf", "settings.xml")},
	} {
		if err := file.read(h, names[0], names[1]); err != nil {
			return s, err
		}
	}
	for _, id := range options.profiles {
		file.Active = append(file.Active, value(id))
	}
	expand := func(v value) string {
		return interpolate(v, func(name string) (string, bool) {
			if variable, ok := strings.CutPrefix(name, "env."); ok {
				h.Variables = append(h.Variables, variable)
				return os.LookupEnv(variable)
			} else if name == "user.home" {
				return userHome, true
			}
			found, ok := options.properties[name]
			return found, ok
		})
	}
	if options.offline || value(expand(file.Offline)).isTrue() {
		s.Offline = "Maven's offline setting"
	}
	s.CAFiles = []string{os.Getenv("SSL_CERT_FILE")}
	return s, errors.Join(s.addProxies(file, options.properties, expand), s.addSources(file, expand))
}

// findMaven gives the folder of the operator's Maven, or "".
func findMaven(h *gateway.Host) string {
	homes := append(gateway.Prefixes("mvn"), os.Getenv("MAVEN_HOME"), os.Getenv("M2_HOME"),
		gateway.InHome(".sdkman", "candidates", "maven", "current"), "/usr/share/maven")
	for _, prefix := range homes {
		// Homebrew's mvn is a script that starts the one in libexec.
		for _, home := range []string{prefix, gateway.Under(prefix, "libexec")} {
			if found, _ := h.Exists(gateway.Under(home, "bin", "m2.conf")); found {
				return home
			}
		}
	}
	return ""
}

// usableJars gives none for a Maven whose API resolver/Resolve.java is not written for, or that a program could have changed.
func usableJars(h *gateway.Host, home string) []string {
	if core, _ := filepath.Glob(gateway.Under(home, "lib", "maven-core-3.[89x].*")); len(core) == 0 {
		return nil
	}
	lib, _ := filepath.Glob(filepath.Join(home, "lib", "*.jar"))
	boot, _ := filepath.Glob(filepath.Join(home, "boot", "*.jar"))
	jars := append(lib, boot...)
	for _, jar := range jars {
		if found, _ := h.Exists(jar); !found || h.Writable != nil && h.Writable(jar) {
			return nil
		}
	}
	return jars
}

func (s *settings) addSources(file settingsFile, expand func(value) string) error {
	wanted, forPlugins, err := file.repositories(expand)
	if err != nil {
		return err
	}
	for _, r := range wanted {
		r, blocked := file.mirrorOf(r, expand)
		if blocked {
			continue
		}
		source, err := s.Locate(fmt.Sprintf("the address of %s in Maven's settings.xml", r.ID), string(r.URL))
		if err == nil {
			err = s.addLogin(file, r.ID, source, expand)
		}
		if err != nil {
			return err
		}
		s.Sources = append(s.Sources, source)
	}
	if s.Sources = gateway.Distinct(s.Sources); len(s.Sources) == 0 {
		return errors.New("every repository is blocked or disabled in Maven's settings.xml")
	}
	// The gateway cannot tell a plugin from a library.
	isPublic := func(r repository) bool {
		r, blocked := file.mirrorOf(r, expand)
		return !blocked && public.HasAddress(string(r.URL))
	}
	if slices.ContainsFunc(s.Sources, public.Has) && !slices.ContainsFunc(forPlugins, isPublic) {
		return errors.New("libraries come from Maven Central in Maven's settings.xml, but plugins do not; " +
			"give both the same repositories, or use a mirror")
	}
	return nil
}

func (s *settings) addLogin(file settingsFile, id value, source gateway.Index, expand func(value) string) error {
	at := slices.IndexFunc(file.Servers, func(l login) bool { return l.ID == id })
	if at < 0 {
		return nil
	}
	server, header := file.Servers[at], ""
	if server.Username != "" {
		user, password, err := server.read("the server "+string(id), expand)
		if err != nil {
			return err
		}
		header = gateway.Basic(user, password)
	}
	for _, h := range server.Headers {
		if !strings.EqualFold(string(h.Name), "Authorization") {
			return fmt.Errorf("the server %s in Maven's settings.xml has the header %s, and Sandpit sends only Authorization; "+
				"give it a username and a password", id, h.Name)
		}
		header = expand(h.Value)
	}
	if header != "" {
		s.Credentials = append(s.Credentials, gateway.Credential{Host: source.Host, Path: source.Path, Header: header})
	}
	return nil
}

// addProxies takes the JVM's proxies, and over those the first active one of the file's for each protocol.
func (s *settings) addProxies(file settingsFile, properties map[string]string, expand func(value) string) error {
	proxies, bypass := map[string]string{}, properties["http.nonProxyHosts"]
	for _, protocol := range []string{"http", "https"} {
		if host := properties[protocol+".proxyHost"]; host != "" {
			proxies[protocol] = "http://" + net.JoinHostPort(host, cmp.Or(properties[protocol+".proxyPort"], "80"))
		}
	}
	own := map[string]string{}
	for _, p := range file.Proxies {
		protocol := strings.ToLower(cmp.Or(expand(p.Protocol), "http"))
		if value(expand(p.Active)).isFalse() || own[protocol] != "" {
			continue
		} else if protocol != "http" && protocol != "https" {
			return fmt.Errorf("a proxy in Maven's settings.xml has the protocol %s; Sandpit knows http and https", protocol)
		}
		address := url.URL{Scheme: "http", Host: net.JoinHostPort(expand(p.Host), cmp.Or(expand(p.Port), "8080"))}
		if p.Username != "" {
			user, password, err := p.read("a proxy", expand)
			if err != nil {
				return err
			}
			address.User = url.UserPassword(user, password)
		}
		own[protocol], bypass = address.String(), bypass+"|"+expand(p.Bypass)
	}
	// Maven uses the proxy for http where there is none for https.
	if own["https"] == "" && own["http"] != "" {
		own["https"] = own["http"]
	}
	maps.Copy(proxies, own)
	s.HTTPProxy, s.HTTPSProxy, s.NoProxy = proxies["http"], proxies["https"], strings.ReplaceAll(bypass, "|", ",")
	return nil
}
