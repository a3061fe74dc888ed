package judge

import (
	"regexp"
	"sync"
)

// An uncaught exception ends most languages with 1 or 2, which are also the codes that reject an output.
var (
	// exceptionName tells an exception that a driver reports from the message of sys.exit("wrong").
	exceptionName = pattern(`^[\w.]*(?:Error|Exception|StopIteration)\b`)
	// crashLine finds those of Go, the JVM and Ruby in what was printed.
	crashLine = pattern(`(?m)^(?:panic: |fatal error: |Exception in thread "main" ).*|^\S+:\d+:in .*\(\w*Error\)$`)
	// badInput matches those that a failed assertion, a malformed number or a missing line gives.
	badInput = pattern(`Assertion|ValueError|IndexError|StopIteration|EOF|NumberFormat|InputMismatch|NoSuchElement|strconv\.`)
)

func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

// crashOf returns the exception that ended a helper, or "". uncaught is what its driver reported.
func crashOf(uncaught, printed string) string {
	if exceptionName().MatchString(uncaught) {
		return oneLine(uncaught)
	}
	return oneLine(crashLine().FindString(printed))
}
