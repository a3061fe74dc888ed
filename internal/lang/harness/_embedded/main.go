// The harness for Go. It shares a package with the solution, so even its imports have names of their own.
package main

import (
	sandpit_fmt "fmt"
	sandpit_os "os"
	sandpit_runtime "runtime"
	sandpit_debug "runtime/debug"
	sandpit_sort "sort"
	sandpit_strings "strings"
	sandpit_sync "sync"
)

type sandpit_test struct {
	name string
	run  func()
}

var (
	sandpit_token, sandpit_wanted, sandpit_folder = sandpit_readRequest()

	// sandpit_listing holds the report's lines that name tests.
	sandpit_listing string
	// sandpit_unfinished says that a test of package testing has yet to pass.
	sandpit_unfinished bool
	sandpit_reporting  sandpit_sync.Mutex
)

func sandpit_readRequest() (token, name, folder string) {
	request, _ := sandpit_os.ReadFile(".sandpit-test")
	sandpit_os.Remove(".sandpit-test")
	lines := sandpit_strings.Split(string(request)+"\n", "\n")
	folder, _ = sandpit_os.Getwd()
	return lines[0], lines[1], folder
}

func sandpit_finish(outcome, message string) {
	sandpit_reporting.Lock()
	message = sandpit_strings.Join(sandpit_strings.Fields(message), " ")
	report := sandpit_fmt.Sprintf("%s\n%s\n%s\n%.1000s\n", sandpit_token, outcome, sandpit_listing, message)
	sandpit_os.WriteFile(sandpit_folder+"/.sandpit-test-report", []byte(report), 0o644)
	if outcome == "failed" || outcome == "error" {
		sandpit_os.Exit(1)
	}
	sandpit_os.Exit(0)
}

// sandpit_instead takes the place of os.Exit in the tests. Its argument keeps their import in use.
func sandpit_instead(func(int)) func(int) {
	return func(code int) {
		switch {
		case code != 0:
			_, line := sandpit_origin()
			sandpit_finish("failed", sandpit_fmt.Sprintf("%sthe tests exited with code %d", line, code))
		case sandpit_unfinished:
			sandpit_finish("error", "the tests exited before this one had ended")
		}
		sandpit_finish("passed", "")
	}
}

// sandpit_origin says whether the tests themselves raised the current panic, and gives their line that led to it.
func sandpit_origin() (own bool, line string) {
	callers := make([]uintptr, 256)
	frames := sandpit_runtime.CallersFrames(callers[:sandpit_runtime.Callers(0, callers)])
	for frame, more := frames.Next(); more; frame, more = frames.Next() {
		if sandpit_strings.HasSuffix(frame.File, "test_code.go") {
			return own, sandpit_fmt.Sprintf("test_code line %d: ", frame.Line)
		}
		own = frame.Function == "runtime.gopanic" || own && sandpit_strings.HasPrefix(frame.Function, "log.")
	}
	return false, ""
}

// sandpit_recover is deferred. Go has no assert statement, so a panic that the tests raise is their assertion.
func sandpit_recover() {
	value := recover()
	if value == nil {
		return
	}
	sandpit_fmt.Fprintf(sandpit_os.Stderr, "panic: %v\n\n%s", value, sandpit_debug.Stack())
	outcome := "error"
	own, line := sandpit_origin()
	if _, isFault := value.(sandpit_runtime.Error); own && !isFault {
		outcome = "failed"
	}
	sandpit_finish(outcome, sandpit_fmt.Sprintf("%spanic: %v", line, value))
}

// sandpit_runExample compares as go test does, where the order of lines may be free.
func sandpit_runExample(example func(), want string, ordered bool) {
	stdout := sandpit_os.Stdout
	file, err := sandpit_os.CreateTemp("", "")
	if err != nil {
		sandpit_finish("error", err.Error())
	}
	sandpit_os.Stdout = file
	example()
	sandpit_os.Stdout = stdout
	printed, _ := sandpit_os.ReadFile(file.Name())
	got := sandpit_strings.TrimSpace(string(printed))
	tidy := func(text string) string {
		lines := sandpit_strings.Split(text, "\n")
		if !ordered {
			sandpit_sort.Strings(lines)
		}
		return sandpit_strings.Join(lines, "\n")
	}
	if tidy(got) != tidy(want) {
		sandpit_finish("failed", sandpit_fmt.Sprintf("the example printed %.400q, want %.400q", got, want))
	}
}

func main() {
	defer sandpit_finish("error", "runtime.Goexit ended the test early")
	defer sandpit_recover()
	run, tests := sandpit_list()
	for _, test := range tests {
		if sandpit_wanted == "" {
			sandpit_listing += "test " + test.name + "\n"
		} else if test.name == sandpit_wanted {
			run = test.run
		}
	}
	if run == nil {
		sandpit_finish("loaded", "")
	}
	run()
	sandpit_finish("passed", "")
}

// These compile only while the names are Go's own, and the directive words the error.
//
//line the solution must not define panic, len, nil, true or false:1
func _() int { panic(0) }

const _, _, _ = len(""), true, false

var _, _ = map[bool]*int{true: nil, 0 != 0: nil}, map[bool][]int{false: nil, 0 == 0: nil}
