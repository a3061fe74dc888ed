package packages

import (
	"iter"
	"path/filepath"
	"slices"
	"time"

	"github.com/sandpit/sandpit/internal/packages/filecache"
	"github.com/sandpit/sandpit/internal/packages/gateway"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// Settings say where one ecosystem's packages come from, and which versions may be chosen.
// They embed gateway.Settings, and do not change once they are read.
type Settings interface {
	// Key changes with the indexes and with the rules that choose versions, but not with credentials or proxies.
	Key() string
	// WhyBarred gives the reason that a package cannot come from an index, if there is one.
	WhyBarred(name string) string
	// AddAge is only for settings that are being read.
	AddAge(rule gateway.AgeRule)
	// With gives a copy of the operator's settings with a request's own added. They may choose among the
	// operator's indexes, and may tighten the operator's rules but not loosen them. Its error is the request's fault.
	With(p Project) (Settings, error)
	// SameFor says that what With added has no bearing on any of these packages, given by ID.
	SameFor(ids iter.Seq[string], operator Settings) bool
}

// A SettingsReader reads the operator's settings: variables, and the user's, the system's and the
// toolchain's files. It parses them again only when one has changed. It is safe for concurrent use.
type SettingsReader struct {
	// Writable says whether programs can change a file.
	Writable func(file string) bool
	// AsOf is as in Options.
	AsOf time.Time

	parsed filecache.Cache[keyedSettings]
}

type keyedSettings struct {
	settings Settings
	key      string
}

// Read gives an ecosystem's settings as they are now, and their Key. root is the toolchain's folder, if it has one.
func (r *SettingsReader) Read(e Ecosystem, root string) (s Settings, key string, err error) {
	read, err := r.parsed.Get(e.Name()+" "+root, func(inputs *filecache.Inputs) (keyedSettings, error) {
		inputs.NoteEnviron()
		s, err := e.ReadSettings(&gateway.Host{Root: root, Writable: r.Writable, Inputs: inputs})
		if err != nil {
			return keyedSettings{}, err
		}
		s.AddAge(asOfRule(r.AsOf))
		return keyedSettings{s, s.Key()}, nil
	})
	return read.settings, read.key, err
}

// asOfRule is empty for the zero time.
func asOfRule(at time.Time) gateway.AgeRule {
	layout := time.RFC3339Nano
	if end := at.Add(time.Nanosecond); end.Equal(end.Truncate(gateway.Day)) {
		layout = time.DateOnly
	}
	limit := gateway.Cutoff{Setting: "--packages-as-of " + at.UTC().Format(layout), At: at}
	return gateway.AgeRule{All: limit, NoExemptions: true}
}

// ToolSettings gives the settings to fetch an installer with. Every request will use it, so no request has a say.
func (in *Install) ToolSettings() (Settings, error) {
	s, _, err := in.m.toolSettings.Read(in.ecosystem, in.Root)
	return s, err
}

// configure gives a query what the operator has told its ecosystem's tools, with what the request adds.
func (m *Manager) configure(q *Query, p Project) (err error) {
	for file, err := range p.unread {
		if file.ecosystem == q.ecosystem.Name() {
			return err
		}
	}
	if q.OperatorSettings, q.operatorKey, err = m.settings.Read(q.ecosystem, q.Root); err != nil {
		return HostFailure("nothing is installed while this host's package settings are in error: %v", err)
	}
	if len(p.values) == 0 {
		q.Settings, q.settingsKey = q.OperatorSettings, q.operatorKey
		return nil
	}
	if q.Settings, err = q.OperatorSettings.With(p); err != nil {
		return BadSpec("%v", err)
	}
	q.settingsKey = q.Settings.Key()
	return nil
}

// writable says whether programs can change a file of the host's.
func (m *Manager) writable(file string) bool {
	folder, _ := filepath.EvalSymlinks(filepath.Dir(file))
	real, _ := filepath.EvalSymlinks(file)
	return slices.ContainsFunc(m.options.Writable(), func(dir string) bool {
		dir, err := filepath.EvalSymlinks(dir)
		return err == nil && (sandbox.Within(folder, dir) || sandbox.Within(real, dir))
	})
}
