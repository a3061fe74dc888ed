package npm

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
)

// Settings are what npm has been told. Named has the registries for single scopes.
type Settings struct {
	gateway.Settings
	// tag is the dist-tag that stands for "latest".
	tag string
	// replacedHost is replace-registry-host.
	replacedHost string
	// overrides is the JSON of the versions that a request's package.json forces.
	overrides string
	lock      requestLock
	// ignoreScripts and legacyPeers are ignore-scripts and legacy-peer-deps.
	ignoreScripts, legacyPeers bool
}

var public = gateway.PublicHosts{"registry.npmjs.org"}

func settingsOf(q packages.Query) *Settings { return q.Settings.(*Settings) }

func (Ecosystem) ReadSettings(h *gateway.Host) (packages.Settings, error) {
	s, err := ReadSettings(h)
	return &s, err
}

func (Ecosystem) ReadsVariable(name string) bool {
	return gateway.MatchesVariable("NPM_CONFIG_* NODE_EXTRA_CA_CERTS PREFIX DENO_CERT", name)
}

func (Ecosystem) ExpandedVariables() []string {
	var h gateway.Host
	_, _ = npmLayers(&h) // An install says what is wrong with a file.
	return h.Variables
}

func (s *Settings) Key() string {
	parts := s.KeyParts()
	if s.lock.text != "" || s.ignoreScripts || s.legacyPeers {
		parts.Rules = []string{cache.Key(s.lock.text), fmt.Sprint(s.ignoreScripts, s.legacyPeers)}
	}
	return s.Digest(parts)
}

// KeyParts are what Key has besides the common settings and those that only npm itself heeds.
func (s *Settings) KeyParts() gateway.KeyParts {
	return gateway.KeyParts{Tag: s.tag, ReplacedHost: s.replacedHost, Overrides: s.overrides}
}

// ReadSettings reads the operator's .npmrc files and variables.
func ReadSettings(h *gateway.Host) (Settings, error) {
	var s Settings
	s.Named = map[string]gateway.Index{}
	layers, err := npmLayers(h)
	if err != nil {
		return s, err
	}
	values := map[string]string{"registry": "https://registry.npmjs.org"}
	for _, layer := range layers {
		// The two ways to write a cutoff replace each other.
		if layer["before"] != "" || layer["min-release-age"] != "" && layer["min-release-age"] != "null" {
			delete(values, "before")
			delete(values, "min-release-age")
		}
		maps.Copy(values, layer)
	}
	maps.DeleteFunc(values, func(key, value string) bool {
		return value == "null" && key != "registry" || value == "false" && strings.HasSuffix(key, "proxy")
	})
	source, err := s.Locate("npm's registry", values["registry"])
	if err != nil {
		return s, err
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		at := strings.LastIndex(key, ":")
		if at < 0 {
			continue
		}
		prefix, field, value := key[:at], key[at+1:], values[key]
		host, path, _ := strings.Cut(strings.TrimPrefix(prefix, "//"), "/")
		switch {
		case field == "registry" && strings.Contains(prefix, "${"):
			return s, fmt.Errorf("npm's setting %s uses a variable that is not set", key)
		case field == "registry":
			if s.Named[prefix], err = s.Locate("npm's "+key, value); err != nil {
				// As for npm, only that scope's packages fail.
				s.Named[prefix] = gateway.Index{Broken: err}
			}
		case value == "":
		case field == "_authToken", field == "_auth", field == "_password":
			credential := gateway.Credential{Host: host, Path: "/" + path, Header: npmAuthorization(values, prefix)}
			s.Credentials = append(s.Credentials, credential)
			// The usual layout has the login here and the registry in the project's own file.
			if login, _, err := gateway.ParseIndex("", "https:"+prefix); err == nil {
				s.Known = append(s.Known, login)
			}
		case field == "certfile":
			s.CertFile, s.KeyFile = value, cmp.Or(values[prefix+":keyfile"], value)
		}
	}
	s.Sources = []gateway.Index{source}
	s.Proxy = cmp.Or(values["https-proxy"], values["proxy"])
	s.NoProxy = strings.Join(strings.Fields(values["noproxy"]), ",")
	s.CAFiles = []string{values["cafile"], os.Getenv("NODE_EXTRA_CA_CERTS"), os.Getenv("DENO_CERT")}
	s.CAText = strings.ReplaceAll(values["ca"], `\n`, "\n")
	if values["strict-ssl"] == "false" {
		s.Unverified = []string{"*"}
	}
	s.replacedHost = values["replace-registry-host"]
	err = s.addRules("npm's settings", values)
	return s, err
}

// npmAuthorization picks among one registry's logins as npm does.
func npmAuthorization(values map[string]string, prefix string) string {
	if token := values[prefix+":_authToken"]; token != "" {
		return "Bearer " + token
	} else if encoded := values[prefix+":_auth"]; encoded != "" {
		return "Basic " + encoded
	}
	password, _ := base64.StdEncoding.DecodeString(values[prefix+":_password"])
	return gateway.Basic(values[prefix+":username"], string(password))
}

// addRules takes the settings that both the operator and a request may have.
func (s *Settings) addRules(from string, values map[string]string) error {
	// The default scope's registry serves every package that has no other.
	if source, ok := s.Named["@"+strings.TrimPrefix(values["scope"], "@")]; ok {
		s.Sources = []gateway.Index{source}
	}
	isOn := func(key string) bool {
		value, set := values[key]
		return set && value != "false"
	}
	if isOn("offline") {
		s.Offline = cmp.Or(s.Offline, "offline in "+from)
	}
	s.ignoreScripts, s.legacyPeers = s.ignoreScripts || isOn("ignore-scripts"), s.legacyPeers || isOn("legacy-peer-deps")
	if values["tag"] != "latest" {
		s.tag = cmp.Or(s.tag, values["tag"])
	}
	limit, err := gateway.ParseCutoff("before", values["before"], gateway.StartOfUTCDay)
	days := values["min-release-age"]
	byAge := values["before"] == "" && days != ""
	if byAge {
		limit, err = gateway.ParseCount("min-release-age", days, gateway.Day)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", from, err)
	} else if limit.Off() && !byAge {
		return nil
	}
	// Deno reads min-release-age too, in place of its own guard.
	rule := gateway.AgeRule{All: limit, Packages: map[string]gateway.Cutoff{}, ReplacesDefault: byAge}
	for pattern := range strings.FieldsSeq(strings.ReplaceAll(values["min-release-age-exclude"], ",", " ")) {
		rule.Packages[pattern] = gateway.Cutoff{}
	}
	s.AddAge(rule)
	return CheckPatterns(from, len(rule.Packages))
}

// CheckPatterns bounds a list that every package's name is compared with.
func CheckPatterns(from string, count int) error {
	const most = 1000
	if count > most {
		return fmt.Errorf("%s: a setting may name at most %d packages", from, most)
	}
	return nil
}

// registryOf gives the registry that a package comes from.
func (s *Settings) registryOf(name string) gateway.Index {
	scope, _, _ := strings.Cut(name, "/")
	if source, ok := s.Named[scope]; ok {
		return source
	}
	return s.Sources[0]
}
