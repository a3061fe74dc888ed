package registry

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

func npmSettings(h *host) (settings, error) {
	s := settings{scopes: map[string]index{}}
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
	source, err := s.locate("npm's registry", values["registry"])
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
			if s.scopes[prefix], err = s.locate("npm's "+key, value); err != nil {
				// As for npm, only that scope's packages fail.
				s.scopes[prefix] = index{broken: err}
			}
		case value == "":
		case field == "_authToken", field == "_auth", field == "_password":
			s.credentials = append(s.credentials, credential{host, "/" + path, npmAuthorization(values, prefix)})
			// The usual layout has the login here and the registry in the project's own file.
			if login, _, err := parseIndex("", "https:"+prefix); err == nil {
				s.known = append(s.known, login)
			}
		case field == "certfile":
			s.certFile, s.keyFile = value, cmp.Or(values[prefix+":keyfile"], value)
		}
	}
	s.sources = []index{source}
	s.proxy = cmp.Or(values["https-proxy"], values["proxy"])
	s.noProxy = strings.Join(strings.Fields(values["noproxy"]), ",")
	s.caFiles = []string{values["cafile"], os.Getenv("NODE_EXTRA_CA_CERTS"), os.Getenv("DENO_CERT")}
	s.caText = strings.ReplaceAll(values["ca"], `\n`, "\n")
	if values["strict-ssl"] == "false" {
		s.unverified = []string{"*"}
	}
	s.replacedHost = values["replace-registry-host"]
	err = s.addNPMRules("npm's settings", values)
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
	return basic(values[prefix+":username"], string(password))
}

// addNPMRules takes the settings that both the operator and a request may have.
func (s *settings) addNPMRules(from string, values map[string]string) error {
	// The default scope's registry serves every package that has no other.
	if source, ok := s.scopes["@"+strings.TrimPrefix(values["scope"], "@")]; ok {
		s.sources = []index{source}
	}
	if value, set := values["offline"]; set && value != "false" {
		s.offline = cmp.Or(s.offline, "offline in "+from)
	}
	if values["tag"] != "latest" {
		s.tag = cmp.Or(s.tag, values["tag"])
	}
	limit, err := parseCutoff("before", values["before"], startOfUTCDay)
	days := values["min-release-age"]
	byAge := values["before"] == "" && days != ""
	if byAge {
		limit, err = parseCount("min-release-age", days, day)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", from, err)
	} else if limit.off() && !byAge {
		return nil
	}
	// Deno reads min-release-age too, in place of its own guard.
	rule := ageRule{all: limit, packages: map[string]cutoff{}, replacesDefault: byAge}
	for pattern := range strings.FieldsSeq(strings.ReplaceAll(values["min-release-age-exclude"], ",", " ")) {
		rule.packages[pattern] = cutoff{}
	}
	s.addAge(rule)
	return checkPatterns(from, len(rule.packages))
}

// checkPatterns bounds a list that every package's name is compared with.
func checkPatterns(from string, count int) error {
	const most = 1000
	if count > most {
		return fmt.Errorf("%s: a setting may name at most %d packages", from, most)
	}
	return nil
}

// parseCount reads an age that is a number of units.
func parseCount(name, value string, unit time.Duration) (cutoff, error) {
	count, err := strconv.ParseFloat(value, 64)
	if err != nil || !(count >= 0) {
		return cutoff{}, fmt.Errorf("%s is not a number", name)
	}
	return cutoff{setting: name + " = " + value, age: times(count, unit)}, nil
}
