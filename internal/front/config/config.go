// Package config reads the operator's policy from flags, SANDPIT_* variables
// and a TOML file, in that order of precedence. One table describes all three.
package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit/sandpit"
)

// Loaded is a policy with the file that it came from.
type Loaded struct {
	sandpit.Policy
	// Path is empty where there is no file.
	Path string

	source          string
	withoutServices bool
	withoutFile     bool
	withoutCallers  bool
	// callers is the value of callerKey, and server the policy that its tables start from.
	callers any
	server  sandpit.Policy
}

func (l *Loaded) dir() string { return filepath.Dir(l.Path) }

// Load returns the policy that the flags, the variables and the file give.
// What none of them sets stays zero, which the Runner takes as its default.
func (f *Flags) Load() (sandpit.Policy, error) {
	l, err := f.Read()
	return l.Policy, err
}

// LoadWithoutServices is Load for a command that runs no program, and so needs none of the services' secrets.
func (f *Flags) LoadWithoutServices() (sandpit.Policy, error) {
	l, err := f.read(&Loaded{withoutServices: true})
	l.Services = nil
	for name, caller := range l.Callers {
		caller.Services = nil
		l.Callers[name] = caller
	}
	return l.Policy, err
}

// LoadWith is Load for a server with one caller, whose settings beat the flags. Their values are neither split nor
// trimmed, and a list may be empty. The setting "config" names the file or, if empty, does without one.
func (f *Flags) LoadWith(settings map[string][]string) (sandpit.Policy, error) {
	file, given := settings["config"]
	if len(file) > 0 {
		f.file = file[0]
	}
	l, err := f.read(&Loaded{withoutCallers: true, withoutFile: given && len(file) == 0})
	if err != nil {
		return l.Policy, err
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		switch i := slices.IndexFunc(f.flags, func(f *flag) bool { return f.name == name }); {
		case name == "config":
		case i < 0:
			err = errors.New("there is no such setting")
		case f.flags[i].shape == single && len(settings[name]) != 1:
			err = errors.New("expected one value")
		default:
			err = f.flags[i].apply(&l.Policy, settings[name], "")
		}
		if err != nil {
			return l.Policy, fmt.Errorf("%s: %w", name, err)
		}
	}
	// The setting "hide" has replaced the list that held it.
	if l.Path != "" && !slices.Contains(l.Hidden, l.Path) {
		l.Hidden = append(l.Hidden, l.Path)
	}
	return l.Policy, nil
}

// Read is Load for a server, which must be able to say where a caller's policy is at fault.
func (f *Flags) Read() (*Loaded, error) { return f.read(new(Loaded)) }

func (f *Flags) read(l *Loaded) (*Loaded, error) {
	if err := f.applyFile(l); err != nil {
		return l, err
	}
	p := &l.Policy
	for _, flag := range f.flags {
		name := flag.variable()
		if values := splitCommas(os.Getenv(name), flag.shape != single); len(values) > 0 {
			if err := flag.apply(p, values, ""); err != nil {
				return l, fmt.Errorf("%s: %w", name, err)
			}
		}
		if len(flag.given) > 0 {
			if err := flag.apply(p, flag.values(), ""); err != nil {
				return l, fmt.Errorf("--%s: %w", flag.name, err)
			}
		}
	}
	if l.Path != "" {
		p.Hidden = append(p.Hidden, l.Path)
	}
	return l, l.applyCallers()
}

// splitCommas returns the items of text, or all of it as one item. Blank items are left out.
func splitCommas(text string, split bool) []string {
	parts := []string{text}
	if split {
		parts = strings.Split(text, ",")
	}
	var items []string
	for _, part := range parts {
		if item := strings.TrimSpace(part); item != "" {
			items = append(items, item)
		}
	}
	return items
}
