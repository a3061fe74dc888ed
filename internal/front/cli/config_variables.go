package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine/service"
	"github.com/sandpit/sandpit/internal/packages/ecosystems"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// A variable is one that the server needs from the shell, since a client passes on few of its own.
type variable struct {
	// printable is the value with its secrets taken out, which may leave nothing.
	printable string
	secret    bool
}

// hostVariables choose Sandpit's default folders and its container engine.
var hostVariables = []string{
	"XDG_CACHE_HOME", "XDG_DATA_HOME", "DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "CONTAINER_HOST",
}

// inheritedVariables locate Sandpit's folders and the toolchains. Their values may differ from one shell to
// the next, so an entry only names them, for a client that would not pass them on otherwise.
func inheritedVariables() []string {
	names := append(slices.Clone(hostVariables), "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR")
	for name := range strings.FieldsSeq(toolchain.SearchVariables) {
		if os.Getenv(name) != "" && !slices.Contains(names, name) && !slices.Contains(alwaysPassed, name) {
			names = append(names, name)
		}
	}
	return names
}

// alwaysPassed are the variables that every client gives to its servers.
var alwaysPassed = []string{"HOME", "PATH"}

// pattern is compiled on first use, which spares the start of every other command.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

var (
	pathName = pattern(
		`(?i)(file|config|certs?|bundle|cainfo|dirs?|home|links|constraint|override|netrc|env|prefix)$`)
	secretName = pattern(`(?i)secret|passw|credential|(^|_)(auth|pass|pwd)(_|$)|(key|token)(_|$)`)
)

// shellVariables returns the variables behind the policy and the package indexes. policyEnv is
// the policy's Env, whatever its source, with the variables of its services.
func (a *app) shellVariables(policyEnv []string) (map[string]variable, error) {
	variables := map[string]variable{}
	for _, name := range policyEnv {
		// Nothing says what the value is, and to keep it out of sight is why one passes a bare name.
		if os.Getenv(name) != "" {
			variables[name] = variable{secret: true}
		}
	}
	for _, name := range ecosystems.Variables() {
		if variables[name] = setting(name); ecosystems.IsSecretVariable(name) {
			variables[name] = variable{secret: true}
		}
	}
	for _, name := range hostVariables {
		if os.Getenv(name) != "" {
			variables[name] = setting(name)
		}
	}
	own, err := a.flags.Variables()
	for name, value := range own {
		variables[name] = variable{printable: value}
	}
	if list := own["SANDPIT_ENV"]; strings.Contains(list, "=") {
		variables["SANDPIT_ENV"] = variable{printable: withoutValues(list), secret: true}
	}
	for _, name := range alwaysPassed {
		delete(variables, name)
	}
	return variables, err
}

// serviceVariables lists the variables that the policy's services take their secrets from.
func serviceVariables(policy sandpit.Policy) (names []string) {
	for _, s := range policy.Services {
		names = append(names, service.Config(s).Needs()...)
	}
	return names
}

// setting returns a variable whose only secrets are within URLs.
func setting(name string) variable {
	value := os.Getenv(name)
	printable := withoutSecrets(value)
	secret := printable != value
	if pathName().MatchString(name) {
		printable = withAbsolutePaths(printable)
	}
	return variable{printable: printable, secret: secret}
}

// withoutValues turns A=1,B into A=,B. It drops a bare name that is not set, as that may be the rest of a value.
func withoutValues(list string) string {
	var items []string
	for item := range strings.SplitSeq(list, ",") {
		if name, _, hasValue := strings.Cut(item, "="); hasValue {
			items = append(items, name+"=")
		} else if os.Getenv(name) != "" {
			items = append(items, name)
		}
	}
	return strings.Join(items, ",")
}

