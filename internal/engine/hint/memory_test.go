package hint

import (
	"strings"
	"testing"
)

func TestOnlyARuntimesLastWordsMeanOutOfMemory(t *testing.T) {
	const heap = "java.lang.OutOfMemoryError: Java heap space\n\tat Main.main(Main.java:1)\n"
	aborted := func(stderr string) Evidence { return Evidence{ExitCode: 134, Signal: 6, Errors: stderr} }
	for want, cases := range map[bool][]Evidence{
		true: {
			{ExitCode: 1, Failure: "MemoryError"},
			{ExitCode: 1, Failure: "MemoryError: Unable to allocate 72.8 TiB for an array"},
			{ExitCode: 1, Failure: "RangeError: Array buffer allocation failed"},
			{ExitCode: 1, Errors: `Exception in thread "main" ` + heap},
			{ExitCode: 2, Errors: "fatal error: runtime: out of memory\n\nruntime stack:\n"},
			aborted("\nFATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory\n"),
			aborted("#\n# Fatal JavaScript out of memory: Reached heap limit\n#\n"),
			aborted("terminate called after throwing an instance of 'std::bad_alloc'\n"),
			aborted("memory allocation of 35184372088832 bytes failed\n"),
		},
		false: {
			{ExitCode: 1, Failure: "MemoryError: the cache is full"},
			{ExitCode: 1, Failure: "KeyError: 1", Errors: `Exception in thread "main" ` + heap},
			{ExitCode: 1, Errors: heap},
			{ExitCode: 1, Errors: `Exception in thread "main" java.lang.OutOfMemoryError: unable to create native thread`},
			{ExitCode: 1, Errors: "memory allocation of 8 bytes failed\n"},
			aborted("terminate called after throwing an instance of 'std::bad_array_new_length'\n"),
		},
	} {
		for _, evidence := range cases {
			if said := OutOfMemory(evidence); (said != "") != want {
				t.Errorf("got %q for %q", said, evidence.Failure+evidence.Errors)
			}
		}
	}
}

func TestADeepTraceKeepsItsError(t *testing.T) {
	const head, frames = "java.lang.StackOverflowError\n", "\tat Main.even(Main.java:1)\n\tat Main.odd(Main.java:2)\n"
	want := head + strings.Repeat(frames, 20)
	if got := Condense(strings.Repeat("noise\n", 99)+head+strings.Repeat(frames, 512), len(want)); got != want {
		t.Errorf("got %q", got)
	}
}
