package pypi

import (
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sandpit/sandpit/internal/packages"
)

//go:embed data/system-packages.txt
var systemPackagesData string

// missingPatterns are how compilers, shells and build backends name a header or a program that is not there.
var missingPatterns = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)` + strings.Join([]string{
		`fatal error: ([\w./+-]+): No such file or directory`,
		`fatal error: '([\w./+-]+)' file not found`,
		`command '(?:[\w./-]*[/-])?([\w+]+)' failed: No such file or directory`,
		`(pg_config) executable not found`,
		`can't find (Rust) compiler`,
		`No such file or directory: '(?:\w+-linux-\w+-)?([\w+-]+)'$`,
		`\b([\w+-]+): (?:command )?not found$`,
	}, "|"))
})

// buildFailure words the end of a failed build's output.
func buildFailure(log string) *packages.Error {
	e := packages.Failure("its source build failed")
	e.Output = log
	if missing := missingFromSystem(log); missing != "" {
		e.Message += ": " + missing
	} else if strings.Contains(log, "No space left on device") {
		e.Message, e.Retry = e.Message+" for want of disk space", true
	} else if packages.NewOutput(log).Says("name resolution", "Network is unreachable", "Name or service not known") {
		e.Message += ": it tried to download something, and builds have no network"
	}
	return e
}

// missingFromSystem names only what the table has, since any other file may be the package's own.
func missingFromSystem(log string) string {
	// A build may have looked for a program earlier, and gone on without it.
	const lastLines = 15
	table, lines := rows(systemPackagesData), strings.Split(log, "\n")
	log = strings.Join(lines[max(0, len(lines)-lastLines):], "\n")
	for _, match := range slices.Backward(missingPatterns().FindAllStringSubmatch(log, -1)) {
		name := strings.Join(match[1:], "")
		if at := slices.IndexFunc(table, func(row []string) bool { return slices.Contains(row[1:], name) }); at >= 0 {
			return fmt.Sprintf("%s is missing from the system; on Debian and Ubuntu, install %s", name, table[at][0])
		}
	}
	return ""
}

// explain words why a release could not be built, and names an older one that needs no build.
func (r *resolver) explain(specs []packages.Spec, release sourceRelease, err error) error {
	if err = notBuilt(r.in, release, err); !packages.IsFinal(err) || len(r.building) > 0 {
		return err
	}
	return reword(err, func(message string) string {
		if older := r.olderWheel(specs, release.project); older != "" {
			return message + "; " + release.project + "==" + older + " has a wheel, and can be named in dependencies"
		}
		return message + Ecosystem{}.Suggest(r.in.Specs)
	})
}

func notBuilt(in *packages.Install, release sourceRelease, err error) error {
	start := "cannot install " + packages.Brief(in.Specs) + ": "
	return reword(err, func(message string) string {
		return fmt.Sprintf("%s%s has no wheel for this Python and system, and %s", start, release, strings.TrimPrefix(message, start))
	})
}

// reword changes a copy of an install's error, which other calls may share, and leaves any other error as it is.
func reword(err error, change func(message string) string) error {
	e, ok := errors.AsType[*packages.Error](err)
	if !ok {
		return err
	}
	return &packages.Error{Message: change(e.Message), Output: e.Output, Retry: e.Retry}
}
