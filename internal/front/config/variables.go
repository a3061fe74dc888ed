package config

import (
	"fmt"
	"os"
	"strings"
)

// Variables returns the SANDPIT_* variables that give another process the policy that this
// one has apart from its flags: those that are set, with absolute paths, and the file in force.
func (f *Flags) Variables() (map[string]string, error) {
	variables := map[string]string{}
	for _, flag := range f.flags {
		name := flag.variable()
		values := splitCommas(os.Getenv(name), flag.shape != single)
		for i, value := range values {
			var err error
			if values[i], err = flag.absolute(value); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			if flag.shape != single && strings.Contains(values[i], ",") {
				return nil, fmt.Errorf("%s cannot hold %s, which has a comma; pass it with --%s", name, values[i], flag.name)
			}
		}
		if len(values) > 0 {
			variables[name] = strings.Join(values, ",")
		}
	}
	path, _, err := f.File()
	if _, missing := os.Stat(path); missing == nil && f.file == "" {
		variables["SANDPIT_CONFIG"] = path
	}
	return variables, err
}
