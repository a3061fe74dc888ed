package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/sandpit/sandpit/internal/cache"
)

// PackageRules decide which packages may be installed, and are as in packages.Options.
// A sandbox sees all that was installed under the same rules, and nothing else.
type PackageRules struct {
	Allow, ImportHosts []string
	AsOf               time.Time
}

func (r PackageRules) key() string {
	set := func(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }
	return fmt.Sprintf("%t %q %q %s", r.Allow == nil, set(r.Allow), set(r.ImportHosts), r.AsOf.UTC().Format(time.RFC3339Nano))
}

// area holds r's packages, where store are the rules of cache.Packages.
func (r PackageRules) area(store PackageRules) cache.Area {
	if r.key() == store.key() {
		return cache.Packages
	}
	return cache.Partition(r.key())
}

// covers says that r surely allows all that other does.
func (r PackageRules) covers(other PackageRules) bool {
	hasAll := func(list, wanted []string) bool { return len(union(list, wanted)) == len(list) }
	return (r.Allow == nil || other.Allow != nil && hasAll(r.Allow, other.Allow)) &&
		hasAll(r.ImportHosts, other.ImportHosts) &&
		(r.AsOf.IsZero() || !other.AsOf.IsZero() && !r.AsOf.Before(other.AsOf))
}

// SharesPackages says whether the programs of two policies see the same installed packages.
func (p *Policy) SharesPackages(other *Policy) bool { return p.area == other.area }

// Allows says whether a language's programs may declare a package.
func (p *Policy) Allows(language, dependency string) bool {
	l, err := p.engine.Lookup(p, language)
	return err == nil && p.packages.Allows(l, dependency)
}
