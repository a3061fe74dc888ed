package hint

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/sandbox"
)

var (
	outputPath = pattern("(?:^|[\\s'\"‘`(])(/mnt/data|/mnt/user-data|/tmp/outputs)(?:[/\\s:'\"’`)]|$)")
	// missingName has the words of Python and Node, and of the shell's tools.
	missingName = pattern(`(?m)(?i:no such file or directory)(?::|, \w+) '([^'\n]+)'|` +
		`: '?([^\s:']+)'?: No such file or directory$`)
)

// outputFolder explains a failure at one of the folders that hosted interpreters have.
func outputFolder(r Evidence, printed string) string {
	for line := range strings.Lines(printed) {
		dir := submatch(outputPath(), line)
		if dir == "" {
			continue
		}
		isThere := slices.ContainsFunc(r.Outputs, func(output string) bool { return under(output, dir) })
		isMounted := slices.ContainsFunc(r.Visible, func(seen string) bool {
			return under(dir, seen) || under(seen, dir) && strings.Contains(line, seen)
		})
		switch {
		case isThere && has(line, "file exists", "eexist") && endsAtOutput(line, r.Outputs):
			return "that folder is there from the start: make it with exist_ok=True, recursive: true or mkdir -p"
		case r.Tier.OwnRoot || isMounted:
		case isMissing(line) || has(line, "permission denied", "read-only file system", "not permitted"):
			return NoOutputFolder(r.Tier.Name, dir)
		}
	}
	return ""
}

func endsAtOutput(line string, outputs []string) bool {
	return slices.ContainsFunc(quotedPath().FindAllStringSubmatch(line, 8), func(match []string) bool {
		return slices.Contains(outputs, path.Clean(match[1]))
	})
}

// NoOutputFolder says that a tier has no such folder as dir.
func NoOutputFolder(tier, dir string) string {
	return fmt.Sprintf("with isolation %s, files in %s are not returned and the request's are not there: "+
		"use a relative path", tier, dir)
}

// misplaced explains a file that the program looked for in the working folder and that is in an output folder, or the reverse.
func misplaced(r Evidence, printed string) string {
	name := submatch(missingName(), printed)
	if name == "" || r.Locate == nil {
		return ""
	}
	rel, isOutput := sandbox.CutOutputFolder(path.Clean(name))
	if !isOutput {
		rel, isOutput = sandbox.CutInputFolder(rel)
	}
	if found := r.Locate(rel); found != "" && found != path.Clean(name) && (isOutput || under(found, r.Outputs...)) {
		return "there is a file of that name at " + Line(found)
	}
	return ""
}
