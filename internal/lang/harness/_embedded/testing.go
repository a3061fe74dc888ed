// The part of the harness for tests that use package testing.
package main

import (
	sandpit_flag "flag"
	sandpit_os "os"
	sandpit_reflect "reflect"
	sandpit_strings "strings"
	sandpit_testing "testing"
)

// sandpit_M is what TestMain gets, since only the go command can make a testing.M.
// Its type parameter keeps the tests' import in use.
type sandpit_M[_ interface{}] struct{ Run func() int }

func sandpit_runTest(name string, test func(*sandpit_testing.T), setUp func(*sandpit_M[sandpit_testing.M])) {
	sandpit_unfinished = true
	sandpit_testing.Init()
	sandpit_flag.CommandLine.Parse(nil)
	run := func() int {
		t, log, returned := sandpit_await(name, test)
		switch {
		case t != nil && t.Failed():
			sandpit_finish("failed", log)
		case t != nil && t.Skipped():
			sandpit_finish("error", "the test was skipped while it ran: "+log)
		case !returned:
			sandpit_finish("error", "the test did not run to its end")
		}
		sandpit_unfinished = false
		return 0
	}
	if setUp == nil {
		run()
	} else {
		setUp(&sandpit_M[sandpit_testing.M]{run})
	}
	if sandpit_unfinished {
		sandpit_finish("error", "TestMain did not call m.Run")
	}
}

// sandpit_await runs a test with its subtests and clean-ups. testing.Main would then exit, but
// first it runs the examples, and this one holds it for good.
func sandpit_await(name string, test func(*sandpit_testing.T)) (ran *sandpit_testing.T, log string, returned bool) {
	done, stdout := make(chan bool), sandpit_os.Stdout
	tests := []sandpit_testing.InternalTest{{Name: name, F: func(t *sandpit_testing.T) {
		ran = t
		t.Cleanup(func() { log = sandpit_readLog(t) })
		defer sandpit_recover()
		test(t)
		returned = true
	}}}
	examples := []sandpit_testing.InternalExample{{F: func() {
		sandpit_os.Stdout = stdout
		done <- true
		select {}
	}}}
	// Only a solution that set -test.skip would have a pattern to match.
	matches := func(_, _ string) (bool, error) { return false, nil }
	go sandpit_testing.Main(matches, tests, nil, examples)
	<-done
	return ran, log, returned
}

// sandpit_readLog returns what a test has logged, which package testing prints but does not give out.
func sandpit_readLog(t *sandpit_testing.T) (log string) {
	output := sandpit_reflect.ValueOf(t).Elem().FieldByName("output")
	if output.Kind() != sandpit_reflect.Slice {
		return ""
	}
	for _, line := range sandpit_strings.Split(string(output.Bytes()), "\n") {
		line = sandpit_strings.TrimSpace(line)
		// The rest of testify's report repeats the place and the values.
		if line == "Diff:" || sandpit_strings.HasPrefix(line, "Test:  ") || len(log) > 1000 {
			break
		} else if !sandpit_strings.HasPrefix(line, "Error Trace:") {
			log += sandpit_strings.Replace(line, "test_code.go:", "test_code line ", 1) + " "
		}
	}
	return log
}
