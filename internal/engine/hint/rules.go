package hint

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sandpit/sandpit/internal/lang"
)

func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

var (
	installCommand = pattern(`\b(?:pip3?|npm|pnpm|yarn|uv|conda|go|cargo)["', ]+(?:install|add|get|i)\b`)
	pipInstall     = pattern(`\bpip3?["', ]+install\b`)
	quotedInstall  = pattern(`(?m)^\s*[!%]?(?:pip3?|npm|uv) +(?:install|add|i)\b`)
	systemInstall  = pattern(`\b(?:apt|apt-get|yum|dnf|apk|brew)["', ]+(?:-\S+ +)*(?:install|update|add)\b`)
	installerSpoke = pattern(`(?m)\b(?:pip3?|npm|pnpm|yarn|uv|conda|cargo|apt|apt-get|sudo|yum|dnf|apk|brew)\b|` +
		`^go: |^E: |externally-managed|No matching distribution`)
	comment    = pattern(`(?m)(?:^|\s)(?:#|//).*`)
	quotedPath = pattern("['\"‘`]((?:~?/|[A-Za-z]:[\\\\/])[^'\"’`\n]*)")
	barePath   = pattern(`(?:^|[\s(])((?:~?/|[A-Za-z]:\\)[^\s:'"]+)`)
	moduleName = pattern(`(?m)(?:No module named|Cannot find (?:module|package)|Missing optional dependency) ` +
		`['"]([^'"./][^'"]*)|No module named (\w[\w.]*)$|No package metadata was found for (\S+)`)
	crateName     = pattern("(?:unlinked crate|undeclared crate or module|missing crate|find crate for) `(\\w+)`")
	loopback      = pattern(`\b(localhost|127(?:\.\d{1,3}){3})(?::| port |['"], ?(?:port=)?)(\d{2,5})\b`)
	undefinedName = pattern(`NameError: name '(\w+)' is not defined|ReferenceError: ([\w$]+) is not defined`)
)

func unreachable(printed string) bool {
	return has(printed, "network is unreachable", "enetunreach", "name resolution", "name or service not known",
		"could not resolve", "unable to resolve", "getaddrinfo", "eai_again", "enotfound ",
		"no such host", "unknownhostexception",
		"failed to lookup address", "fetch failed", "dial udp", "dial tcp: lookup", "nameresolutionerror")
}

func installer(r Evidence, printed string) string {
	if !unreachable(printed) && len(r.Denied) == 0 && !installerSpoke().MatchString(printed) {
		return ""
	}
	online := !r.Offline && len(r.Denied) == 0 && !unreachable(printed)
	// A comment such as "# pip install pandas" installs nothing.
	switch code := comment().ReplaceAllString(r.Code, ""); {
	case r.CanInstall && has(printed, "syntaxerror") && quotedInstall().MatchString(printed):
		return "that line is a shell command: run it as bash, or name the packages in `dependencies` (--dep on the command line)"
	case r.CanInstall && !systemInstall().MatchString(code):
		// What the gateway refused is in the notes.
		return ""
	case online && pipInstall().MatchString(code):
		// With the network, pip can install into the run's virtual environment.
		return ""
	case r.Compat && installCommand().MatchString(code):
		return "a program need not install packages: those that it imports are installed for it"
	case installCommand().MatchString(code):
		return "a program cannot install packages itself: name them in `dependencies` (--dep on the command line)"
	case systemInstall().MatchString(code):
		return noSystemPackages(r)
	}
	return ""
}

func network(r Evidence, printed string) string {
	fix := blockedNetwork(r, printed)
	if fix != "" && len(r.Services) > 0 {
		fix += "; services need no network, and are at $" + strings.Join(r.Services[:min(len(r.Services), 8)], ", $")
	}
	return fix
}

