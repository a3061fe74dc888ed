package packages

import (
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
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
		`ERROR: Dependency "([\w.+-]+)" not found`,
		`can't find (Rust) compiler`,
		`No such file or directory: '(?:\w+-linux-\w+-)?([\w+-]+)'$`,
		`\b([\w+-]+): (?:command )?not found$`,
	}, "|"))
})

// MissingFromSystem reads the end of a failed build's output, and words what the system lacks, or gives "".
// It names only what the table has, since any other file may be the package's own.
func MissingFromSystem(log string) string {
	// A build may have looked for a program earlier, and gone on without it.
	const lastLines = 15
	lines := strings.Split(log, "\n")
	log = strings.Join(lines[max(0, len(lines)-lastLines):], "\n")
	for _, match := range slices.Backward(missingPatterns().FindAllStringSubmatch(log, -1)) {
		name := strings.Join(match[1:], "")
		for line := range strings.Lines(systemPackagesData) {
			if row := strings.Fields(line); len(row) > 0 && row[0] != "#" && slices.Contains(row[1:], name) {
				return fmt.Sprintf("%s is missing from the system; on Debian and Ubuntu, install %s", name, row[0])
			}
		}
	}
	return ""
}
