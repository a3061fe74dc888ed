// Package hint words a failed run's error: one line with the cause and, where
// the output shows it, the fix.
//
// It reads only what the program printed or saved and never looks at the host, so a
// hint cannot tell a caller which host files exist.
package hint

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/sandpit/sandpit/internal/lang"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// Evidence is what is known of a run that failed.
type Evidence struct {
	// Code is the source.
	Code             string
	ExitCode, Signal int
	// Hinter knows the failures particular to its language. It may be nil.
	Hinter lang.Hinter
	// HasPackages says that packages can be installed for its language.
	HasPackages bool
	// WouldInstall says whether a dependency could be installed and is not yet. It may be nil.
	WouldInstall func(dependency string) bool
	// Provides says whether the run's packages have a module. It may be nil.
	Provides func(module string) bool
	// Failure is the uncaught exception, where a driver reported one.
	Failure string
	// Output is the end of stdout and Errors the end of stderr.
	Output, Errors string

	// Tier is the isolation in force.
	Tier sandbox.Tier
	// Offline says that no host is reachable, and Proxied that only the proxy is.
	Offline, Proxied bool
	// Denied are the hosts that the proxy refused.
	Denied []string
	// Services are the variables with the addresses of services, which work even when Offline.
	Services []string
	// Visible are the folders that the program can see, besides the system's.
	Visible []string
	Home    string
	// Inside gives a host path's name in the sandbox. It may be nil.
	Inside func(host string) string
	// Outputs are the sandbox.OutputFolders that it has.
	Outputs []string
	// Inputs are those that get copies of the request's files.
	Inputs []string
	// Locate gives the path of a file of that name in the working folder or one of the Outputs, or "". It may be nil.
	Locate func(rel string) string
	// ReadOnly are the operator's mounts that it cannot write.
	ReadOnly  []string
	HasMounts bool
	// Compat says that the caller cannot pass run_code's optional arguments.
	Compat    bool
	InSession bool
	HasStdin  bool
	NoInstall bool
	// CanInstall says that the program's own package managers could reach the indexes.
	CanInstall bool
	Disk       int64
	Processes  int
}

// Explain returns the cause, followed by the fix where one is known.
func Explain(r Evidence) string {
	if fix := Fix(r); fix != "" {
		return cause(r) + "; " + fix
	}
	return cause(r)
}

// Fix returns what to do about the run's failure, or "".
func Fix(r Evidence) string {
	// The exception that ended the program outranks whatever it printed on the way.
	for _, printed := range []string{r.Failure, r.Errors, r.Output} {
		for _, rule := range []func(Evidence, string) string{
			download, installer, network, missingCommand, database, outputFolder, sharedRoot, limit, readOnly,
			misplaced, hostFile, missingModule, ownLanguage, earlierCall, noInput,
		} {
			if fix := rule(r, printed); fix != "" {
				return fix
			}
		}
	}
	return ""
}

// Blocked is Fix for a run that did not fail outright: it knows only the signs
// that a program could not use the network.
func Blocked(r Evidence) string {
	printed := r.Errors + "\n" + r.Output
	if blocked := download(r, printed); blocked != "" {
		return blocked
	}
	if blocked := network(r, printed); blocked != "" {
		return cmp.Or(installer(r, printed), blocked)
	}
	return ""
}

// Uncompiled is Fix for a program that did not compile.
func Uncompiled(diagnostics string) string {
	if name := submatch(crateName(), diagnostics); name != "" {
		return fmt.Sprintf("if %s is a crate, name it in `dependencies`", Line(name))
	}
	return ""
}

// Unbuilt says so if the run failed for want of what the install script of one of those npm packages makes.
func Unbuilt(r Evidence, unbuilt map[string]string) string {
	printed := r.Failure + "\n" + r.Errors
	if !has(printed, "cannot find module", "module not found", "enoent", "could not find", "could not locate", "could not load",
		"install script", "postinstall", "failed to install", "not installed", "did not initialize", "not built") {
		return ""
	}
	for _, name := range slices.Sorted(maps.Keys(unbuilt)) {
		if strings.Contains(printed, "node_modules/"+name+"/") || strings.Contains(printed, "module '"+name+"/") {
			return fmt.Sprintf("%s needs its install script, which %s (%s)", name, unbuilt[name], cause(r))
		}
	}
	return ""
}

