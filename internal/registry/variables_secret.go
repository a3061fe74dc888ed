package registry

import "regexp"

var (
	credentialName = regexp.MustCompile(`(?i)auth|token|pass|secret|key|cred|username|_otp$`)
	// A registry or a scope may have any name, such as @auth0.
	locationName = regexp.MustCompile(`(?i)(registry|_index|file)$`)
)

// IsSecretVariable reports whether all of the value of one of Variables may be a
// secret. That of any other may still hold a URL with a password.
func IsSecretVariable(name string) bool {
	// What is no setting is there because a settings file refers to it.
	return !isSettingVariable(name) || credentialName.MatchString(name) && !locationName.MatchString(name)
}