func blockedNetwork(r Evidence, printed string) string {
	// With -s or -q, curl and wget tell of a failure only by their exit code.
	silent := func(command string, code int) bool {
		return r.Errors == "" && r.ExitCode == code && has(r.Code, command)
	}
	refused := silent("curl ", 7) ||
		has(printed, "connection refused", "econnrefused", "t connect to server", "connectexception")
	// Go says that the name server refused, where there is none.
	refused = refused && !has(printed, "dial tcp: lookup")
	unreached := silent("curl ", 6) || silent("wget ", 4) || unreachable(printed)
	switch {
	case len(r.Denied) > 0:
		return fmt.Sprintf("the host %s is not allowed; the operator can add --allow-host %s",
			strings.Join(r.Denied, ", "), strings.Join(r.Denied, " --allow-host "))
	case (r.Offline || r.Proxied) && refused:
		return ownLoopback(r, printed)
	case r.Offline && unreached:
		return networkOff("--allow-host " + wantedHost(r, printed) + " or --network public")
	case r.Tier.Confines && r.Proxied && unreachable(printed):
		return "the network is reachable only through the proxy in $HTTPS_PROXY; direct connections need --network host"
	}
	return ""
}

// ownLoopback explains a refused connection, which only the sandbox's own loopback gives.
func ownLoopback(r Evidence, printed string) string {
	address := "localhost:PORT"
	if match := loopback().FindStringSubmatch(printed + "\n" + r.Errors + "\n" + r.Code); match != nil {
		address = match[1] + ":" + match[2]
	}
	cause := "the network is off"
	if r.Proxied {
		cause = "the host is not listed"
	}
	return fmt.Sprintf("if that server runs outside the sandbox, %s: "+
		"the operator can add --allow-host %s, or use --network host", cause, address)
}

func limit(r Evidence, printed string) string {
	switch {
	case has(printed, "no space left on device", "enospc", "disk quota exceeded", "file too large"):
		return fmt.Sprintf("files may take %d MiB in all; the operator can raise --disk", r.Disk>>20)
	case has(printed, "fork: retry", "fork: resource temporarily", "cannot fork", "can't start new thread",
		"unable to create native thread",
		"pthread_create", "failed to create new os thread", "spawn eagain"),
		has(printed, "resource temporarily unavailable") && has(r.Code, "fork", "process", "popen", "thread", "spawn"):
		return fmt.Sprintf("a run may have %d processes and threads; the operator can raise --processes", r.Processes)
	case has(printed, "outofmemoryerror", "heap out of memory"):
		return "the runtime ran out of memory; `memory_mb` and --memory set the limit"
	}
	return ""
}

func readOnly(r Evidence, printed string) string {
	if !has(printed, "read-only file system", "permission denied") {
		return ""
	}
	// Where the error names its path, a mount that is only in the quoted source has no part in it.
	var named string
	for line := range strings.Lines(printed) {
		if has(line, "read-only file system", "permission denied") && quotedPath().MatchString(line) {
			named += line
		}
	}
	for _, dir := range r.ReadOnly {
		if strings.Contains(cmp.Or(named, printed), dir) {
			return fmt.Sprintf("%s is mounted read-only; write to the working folder, "+
				"or the operator can use --mount %[1]s:rw, or :copy to keep the host's files as they are", dir)
		}
	}
	if has(printed, "read-only file system") && r.Tier.Confines {
		if r.HasMounts && has(printed, ".git/", ".git'") {
			return "a writable mount's .git is read-only: do without a commit, or the operator can use --mount PATH:copy"
		}
		return "write to the working folder; a host folder needs --mount PATH:rw"
	}
	return ""
}

