package packages

import (
	"cmp"
	"context"
	"slices"

	"github.com/sandpit/sandpit/internal/toolchain"
)

// MaxSpecs bounds the packages that one call names and imports.
const MaxSpecs = 1000

// A Need is all that one call says about packages.
type Need struct {
	Runtime *toolchain.Runtime
	// Program's files may hold manifests and settings.
	Program *toolchain.Program
	// Declared are the request's dependencies.
	Declared []string
	// Optional are dependencies that the program can do without, written as Declared are.
	Optional []string
	// Imports are those that the language's driver found, without standard and local ones.
	Imports []string
	// Script is the TOML of a script block (PEP 723).
	Script string
	// HostPackages says that the program also sees the packages beside the host's interpreter, which need no install.
	HostPackages bool
	// Session is nil for a single run. Otherwise it takes over the resolved Environment.
	Session *Session
	// Omit is what the readers of manifests and settings are to leave out. Resolve sets it.
	Omit Omission
	// SkipLocks has them pass over lock files, which --no-install may keep from being honoured. Resolve sets it too.
	SkipLocks bool

	// pin is what a session has of the language's own ecosystem. The result holds all of it, at the same versions.
	pin     *Part
	project Project
	source  source
	// runtimeOf is set for a Warner.
	runtimeOf func(Ecosystem) (*toolchain.Runtime, error)
}

// recall fills in the need's private fields, from its files and its session.
func (m *Manager) recall(need Need) Need {
	var earlier Project
	need.source = m.sourceOf(need.Runtime.Language)
	if s := need.Session; s != nil {
		need.pin, earlier = s.pin(need.source.own, false), s.project
	}
	need.project = m.readProject(need, earlier)
	return need
}

// Project gives the call's settings, over those of its session's earlier calls.
func (need Need) Project() Project { return need.project }

// SessionPackages gives the versions of the packages that the call's session already has.
func (need Need) SessionPackages() map[string]string {
	if need.pin == nil {
		return nil
	}
	return need.pin.Packages
}

// SessionVersions is SessionPackages for the packages of one kind's ecosystem, which may be a foreign one.
func (need Need) SessionVersions(kind *Kind) map[string]string {
	pin := need.pin
	if !installs(need.source.own, kind) {
		e, _ := need.source.cutPrefix(kind.Name + ":")
		pin = need.Session.pin(e, true)
	}
	if pin == nil {
		return nil
	}
	return pin.Packages
}

// wanted gathers a call's specs. Dependencies override the manifests, and both override what is inferred.
func (m *Manager) wanted(need Need) ([]Spec, error) {
	source := need.source
	specs, err := m.parse(need.Runtime.Language, need.Declared)
	if err != nil {
		return nil, err
	}
	listed, err := source.readManifests(need)
	if err != nil {
		return nil, err
	}
	if len(listed)+len(need.Imports) > 20*MaxSpecs {
		return nil, TooManySpecs()
	}
	specs = Overlay(specs, listed)
	if importer, ok := source.own.(Importer); ok {
		foreign := slices.DeleteFunc(slices.Clone(specs), func(s Spec) bool { return installs(source.own, s.Kind) })
		specs = append(foreign, importer.AddImports(need, specsOf(source.own, specs))...)
	}
	optional, err := m.parse(need.Runtime.Language, need.Optional)
	if err != nil {
		return nil, err
	}
	for i := range optional {
		optional[i].Origin = Guessed
	}
	if specs = Canonical(Overlay(specs, optional)); len(specs) > MaxSpecs {
		return nil, TooManySpecs()
	}
	return specs, nil
}

// Warnings say what the request's files ask for that will not be done.
func (m *Manager) Warnings(ctx context.Context, need Need) (all []string) {
	if len(need.Files()) == 0 {
		return nil
	}
	need.project.folder = need.projectFolder()
	if len(need.Files()) > 1 {
		need = m.recall(need)
	}
	need.runtimeOf = func(e Ecosystem) (*toolchain.Runtime, error) { return m.runtimeFor(ctx, need.Runtime, e) }
	for _, e := range m.sourceOf(need.Runtime.Language).listed {
		if warner, ok := e.(Warner); ok {
			all = append(all, warner.Warnings(need)...)
		}
	}
	return all
}

// VersionOf gives a Warner the version of the toolchain that its packages are installed for, or "" if that is not known.
func (need Need) VersionOf(e Ecosystem) string {
	rt, err := need.runtimeOf(e)
	if err != nil {
		return ""
	}
	return rt.Version
}

// MissingImports gives the packages that a failed build's output names, apart from need's own imports.
func (m *Manager) MissingImports(need Need, diagnostics string) []string {
	importer, ok := m.sourceOf(need.Runtime.Language).own.(LateImporter)
	if !ok {
		return nil
	}
	isKnown := func(name string) bool { return slices.Contains(need.Imports, name) }
	return slices.DeleteFunc(importer.MissingImports(need, diagnostics), isKnown)
}

// Overlay adds the weak specs whose packages no strong one names. To name a package again does not lose its hashes.
func Overlay(strong, weak []Spec) []Spec {
	all := slices.Clip(strong)
	for _, s := range weak {
		overrides := func(other Spec) bool {
			if other.Kind != s.Kind || other.Name != s.Name {
				return false
			}
			agrees := other.Version == "" || other.Version == s.Version || s.Kind.satisfies(s.ExactVersion(), other.Version)
			return !s.Hashed() || !agrees
		}
		if !slices.ContainsFunc(strong, overrides) {
			all = append(all, s)
		}
	}
	return all
}

// Canonical sorts specs and keeps the surest of those that are alike.
func Canonical(specs []Spec) []Spec {
	slices.SortFunc(specs, func(a, b Spec) int {
		return cmp.Or(cmp.Compare(a.Kind.Name, b.Kind.Name), cmp.Compare(a.String(), b.String()),
			slices.Compare(a.Hashes, b.Hashes), cmp.Compare(a.Origin, b.Origin))
	})
	return slices.CompactFunc(specs, Spec.Same)
}
