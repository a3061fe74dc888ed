package gateway

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
)

// KeyParts are what an ecosystem's own settings add to their key.
// The fields' order and their empty forms are part of the cache's format. A new ecosystem uses Rules.
type KeyParts struct {
	// Second are the settings of a second kind of package.
	Second                       Settings
	Tag, ReplacedHost, Overrides string
	Env                          []string
	Rules                        []string
}

// Digest changes with the indexes and with the rules that choose versions, but not with credentials or proxies.
func (s *Settings) Digest(own KeyParts) string {
	if own.Rules == nil {
		own.Rules = []string{"false", "", ""}
	}
	return digest(s.describeIndexes(), own.Second.describeIndexes(), s.Barred, s.Ages,
		own.Tag, own.ReplacedHost, own.Overrides, own.Env, own.Rules)
}

// IndexDigest changes with the indexes alone.
func (s *Settings) IndexDigest() string { return digest(s.describeIndexes(), []string{}) }

func (s *Settings) describeIndexes() (lines []string) {
	add := func(role string, i Index) {
		lines = append(lines, fmt.Sprint(role, " ", i.Address(), " ", i.Ranked, i.AbsentOn, i.Optional))
	}
	for _, i := range s.Sources {
		add("index", i)
	}
	for _, i := range s.Links {
		add("links", i)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Named)) {
		add(name, s.Named[name])
	}
	return lines
}

func digest(values ...any) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", values)))[:20]
}