func hostFile(r Evidence, printed string) string {
	if !r.Tier.Confines {
		return ""
	}
	for _, name := range failedPaths(r, printed) {
		// A folder under /tmp is as likely the host's as the program's own.
		inTmpFolder := under(path.Dir(name), "/tmp") && path.Dir(name) != "/tmp" &&
			!slices.ContainsFunc(r.Visible, func(dir string) bool { return dir != "/tmp" && under(name, dir) })
		visible := under(name, r.Visible...) || under(name, "/usr", "/bin", "/sbin", "/lib", "/dev", "/proc", "/sys")
		outside := inTmpFolder || !visible
		atHome := under(name, r.Home) && has(r.Code, "~/", "home")
		switch {
		case strings.HasPrefix(name, "~/") && r.HasMounts:
			return "that call does not expand ~: use os.path.expanduser, os.homedir or $HOME, within a folder that --mount shows"
		case shownAs(r, name) != "":
			return "in the sandbox, that path is " + Line(shownAs(r, name))
		case under(name, r.Inputs...) && !r.Compat:
			return "that folder starts with only the request's `files`: pass a file that is to be read, " +
				"and make the folder of one that is to be written"
		case r.Compat && (outside || atHome):
			return "the sandbox does not see host files; the operator can add a folder with --mount"
		case outside:
			return fmt.Sprintf("the sandbox does not see host files: pass %s in `files`, "+
				"or the operator can add its folder with --mount", Line(name))
		case atHome:
			return "the sandbox has a home folder of its own: pass the file in `files`, " +
				"or the operator can add its folder with --mount"
		}
	}
	return ""
}

// shownAs gives the name that a Windows path has in a mount, or "".
func shownAs(r Evidence, name string) string {
	if r.Inside == nil || len(name) < 2 || name[1] != ':' {
		return ""
	}
	inside := r.Inside(name)
	for _, dir := range r.Visible {
		if len(inside) >= len(dir) && strings.EqualFold(inside[:len(dir)], dir) && under(inside, inside[:len(dir)]) {
			return dir + inside[len(dir):]
		}
	}
	return ""
}

// failedPaths lists the absolute paths on the lines that say a file could not be reached.
func failedPaths(r Evidence, printed string) (paths []string) {
	for line := range strings.Lines(printed) {
		if isMissing(line) || r.sharesRoot() && has(line, "permission denied", "eacces") {
			quoted, bare := quotedPath().FindAllStringSubmatch(line, 8), barePath().FindAllStringSubmatch(line, 8)
			for _, match := range slices.Concat(quoted, bare) {
				paths = append(paths, match[1])
			}
		}
	}
	return paths
}

func isMissing(line string) bool {
	return has(line, "no such file", "enoent", "filenotfound", "nosuchfile", "does not exist", "non-existent directory")
}

func under(name string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(path.Clean(name)+"/", dir+"/") })
}

func missingModule(r Evidence, printed string) string {
	name := submatch(moduleName(), printed)
	switch {
	case !r.HasPackages:
		return ""
	case name != "" && r.Provides != nil && r.Provides(name):
		// The program looked with another interpreter, or for a part that this version lacks.
		return ""
	case name != "" && r.NoInstall:
		return fmt.Sprintf("%s is not among the cached packages, and --no-install forbids new ones", Line(name))
	case r.Compat:
		return ""
	case name != "":
		return fmt.Sprintf("name the package that provides %s in `dependencies`", Line(name))
	}
	return ""
}

func ownLanguage(r Evidence, printed string) string {
	if r.Hinter == nil {
		return ""
	}
	return r.Hinter.Hint(lang.Failure{
		Printed: strings.ToLower(printed), ExitCode: r.ExitCode,
		CanDeclare: r.canDeclare,
	})
}

func earlierCall(r Evidence, printed string) string {
	if name := submatch(undefinedName(), printed); name != "" && !r.InSession && !r.Compat {
		return fmt.Sprintf("if %s comes from an earlier call, both calls need a session: "+
			"pass `session` \"new\", then the id that comes back", Line(name))
	}
	return ""
}

func noInput(r Evidence, printed string) string {
	if !r.HasStdin && !r.Compat && has(printed, "eof when reading a line", "nosuchelementexception: no line found") {
		return "the program reads input: pass it in `stdin`"
	}
	return ""
}

// submatch returns the one group that matched, or "".
func submatch(re *regexp.Regexp, text string) string {
	if match := re.FindStringSubmatch(text); match != nil {
		return strings.Join(match[1:], "")
	}
	return ""
}
