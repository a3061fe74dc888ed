package ecosystems

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
)

// Variables names, in order, the variables that are set in this process and that
// the package settings are read from. Their values may hold secrets. The home
// folder and PATH, which every process has, are left out.
func Variables() (names []string) {
	var expanded []string
	for _, e := range All() {
		if expander, ok := e.(packages.VariableExpander); ok {
			expanded = append(expanded, expander.ExpandedVariables()...)
		}
	}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		inFile := slices.Contains(expanded, name) && name != "HOME"
		if value != "" && (isSettingVariable(name) || inFile) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func isSettingVariable(name string) bool {
	return gateway.ReadsVariable(name) || slices.ContainsFunc(All(), func(e packages.Ecosystem) bool {
		reader, ok := e.(packages.VariableReader)
		return ok && reader.ReadsVariable(name)
	})
}

var namePatterns = sync.OnceValues(func() (credential, location *regexp.Regexp) {
	return regexp.MustCompile(`(?i)auth|token|pass|secret|key|cred|username|_otp$`),
		regexp.MustCompile(`(?i)(registry|_index|file)$`)
})

// IsSecretVariable reports whether all of the value of one of Variables may be a
// secret. That of any other may still hold a URL with a password.
func IsSecretVariable(name string) bool {
	if !isSettingVariable(name) {
		// It is there because a settings file refers to it.
		return true
	}
	// A registry or a scope may have any name, such as @auth0.
	credential, location := namePatterns()
	return credential.MatchString(name) && !location.MatchString(name)
}
