package hint

import (
	"regexp"
	"strings"
	"sync"
)

// What runtimes say as they give up for want of memory. Each is the runtime's own last word, and
// not a message that a program might have caught and gone on after.
var (
	failedAllocation = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(MemoryError$|(\S*\.)?_?(Array)?MemoryError: Unable to allocate |` +
			`RangeError: Array buffer allocation failed)`)
	})
	fullJVM = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)^(Exception in thread "main"|Caught:) java\.lang\.OutOfMemoryError: ` +
			`(Java heap space|GC overhead|Requested array size|Cannot reserve \d+ bytes)|` +
			`^Exception: java\.lang\.OutOfMemoryError thrown from the UncaughtExceptionHandler in thread "main"`)
	})
	fullGo = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)^fatal error: (runtime: )?out of memory`)
	})
	abortForMemory = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)^(FATAL ERROR: .*JavaScript heap out of memory|# Fatal JavaScript out of memory|` +
			`terminate called after throwing an instance of 'std::bad_alloc'|memory allocation of \d+ bytes failed)`)
	})
)

// OutOfMemory returns the words in which a program's runtime gave up for want of memory, or "".
func OutOfMemory(r Evidence) string {
	if r.ExitCode == 0 {
		return ""
	}
	if r.Failure != "" {
		if line := Line(r.Failure); failedAllocation().MatchString(line) {
			return line
		}
		return ""
	}
	var found []int
	switch {
	case r.Signal != 0:
		found = abortForMemory().FindStringIndex(r.Errors)
	case r.ExitCode == 2:
		found = fullGo().FindStringIndex(r.Errors)
	case strings.Contains(r.Errors, "OutOfMemoryError"):
		found = fullJVM().FindStringIndex(r.Errors)
	}
	if found == nil {
		return ""
	}
	return Line(strings.TrimPrefix(r.Errors[found[0]:], "# "))
}

// LeaksUnchecked is a note for a program that was built to look for leaks, or that builds one, or "".
func LeaksUnchecked(code string, flags []string) string {
	for _, text := range append([]string{code}, flags...) {
		if strings.Contains(text, "-fsanitize=") && leakSanitizer().MatchString(text) {
			return "the sanitizer did not look for leaks, since that needs ptrace, which the sandbox denies"
		}
	}
	return ""
}

var leakSanitizer = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`-fsanitize=[a-z,-]*\b(address|leak)\b`) })
