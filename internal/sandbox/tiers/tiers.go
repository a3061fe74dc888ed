// Package tiers lists the isolation tiers, and knows which work on this host. It finds
// out by probing, and remembers on disk so that a short-lived process need not.
package tiers

import (
	"runtime"
	"slices"

	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/container"
	"github.com/sandpit/sandpit/internal/sandbox/landlock"
	"github.com/sandpit/sandpit/internal/sandbox/namespaces"
	"github.com/sandpit/sandpit/internal/sandbox/unconfined"
)

// All returns every tier, the best first. A new tier needs a line here and nowhere else.
func All() []sandbox.Tier {
	return []sandbox.Tier{
		namespaces.Tier,
		landlock.Tier,
		container.Tier,
		unconfined.Tier,
	}
}

// The values of the isolation setting that are no tier's name.
const (
	// Auto is the best tier that works and confines.
	Auto = "auto"
	// PreferContainer is Auto with the tiers that have images first.
	PreferContainer = "prefer-container"
)

// Lookup finds a tier by name.
func Lookup(name string) (sandbox.Tier, bool) {
	for _, tier := range All() {
		if tier.Name == name {
			return tier, true
		}
	}
	return sandbox.Tier{}, false
}

// Traits returns those of the named tier. They are zero for any other setting.
func Traits(name string) sandbox.Traits {
	tier, _ := Lookup(name)
	return tier.Traits
}

// Unconfined says whether an isolation setting lets programs run without a sandbox.
func Unconfined(setting string) bool {
	tier, found := Lookup(setting)
	return found && !tier.Confines
}

// Settings lists the values of the isolation setting that users are offered.
func Settings() []string {
	settings := []string{Auto}
	for _, tier := range All() {
		settings = append(settings, tier.Name)
	}
	return settings
}

// Candidates lists the tiers that a setting allows, the best first. An unknown setting allows none.
func Candidates(setting string) []sandbox.Tier {
	all := All()
	switch setting {
	case Auto:
		return slices.DeleteFunc(all, func(t sandbox.Tier) bool { return !t.Confines || !t.AnySystem && runtime.GOOS != "linux" })
	case PreferContainer:
		withImages := slices.DeleteFunc(All(), func(t sandbox.Tier) bool { return !t.Confines || !t.Images })
		return append(withImages, slices.DeleteFunc(all, func(t sandbox.Tier) bool { return !t.Confines || t.Images })...)
	}
	return slices.DeleteFunc(all, func(t sandbox.Tier) bool { return t.Name != setting })
}
