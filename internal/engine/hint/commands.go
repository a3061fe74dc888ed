package hint

import (
	"fmt"
	"slices"
	"strings"
)

// commandPackages has, on each line, a dependency and the commonly used commands that it has.
const commandPackages = `conda:ffmpeg ffmpeg ffprobe
conda:graphviz dot neato fdp sfdp circo twopi
conda:pandoc pandoc
conda:tesseract tesseract
conda:poppler pdftotext pdftoppm pdfinfo pdfimages pdftocairo
conda:imagemagick magick convert identify mogrify
conda:jq jq
conda:ripgrep rg
conda:sqlite sqlite3
conda:shellcheck shellcheck
conda:cmake cmake
npm:typescript tsc
npm:prettier prettier
npm:eslint eslint
npm:jest jest
pypi:pip pip pip3
pypi:pytest pytest
pypi:ruff ruff
pypi:black black
pypi:mypy mypy
pypi:flake8 flake8`

// commandName has the words of shells, of each language's standard library, and of libraries that wrap one command.
var commandName = pattern(`(?m)` + strings.Join([]string{
	`: (\w+): (?:command )?not found$`, `env: ['‘]?(\w+)['’]?: No such file`,
	`No such file or directory(?:: '| - )(\w+)(?:'| \(|$)`, `spawn(?:Sync)? (\w+) ENOENT`, `Failed to spawn '(\w+)'`,
	`exec: "(\w+)": executable file not found`, `Cannot run program "(\w+)"`,
	`failed to execute (?:PosixPath\()?'(\w+)'`, `"(\w+)" not found in path`, `(\w+) is not installed or it's not in your PATH`,
	`No (\w+) was found`,
}, "|"))

var startsProcess = pattern("(?i)subprocess|popen|spawn|exec|system|open3|`|%x")

func missingCommand(r Evidence, printed string) string {
	for _, match := range commandName().FindAllStringSubmatch(printed, 20) {
		command := strings.Join(match[1:], "")
		// Python and Ruby have the same words for a file that is missing.
		if strings.HasPrefix(match[0], "No such file") && !startsProcess().MatchString(r.Errors+r.Code) {
			continue
		}
		for line := range strings.Lines(commandPackages) {
			if words := strings.Fields(line); slices.Contains(words[1:], command) && r.canDeclare(words[0]) {
				return fmt.Sprintf("for the command %s, add %q to `dependencies` (--dep on the command line)", command, words[0])
			}
		}
	}
	return ""
}

func (r Evidence) canDeclare(dependency string) bool {
	return !r.Compat && r.WouldInstall != nil && r.WouldInstall(dependency)
}

var systemInstallFailed = pattern(`(?m)^E: |^sudo: |\b(?:sudo|apt|apt-get): (?:command )?not found$`)

// FailedCommand is Fix for a command that a program went on after, as a notebook does after "!command".
func FailedCommand(r Evidence) string {
	if systemInstall().MatchString(r.Code) && systemInstallFailed().MatchString(r.Errors) {
		return noSystemPackages(r)
	}
	if strings.Contains(r.Errors, "not found") {
		return missingCommand(r, r.Errors)
	}
	return ""
}

func noSystemPackages(r Evidence) string {
	if r.canDeclare("conda:name") {
		return "system packages cannot be installed in the sandbox; conda-forge's, as conda:NAME, go in `dependencies`"
	}
	return "system packages cannot be installed in the sandbox; PyPI and npm packages go in `dependencies`"
}
