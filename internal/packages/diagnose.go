package packages

import (
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/sandpit/sandpit/internal/packages/gateway"
)

// OnlyIndexes ends the message for a dependency that is to come from elsewhere.
const OnlyIndexes = "git, URL and path dependencies are refused; use a version that depends on indexed packages alone"

// hostTrouble is how installers say that the host ran short or that the gateway was too slow for them.
var hostTrouble = []string{
	"oo many open files", "annot allocate memory", "esource temporarily unavailable", "nput/output error", "ead-only file system",
	"EMFILE", "ENOMEM", "EAGAIN", "ETIMEDOUT", "IDLETIMEOUT", "ECONNRESET", "operation timed out", "network timeout",
	"Timeout was reached", "SIGKILL",
}

// damagedFile is how installers say that a download is not what its index lists.
var damagedFile = []string{
	"Hash mismatch", "EINTEGRITY", "failed to verify the checksum", "checksum did not match", "checksum mismatch",
}

// Output is what an installer that failed has printed.
type Output struct {
	Text string
	// flat is Text on one line, since installers wrap theirs.
	flat string
}

// NewOutput prepares text for Says.
func NewOutput(text string) Output { return Output{text, oneLine(text)} }

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// Says reports whether the output has any of the phrases.
func (o Output) Says(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(o.flat, phrase) })
}

// After gives the rest of the paragraph after a mark, on one line. It tries the marks in order.
func (o Output) After(marks ...string) string {
	for _, mark := range marks {
		if _, rest, found := strings.Cut(o.Text, mark); found {
			paragraph, _, _ := strings.Cut(rest, "\n\n")
			return oneLine(paragraph)
		}
	}
	return ""
}

// A Diagnosis is what an ecosystem finds in its installer's output. InstallerError weighs it against what the gateway saw.
type Diagnosis struct {
	// Unreachable, if set, is the cause where the installer tried a host that it may not.
	Unreachable string
	// OutsideIndex says that something was to come from git, a URL or a path.
	OutsideIndex bool
	// UsersHash says that the output quotes a hash of the user's, which unlike the index's may simply be wrong.
	UsersHash bool
	// Cause words a failure that the ecosystem knows, with its fix.
	Cause string
	// Conflict says that no versions fit together.
	Conflict bool
	// Reason is the installer's own words for the failure.
	Reason string
}

// InstallerError words an installer's failure as one line.
func (in *Install) InstallerError(printed string, code int) error {
	output := NewOutput(in.Gateway.Redact(printed))
	found := in.ecosystem.Diagnose(in, output)
	cause, retry := "", false
	switch refused, denial := in.Gateway.Refused(), in.Gateway.Denial(); {
	case output.Says("No space left on device", "no space left on device", "isk quota exceeded", "EDQUOT"):
		// The store then makes room and tries again.
		return fmt.Errorf("installing %s: %w", Brief(in.Specs), syscall.ENOSPC)
	case found.Unreachable != "":
		cause = found.Unreachable
	case len(refused) > 0:
		cause = "something would be fetched from " + Brief(refused) + ", but " + OnlyIndexes
	case found.OutsideIndex:
		cause = OnlyIndexes
	case denial != nil:
		cause, retry = denial.Error(), !gateway.IsFinal(denial)
	case output.Says(hostTrouble...), output.Says(damagedFile...) && !found.UsersHash:
		cause, retry = found.headline(code), true
	case found.Cause != "":
		cause = found.Cause
	case found.Conflict && in.Pinned != nil:
		cause = "it conflicts with the versions that this session already has; start a new session"
	default:
		cause = found.headline(code)
	}
	if reason := in.Gateway.Withheld(output.flat); reason != "" && !retry {
		cause += " (" + reason + ")"
	}
	return &Error{Message: fmt.Sprintf("cannot install %s: %s", Brief(in.Specs), cause), Output: output.Text + "\n", Retry: retry}
}

func (d Diagnosis) headline(code int) string {
	const longest = 300
	reason := oneLine(d.Reason)
	if reason == "" {
		return fmt.Sprintf("the installer ended with code %d", code)
	} else if len(reason) > longest {
		return strings.ToValidUTF8(reason[:longest], "") + "..."
	}
	return reason
}
