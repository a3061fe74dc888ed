package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sandpit/sandpit"
)

// callerKey holds a table of policy keys for each token's name.
const callerKey = "caller"

// sharedKeys give the settings that all callers have in common, and that a running server cannot change.
var sharedKeys = map[string]func(*policy) any{
	"cache-dir":         func(p *policy) any { return p.CacheDir },
	"cache-size":        func(p *policy) any { return p.CacheSize },
	"data-dir":          func(p *policy) any { return p.DataDir },
	"audit-log":         func(p *policy) any { return p.AuditLog },
	"guest-binary":      func(p *policy) any { return p.GuestBinary },
	"container-runtime": func(p *policy) any { return p.ContainerRuntime },
	languageKey:         func(p *policy) any { return p.LanguageTable },
}

// applyCallers comes after the flags and variables, since a caller's table stands in for those too.
func (l *Loaded) applyCallers() error {
	if l.callers == nil || l.withoutCallers {
		return nil
	}
	tables, ok := l.callers.(map[string]any)
	if !ok {
		return l.at(errors.New("expected a table for each token's name, such as [caller.alice]"))
	}
	l.server = l.Policy
	l.Callers = map[string]policy{}
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		table, ok := tables[name].(map[string]any)
		if !ok {
			return l.at(errors.New("expected a table of policy keys under a token's name, such as [caller.alice]"), name)
		}
		p, key, err := l.callerPolicy(table)
		if err != nil {
			return l.at(err, name, key)
		}
		l.Callers[name] = p
	}
	return nil
}

// callerPolicy is the server's with a table's keys in place of its own. An error comes with its key.
func (l *Loaded) callerPolicy(table map[string]any) (p policy, key string, err error) {
	p = l.server
	p.Concurrency = 0
	p.LanguageIsolation, p.Images = maps.Clone(p.LanguageIsolation), maps.Clone(p.Images)
	keys := newKeys(l.dir())
	for _, key := range slices.Sorted(maps.Keys(table)) {
		switch name := strings.ReplaceAll(key, "_", "-"); {
		case sharedKeys[name] != nil:
			err = errors.New("this can only be set for the whole server, at the top of the file")
		case name == serviceKey || name == serviceKey+"s":
			if p.Services, err = chooseServices(l.server.Services, table[key]); table[serviceKey] != nil && key != serviceKey {
				err = errors.New("service and services are the same key; keep one")
			}
		case name == "out" && table[key] == "":
			p.OutDir = ""
		case name == "packages-as-of" && table[key] == "":
			p.PackagesAsOf = time.Time{}
		case name == "isolation":
			err = applyIsolation(&p, keys, key, table[key])
		default:
			err = keys.apply(&p, key, table[key])
		}
		if err == nil && key == "languages" && p.Languages != nil && len(p.Languages) == 0 {
			// Whoever writes this hardly means what it does at the top of the file.
			err = errors.New(`an empty list would offer every language; write "all" for that, or remove the token to offer none`)
		}
		if err != nil {
			return p, key, err
		}
	}
	return p, "", nil
}

// chooseServices gives those of the server's that a list names.
func chooseServices(all map[string]sandpit.Service, list any) (map[string]sandpit.Service, error) {
	names, err := flatten(list, &setting{shape: words})
	if err != nil {
		return nil, errors.New(`expected a list of names, such as ["github"], of [service.NAME] tables at the top of the file`)
	}
	chosen := map[string]sandpit.Service{}
	for _, name := range names {
		service, ok := all[name]
		if !ok {
			return nil, fmt.Errorf("the file has no table [service.%s]", name)
		}
		chosen[name] = service
	}
	return chosen, nil
}

// applyIsolation lets a tier for all languages replace the server's exceptions too, which may be unconfined.
func applyIsolation(p *policy, keys *keys, key string, value any) error {
	var own policy
	if err := keys.apply(&own, key, value); err != nil {
		return err
	}
	if own.Isolation != "" {
		p.Isolation, p.LanguageIsolation = own.Isolation, nil
	}
	for language, tier := range own.LanguageIsolation {
		put(&p.LanguageIsolation, language, tier)
	}
	return nil
}

// at names the file and the line of a key beneath callerKey.
func (l *Loaded) at(err error, key ...string) error {
	return fmt.Errorf("%s: %w", l.Path, atLine(l.source, err, append([]string{callerKey}, key...)...))
}

// AtCaller names the file and the line for an error about a caller: that of
// the key which gives the same error by itself, or else that of its table.
func (l *Loaded) AtCaller(name string, err error) error {
	tables, _ := l.callers.(map[string]any)
	table, _ := tables[name].(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(table)) {
		trial := l.server
		alone, _, _ := l.callerPolicy(map[string]any{key: table[key]})
		trial.Callers = map[string]policy{name: alone}
		if own := trial.Check(); own != nil && strings.Contains(err.Error(), own.Error()) {
			return l.at(own, name, key)
		}
	}
	return l.at(err, name)
}

// NeedRestart lists the keys that differ from those of first, and that a running server cannot change.
func (l *Loaded) NeedRestart(first *Loaded) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(sharedKeys)) {
		if value := sharedKeys[name]; value(&l.Policy) != value(&first.Policy) {
			names = append(names, name)
		}
	}
	if l.Concurrency != first.Concurrency {
		names = append(names, "concurrency")
	}
	return names
}