func cause(r Evidence) string {
	if r.Failure != "" {
		return failureLine(r.Failure)
	}
	ended := fmt.Sprintf("exited with code %d", r.ExitCode)
	if name := signalName(r.Signal); name != "" {
		ended = "killed by " + name
	}
	if line := ErrorLine(r.Errors); line != "" {
		return ended + ": " + line
	}
	return ended
}

// failureLine goes on to the next line with words in it where the first only leads up to that.
func failureLine(failure string) string {
	first, rest, _ := strings.Cut(strings.TrimSpace(failure), "\n")
	if first = strings.TrimSpace(first); strings.HasSuffix(first, ":") {
		for line := range strings.Lines(rest) {
			if strings.ContainsFunc(line, unicode.IsLetter) {
				return Line(first + " " + strings.TrimSpace(line))
			}
		}
	}
	return Line(first)
}

// signalName uses Linux's numbers, which are the sandbox's whatever the host is.
func signalName(signal int) string {
	name := map[int]string{
		4: "SIGILL (illegal instruction)", 6: "SIGABRT", 7: "SIGBUS", 8: "SIGFPE (arithmetic error)", 9: "SIGKILL",
		11: "SIGSEGV (invalid memory access or stack overflow)", 13: "SIGPIPE", 15: "SIGTERM",
		25: "SIGXFSZ (a file passed --disk)", 31: "SIGSYS (a system call that the sandbox forbids)",
	}[signal]
	if name == "" && signal > 0 {
		return fmt.Sprint("signal ", signal)
	}
	return name
}

// ErrorLine picks the line of some diagnostics that best says what went wrong:
// the first that names an error, or else the last that is no stack frame or heading.
func ErrorLine(diagnostics string) string {
	lines := slices.DeleteFunc(strings.Split(diagnostics, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
	if len(lines) == 0 {
		return ""
	}
	last := lines[len(lines)-1]
	for i, line := range lines {
		switch opens := strings.HasSuffix(line, ":"); {
		case unicode.IsSpace(rune(line[0])):
			// Indented lines are stack frames and quoted source.
		case strings.HasPrefix(line, "collect2: error: ld returned") && i > 0:
			// The linker's own complaint, which has no such word, says more.
			return Line(last)
		case !has(line, "error", "exception", "panic", "fatal"):
			if !opens {
				last = line
			}
		case opens && i+1 < len(lines):
			return Line(line + " " + strings.TrimSpace(lines[i+1]))
		default:
			return Line(line)
		}
	}
	return Line(last)
}

// Condense returns at most size bytes from the end of stderr. It first drops the middle of
// each long stack trace, which after deep recursion would leave no room for the error above it.
func Condense(stderr string, size int) string {
	const atEachEnd = 20
	if len(stderr) <= size {
		return stderr
	}
	var kept []string
	frames := 0
	for line := range strings.Lines(stderr) {
		if frames++; line[0] != ' ' && line[0] != '\t' {
			frames = 0
		} else if frames > 2*atEachEnd {
			kept = slices.Delete(kept, len(kept)-atEachEnd, len(kept)-atEachEnd+1)
		}
		kept = append(kept, line)
	}
	stderr = strings.Join(kept, "")
	return strings.ToValidUTF8(stderr[max(0, len(stderr)-size):], "")
}

// Line returns text's first line, short and with nothing in it that a terminal would obey.
func Line(text string) string {
	const most = 300
	text, _, _ = strings.Cut(strings.TrimSpace(text), "\n")
	runes := []rune(strings.TrimSpace(text[:min(len(text), 4*most+4)]))
	if len(runes) > most {
		runes = append(runes[:most], '…')
	}
	for i, r := range runes {
		if unicode.IsControl(r) {
			runes[i] = ' '
		}
	}
	return string(runes)
}

// has reports whether text holds any of the lower-case phrases, in any case.
func has(text string, phrases ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}
