package registry

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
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
		if layer["before"] != "" || layer["min-release-age"] != "" {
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
	if err := s.addNPMRules("npm's settings", values); err != nil {
		return s, err
	}
	if len(s.ages) == 0 && values["min-release-age"] != "" {
		s.ages = []ageRule{{}}
	}
	if len(s.ages) > 0 {
		s.ages[0].replacesDefault = values["min-release-age"] != "" && values["before"] == ""
	}
	return s, nil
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
	if days := values["min-release-age"]; values["before"] == "" && days != "" {
		limit, err = parseCount("min-release-age", days, day)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", from, err)
	}
	if limit.off() {
		return nil
	}
	rule := ageRule{all: limit, packages: map[string]cutoff{}}
	for pattern := range strings.FieldsSeq(strings.ReplaceAll(values["min-release-age-exclude"], ",", " ")) {
		rule.packages[pattern] = cutoff{}
	}
	s.addAge(rule)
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

// addNpmrc applies a request's .npmrc. It gets none of the host's variables, and its logins are not used.
func (s *settings) addNpmrc(content string) error {
	values := parseNpmrc(content, func(text string) string { return text })
	maps.DeleteFunc(values, func(_, value string) bool { return value == "null" })
	s.scopes = maps.Clone(s.scopes)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		scope, isScoped := strings.CutSuffix(key, ":registry")
		if !isScoped && key != "registry" || isPublic(values[key]) {
			continue
		}
		source, err := s.configured(".npmrc", values[key])
		switch {
		case err != nil:
			return err
		case isScoped:
			s.scopes[scope] = source
		default:
			s.sources = []index{source}
		}
	}
	return s.addNPMRules(".npmrc", values)
}

// addDenoConfig applies the minimumDependencyAge of a request's deno.json.
func (s *settings) addDenoConfig(content string) error {
	const name = "minimumDependencyAge"
	if !strings.Contains(content, name) {
		return nil
	}
	var config struct{ MinimumDependencyAge any }
	if json.Unmarshal([]byte(content), &config) != nil {
		return errors.New("deno.json has " + name + ", which Sandpit reads only from plain JSON; remove the file's comments")
	}
	value, rule := config.MinimumDependencyAge, ageRule{packages: map[string]cutoff{}}
	if table, ok := value.(map[string]any); ok {
		excluded, _ := table["exclude"].([]any)
		for _, specifier := range excluded {
			rule.packages[strings.TrimPrefix(fmt.Sprint(specifier), "npm:")] = cutoff{}
		}
		value = table["age"]
	}
	if value == nil {
		return nil
	}
	var err error
	if rule.all, err = parseCount(name, fmt.Sprint(value), time.Minute); err != nil {
		rule.all, err = parseCutoff(name, fmt.Sprint(value), startOfUTCDay)
	}
	s.addAge(rule)
	return err
}
