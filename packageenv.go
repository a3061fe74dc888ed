package sandpit

import (
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/deps"
)

func (r *Runner) driverEnv(x *execution, packages *deps.Environment) []string {
	return packageEnv(slices.Concat(x.runtime.Env, r.env), packages)
}

// packageEnv returns the variables that show packages to a program that would otherwise have base.
func packageEnv(base []string, packages *deps.Environment) []string {
	if packages == nil {
		return nil
	}
	if len(packages.Bin) == 0 {
		return packages.Env
	}
	path := "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	for _, entry := range base {
		if value, ok := strings.CutPrefix(entry, "PATH="); ok {
			path = value
		}
	}
	return append(slices.Clone(packages.Env), "PATH="+strings.Join(packages.Bin, ":")+":"+path)
}
