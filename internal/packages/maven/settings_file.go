package maven

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages/gateway"
)

// A settingsFile is the user's settings.xml, with the global one's entries after its own.
type settingsFile struct {
	XMLName xml.Name `xml:"settings"`
	Offline value    `xml:"offline"`
	Servers []login  `xml:"servers>server"`
	Proxies []struct {
		login
		Active   value `xml:"active"`
		Protocol value `xml:"protocol"`
		Host     value `xml:"host"`
		Port     value `xml:"port"`
		Bypass   value `xml:"nonProxyHosts"`
	} `xml:"proxies>proxy"`
	Mirrors  []mirror  `xml:"mirrors>mirror"`
	Profiles []profile `xml:"profiles>profile"`
	Active   []value   `xml:"activeProfiles>activeProfile"`
}

type login struct {
	ID       value `xml:"id"`
	Username value `xml:"username"`
	Password value `xml:"password"`
	Headers  []struct {
		Name  value `xml:"name"`
		Value value `xml:"value"`
	} `xml:"configuration>httpHeaders>property"`
}

type repository struct {
	ID       value `xml:"id"`
	URL      value `xml:"url"`
	Releases value `xml:"releases>enabled"`
}

type mirror struct {
	repository
	Of      value `xml:"mirrorOf"`
	Blocked value `xml:"blocked"`
}

type profile struct {
	ID         value `xml:"id"`
	Activation struct {
		Default    value     `xml:"activeByDefault"`
		Conditions []element `xml:",any"`
	} `xml:"activation"`
	Repositories []repository `xml:"repositories>repository"`
	ForPlugins   []repository `xml:"pluginRepositories>pluginRepository"`
}

// read adds the file that an option names, or else the usual one if it exists.
func (f *settingsFile) read(h *gateway.Host, named, usual string) error {
	read := h.Text
	if named != "" {
		read = h.Required
	}
	name := cmp.Or(named, usual)
	content, err := read(name)
	if err != nil || content == "" {
		return err
	}
	// Decoding appends to the lists.
	offline := f.Offline
	if broken, ok := errors.AsType[*xmlError](decodeXML([]byte(content), f)); ok {
		// The reason may quote a secret.
		return fmt.Errorf("%s is not valid at line %d", name, broken.line)
	}
	f.Offline = cmp.Or(offline, f.Offline)
	return nil
}

func (l login) read(owner string, expand func(value) string) (user, password string, err error) {
	user, password = expand(l.Username), expand(l.Password)
	_, sealed, _ := strings.Cut(password, "{")
	switch {
	case strings.Contains(user+password, "${"):
		err = fmt.Errorf("the login of %s in Maven's settings.xml uses a variable that has no value here", owner)
	case strings.Contains(sealed, "}") && !strings.Contains(password, `\{`):
		err = fmt.Errorf("the password of %s in Maven's settings.xml is encrypted, which Sandpit cannot read; "+
			"write ${env.NAME} there and set that variable", owner)
	}
	return user, password, err
}

// repositories gives those for libraries and those for plugins, in the order in which Maven asks them.
func (f *settingsFile) repositories(expand func(value) string) (libraries, plugins []repository, err error) {
	seen := map[value]bool{}
	for _, p := range f.Profiles {
		named := slices.ContainsFunc(f.Active, func(id value) bool { return expand(id) == string(p.ID) })
		switch {
		case seen[p.ID], slices.Contains(f.Active, "!"+p.ID), slices.Contains(f.Active, "-"+p.ID):
		case named || p.Activation.Default.isTrue():
			libraries, plugins = slices.Concat(p.Repositories, libraries), slices.Concat(p.ForPlugins, plugins)
		case len(p.Activation.Conditions) > 0 && len(p.Repositories) > 0:
			return nil, nil, fmt.Errorf("the profile %s in Maven's settings.xml has repositories under a condition, "+
				"which Sandpit cannot test; list it in activeProfiles, or set MAVEN_ARGS=-P!%[1]s", p.ID)
		}
		seen[p.ID] = true
	}
	return withCentral(libraries, expand), withCentral(plugins, expand), nil
}

// withCentral keeps the first repository of each id, if it has releases.
func withCentral(listed []repository, expand func(value) string) (used []repository) {
	seen := map[value]bool{}
	for _, r := range append(listed, repository{ID: "central", URL: centralAddress}) {
		if r.URL = value(expand(r.URL)); !seen[r.ID] && !r.Releases.isFalse() {
			used = append(used, r)
		}
		seen[r.ID] = true
	}
	return used
}

// mirrorOf gives what stands for a repository: a mirror of just that one, or else the first whose patterns match.
func (f *settingsFile) mirrorOf(r repository, expand func(value) string) (_ repository, blocked bool) {
	at := slices.IndexFunc(f.Mirrors, func(m mirror) bool { return expand(m.Of) == string(r.ID) })
	if at < 0 {
		at = slices.IndexFunc(f.Mirrors, func(m mirror) bool { return r.matches(expand(m.Of)) })
	}
	if at < 0 {
		return r, false
	}
	m := f.Mirrors[at]
	return repository{ID: m.ID, URL: value(expand(m.URL))}, m.Blocked.isTrue()
}

func (r repository) matches(patterns string) (matched bool) {
	u, err := url.Parse(string(r.URL))
	external := err == nil && u.Scheme != "file" && u.Hostname() != "localhost" && u.Hostname() != "127.0.0.1"
	for pattern := range strings.SplitSeq(patterns, ",") {
		switch strings.TrimSpace(pattern) {
		case "!" + string(r.ID):
			return false
		case string(r.ID):
			return true
		case "*":
			matched = true
		case "external:*":
			matched = matched || external
		case "external:http:*":
			matched = matched || external && u.Scheme == "http"
		}
	}
	return matched
}
