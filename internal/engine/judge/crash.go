package judge

import (
	"regexp"
	"sync"
)

// An uncaught exception ends most languages with 1 or 2, which are also the codes that reject an output.
var (
	// traceback tells an exception that a driver reports from the message of sys.exit("wrong").
	traceback = pattern(`(?m)^Traceback \(most recent|^ +at |^Uncaught |^Node\.js v`)
	// crashLine finds those of Go, the JVM and Ruby, and a shell's syntax error.
	crashLine = pattern(`(?m)^(?:panic: |fatal error: |Exception in thread "main" |\S+: line \d+: syntax error near).*|` +
		`^\S+:\d+:in .*\(\w*Error\)$`)
	// ownBug matches those that no output can cause.
	ownBug = pattern(`^(?:\S+: line \d+: syntax error|NameError|UnboundLocalError|ReferenceError|ImportError|` +
		`ModuleNotFoundError|FileNotFoundError|Error: ENOENT)\b`)
	// badInput matches those of a failed assertion, a malformed number and a missing line.
	badInput = pattern(`Assertion|Wrong|ValueError|IndexError|StopIteration|EOF|` +
		`NumberFormat|InputMismatch|NoSuchElement|strconv\.`)
)

func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

// crashOf returns the exception that ended a helper, or "". uncaught is what its driver reported.
func crashOf(uncaught, stderr string) string {
	if uncaught != "" && traceback().MatchString(stderr) {
		return oneLine(uncaught)
	}
	return oneLine(crashLine().FindString(stderr))
}