// hideEnvValues takes the secrets out of the --env flags in args. A value that came from the shell's variable
// of that name leaves the bare name. Any other leaves NAME=, since a bare name would pass in another value.
func hideEnvValues(args []string) (bare, emptied []string) {
	for i := 1; i < len(args); i++ {
		switch name, value, _ := strings.Cut(args[i], "="); {
		case args[i-1] != "--env" || value == "" || slices.Contains(alwaysPassed, name):
		case value == os.Getenv(name):
			args[i], bare = name, append(bare, name)
		case secretName().MatchString(name) || withoutSecrets(value) != value:
			args[i], emptied = name+"=", append(emptied, name)
		}
	}
	return bare, emptied
}

var listItem = pattern(`[^\s,]+`)

// withAbsolutePaths takes one path, or a list of paths and URLs. A client starts the server in another folder.
func withAbsolutePaths(value string) string {
	absolute := func(path string) string {
		if _, err := os.Stat(path); err != nil || filepath.IsAbs(path) {
			return path
		}
		if full, err := filepath.Abs(path); err == nil {
			return full
		}
		return path
	}
	if _, err := os.Stat(value); err == nil {
		return absolute(value)
	}
	return listItem().ReplaceAllStringFunc(value, absolute)
}

var (
	scheme = pattern(`[A-Za-z][A-Za-z0-9+.-]*://`)
	// hostThenPath matches where an @ can only be part of the path, as in a.test/feed@Local.
	hostThenPath = pattern(`^(\[[^\]@]*\]|localhost|[^/:@]*\.[^/:@]*)(:\d+)?/`)
	filePath     = pattern(`^(/|[A-Za-z]:[\\/])`)
	query        = pattern(`\?[^\s,|]*`)
	withPort     = pattern(`^[^/]*:\d+(/|$)`)
	longRun      = pattern(`[A-Za-z0-9]{16,}`)
	uuid         = pattern(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
)

// unsetHost stands for an index whose address is a secret. Without its token such an
// index may answer 404, and a public one would then be asked. This host only fails.
const unsetHost = "secret-address-not-set.invalid/"

// withoutSecrets takes the user, the password, the query and a token in the path out of each URL in a list.
// It reads no URL strictly, since people paste passwords without escaping them.
func withoutSecrets(list string) string {
	// A proxy may be given with no scheme, so the text before the first one counts too.
	parts, schemes := scheme().Split(list, -1), slices.Insert(scheme().FindAllString(list, -1), 0, "")
	var clean strings.Builder
	for i, part := range parts {
		if at := endOfUser(part); at > 0 {
			if isURL := i > 0 || strings.Contains(part[:at], ":") || withPort().MatchString(part[at:]); isURL {
				part = part[at+1:]
			}
		}
		if i > 0 {
			part = withoutPathToken(query().ReplaceAllString(part, ""))
		}
		clean.WriteString(schemes[i] + part)
	}
	return clean.String()
}

// withoutPathToken takes a URL after its scheme, and what follows it in a list.
func withoutPathToken(url string) string {
	end := strings.IndexAny(url+" ", " \t\n,|")
	host, path, _ := strings.Cut(url[:end], "/")
	for part := range strings.SplitSeq(path, "/") {
		if host != "" && looksRandom(part) {
			return unsetHost + url[end:]
		}
	}
	return url
}

// looksRandom passes over names that are made of words, such as pypi-release-2024.
func looksRandom(name string) bool {
	return uuid().MatchString(name) || slices.ContainsFunc(longRun().FindAllString(name, -1), func(run string) bool {
		return strings.ContainsAny(run, "0123456789") || run[1:] != strings.ToLower(run[1:])
	})
}

// endOfUser returns the place of the @ before the host, or -1. A password may hold @ and /, and so may the path.
func endOfUser(url string) int {
	end := -1
	for !filePath().MatchString(url) && !hostThenPath().MatchString(url[end+1:]) {
		next := strings.IndexByte(url[end+1:], '@')
		if next < 0 {
			break
		}
		end += 1 + next
	}
	return end
}
