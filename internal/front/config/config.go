// Package config reads the operator's policy from flags, SANDPIT_* variables
// and a TOML file, in that order of precedence. One table describes all three.
package config

import (
	"fmt"
	"os"
	"strings"

	"github.com/sandpit/sandpit"
)

// Load returns the policy that the flags, the variables and the file give.
// What none of them sets stays zero, which the Runner takes as its default.
func (f *Flags) Load() (sandpit.Policy, error) {
	var p sandpit.Policy
	file, err := f.applyFile(&p)
	if err != nil {
		return p, err
	}
	for _, flag := range f.flags {
		name := flag.variable()
		if values := splitCommas(os.Getenv(name), flag.shape != single); len(values) > 0 {
			if err := flag.apply(&p, values, ""); err != nil {
				return p, fmt.Errorf("%s: %w", name, err)
			}
		}
		if len(flag.given) > 0 {
			if err := flag.apply(&p, flag.values(), ""); err != nil {
				return p, fmt.Errorf("--%s: %w", flag.name, err)
			}
		}
	}
	if file != "" {
		p.Hidden = append(p.Hidden, file)
	}
	return p, nil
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
