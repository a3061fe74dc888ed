package cargo

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"os"
	"slices"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
)

// The names of a request's settings in a packages.Project.
const (
	configFile  = ".cargo/config"
	addedCrates = "the crates named outside a Cargo.toml"
)

var settingsFile = packages.SettingsFile{Name: configFile, Alternative: configFile + ".toml", TOML: true, Words: []string{"="}}

func (e Ecosystem) ReadProject(p *packages.Project, need packages.Need) {
	if need.Runtime.Language.Packages == e.Name() {
		p.Set(addedCrates, slices.Concat(need.Declared, need.Imports))
	} else {
		p.Set(addedCrates, "")
	}
	p.Take(need, settingsFile)
	takeLock(p, need)
}

func (s *settings) With(p packages.Project) (packages.Settings, error) {
	own := *s
	if own.lock = lockOf(p); own.lock.unread != nil {
		return nil, own.lock.unread
	}
	return &own, own.addProject(p)
}

func (s *settings) SameFor(names iter.Seq[string], operators packages.Settings) bool {
	for name := range names {
		if s.WhyBarred(name) != "" {
			return false
		}
	}
	rest, operator := *s, operators.(*settings)
	rest.Barred = operator.Barred
	return rest.Key() == operator.Key()
}

// addProject applies a request's .cargo/config.toml, which may refer to the operator's sources by name.
func (s *settings) addProject(project packages.Project) error {
	const from = ".cargo/config.toml"
	config := maps.Clone(s.config)
	if content := project.Text(configFile); content != "" {
		var table map[string]any
		if _, err := gateway.DecodeTOML(from, content, &table); err != nil {
			return err
		} else if table["include"] != nil {
			return fmt.Errorf("%s has include, which Sandpit cannot honour; remove it", from)
		}
		config.add("", table)
		if err := s.apply(from, config); err != nil {
			return err
		}
	}
	// "cargo add" takes a crate from the default registry, while a Cargo.toml means crates.io.
	name := cmp.Or(os.Getenv("CARGO_REGISTRY_DEFAULT"), config.get("registry.default"), "crates-io")
	if project.Value(addedCrates) != nil && name != "crates-io" && public.Has(s.Sources[0]) {
		return fmt.Errorf("crates would come from crates.io, though Cargo's registry.default is %s; "+
			"list them in a Cargo.toml if that is meant, or make that registry replace crates.io", name)
	}
	return nil
}
