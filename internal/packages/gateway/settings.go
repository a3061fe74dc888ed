package gateway

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// Settings are the part of what the user has told a package tool that all ecosystems have in common.
// Each embeds them in its own. They do not change once they are read: a request's are made from a copy.
type Settings struct {
	// Sources are the indexes, in the order in which they are asked.
	Sources []Index
	// Links are folders and pages of files.
	Links []Index
	// Named are the indexes that serve a single package or scope, by its name.
	Named map[string]Index
	// Known are all the indexes that the operator's settings name, in use or not. A request may choose among them.
	Known []Index
	// Barred says why a package cannot come from an index, by its name or a pattern.
	Barred map[string]string
	// Ages must all hold for a release to be served.
	Ages []AgeRule
	// Offline is the setting that forbids the network, if any.
	Offline string

	Connection
}

// Locate reads an address of the operator's, and moves any credentials in it to s.
func (s *Settings) Locate(setting, address string) (Index, error) {
	i, user, err := ParseIndex(setting, address)
	if err != nil {
		return i, err
	}
	if user != nil {
		password, _ := user.Password()
		s.Credentials = append(s.Credentials, Credential{i.Host, i.Path, Basic(user.Username(), password)})
	}
	s.Known = append(s.Known, i)
	return i, nil
}

// Configured gives the operator's index at an address that a request names. The request's own credentials are not used.
func (s *Settings) Configured(setting, address string) (Index, error) {
	i, _, err := ParseIndex(setting, withoutLogin(address))
	if err != nil {
		return i, err
	}
	if at := slices.IndexFunc(s.Known, i.Same); at >= 0 {
		return s.Known[at], nil
	}
	return i, fmt.Errorf("%s names an index on %s that the operator has not configured; "+
		"remove it, or have the operator add it to this host's package settings", setting, i.Label())
}

// withoutLogin works on the text, since a login such as "me:${TOKEN}" is not valid in a URL.
func withoutLogin(address string) string {
	scheme, rest, isURL := strings.Cut(address, "://")
	authority, _, _ := strings.Cut(rest, "/")
	if !isURL {
		return address
	}
	return scheme + "://" + rest[strings.LastIndex(authority, "@")+1:]
}

// WhyBarred gives the reason that a package cannot come from an index, if there is one.
func (s *Settings) WhyBarred(name string) string {
	for _, pattern := range slices.Sorted(maps.Keys(s.Barred)) {
		if matches(pattern, name) {
			return s.Barred[pattern]
		}
	}
	return ""
}

// Bar leaves alone the map that it had, which the operator's settings share with each request's.
func (s *Settings) Bar(reasons map[string]string) {
	maps.Copy(reasons, s.Barred)
	s.Barred = reasons
}

func matches(pattern, name string) bool {
	matched, _ := path.Match(pattern, name)
	return matched
}
