package deps

import (
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/sandpit/sandpit/internal/registry"
)

const onlyIndexes = "git, URL and path dependencies are refused; use a version that depends on indexed packages alone"

// hostTrouble is how installers say that the host ran short or that the gateway was too slow for them.
var hostTrouble = []string{
	"oo many open files", "annot allocate memory", "esource temporarily unavailable", "nput/output error", "ead-only file system",
	"EMFILE", "ENOMEM", "EAGAIN", "ETIMEDOUT", "IDLETIMEOUT", "ECONNRESET", "operation timed out", "network timeout",
	"Timeout was reached", "SIGKILL",
}

// damagedFile is how installers say that a download is not what its index lists.
var damagedFile = []string{"Hash mismatch", "EINTEGRITY", "failed to verify the checksum", "checksum did not match", "checksum mismatch"}

// diagnose words an installer's failure as one line.
func (j *job) diagnose(output string, code int) error {
	output = j.gateway.Redact(output)
	// Installers wrap their lines.
	flat := strings.Join(strings.Fields(output), " ")
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(flat, phrase) })
	}
	cause, retry := "", false
	switch refused, denial := j.gateway.Refused(), j.gateway.Denial(); {
	case says("No space left on device", "no space left on device", "isk quota exceeded", "EDQUOT"):
		// The store then makes room and tries again.
		return fmt.Errorf("installing %s: %w", brief(j.specs), syscall.ENOSPC)
	case len(refused) > 0 && j.kind == kindDeno, says("Requires import access"):
		cause = "a module comes from a host that is not listed; the operator can add it with --import-host " + strings.Join(refused, " ")
	case len(refused) > 0:
		cause = "something would be fetched from " + brief(refused) + ", but " + onlyIndexes
	case says("URL dependenc", noGit, "EALLOWGIT", "EALLOWREMOTE", "EUNSUPPORTEDPROTOCOL", "GOVCS disallows"):
		cause = onlyIndexes
	case denial != nil:
		cause, retry = denial.Error(), !registry.Final(denial)
	case says(hostTrouble...), says(damagedFile...) && !j.hasHashes(flat):
		cause, retry = headline(output, code), true
	case says("no usable wheels", "Wheels are required", "building from source is disabled", "no wheels with a matching", "has no wheels"):
		cause = "a package has no wheel for this Python and system, and Sandpit runs no source builds; choose a package or version that has one" + mistakenModules(j.specs)
	case says("minimum dependency date"):
		_, setting := j.settings.DenoCutoff()
		cause = "Deno installs no version that is less than a day old; choose an earlier one"
		if setting != "" {
			cause = "the setting " + setting + " leaves out that version; choose an earlier one"
		}
	case j.pinned != nil && says("unsatisfiable", "ERESOLVE"):
		cause = "it conflicts with the versions that this session already has; start a new session"
	default:
		cause = headline(output, code)
	}
	if reason := j.gateway.Withheld(flat); reason != "" && !retry {
		cause += " (" + reason + ")"
	}
	return &Error{Message: fmt.Sprintf("cannot install %s: %s", brief(j.specs), cause), Output: output + "\n", Retry: retry}
}

// hasHashes says whether the output quotes a hash of the user's, which unlike the index's may simply be wrong.
func (j *job) hasHashes(output string) bool {
	pins, _ := j.pins()
	for _, pin := range pins {
		if slices.ContainsFunc(pin.Hashes, func(hash string) bool { return strings.Contains(output, hash) }) {
			return true
		}
	}
	return false
}

// headline picks the part of an installer's output that gives the reason.
func headline(output string, code int) string {
	const longest = 300
	reason := ""
	for _, mark := range []string{"Because ", "npm error notarget ", "npm ERR! notarget ", "× ", "error: ", "npm error ", "npm ERR! ", "go: "} {
		at := strings.Index(output, mark)
		if mark == "go: " {
			// Go reports its downloads in the same form, and first.
			at = strings.LastIndex(output, mark)
		}
		if at >= 0 {
			reason, _, _ = strings.Cut(strings.TrimPrefix(output[at+len(mark):], "code "), "\n\n")
			reason, _, _ = strings.Cut(reason, "\nlocation searched")
			break
		}
	}
	reason = strings.Join(strings.Fields(strings.NewReplacer("npm error", "", "npm ERR!", "", "╰─▶", "-", "├─▶", "-", "│", "").Replace(reason)), " ")
	reason, _, _ = strings.Cut(reason, " notarget ")
	if reason == "" {
		return fmt.Sprintf("the installer ended with code %d", code)
	} else if len(reason) > longest {
		return strings.ToValidUTF8(reason[:longest], "") + "..."
	}
	return reason
}
