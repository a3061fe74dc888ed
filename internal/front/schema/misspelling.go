package schema

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxKey is longer than any misspelling of a known key.
const maxKey = 40

// synonyms has what other runners, judges and models call each key, as fold writes it.
var synonyms = map[string]string{
	"language":     "lang languageid",
	"languageId":   "lang language",
	"code":         "source sourcecode src script program solution",
	"stdin":        "in input inputs inputdata inputtext stdinput standardinput stdindata stdintext testinput userinput",
	"args":         "argv arguments cliargs cmdargs commandargs commandlineargs commandlinearguments programargs",
	"params":       "parameters kwargs",
	"dependencies": "deps dependency packages requirements libraries libs modules",
	"files":        "inputfiles additionalfiles extrafiles attachments",
	"session":      "sessionid",
	"timeout_ms": "timeout timeouts timeoutsec timeoutsecs timeoutseconds timeoutmillis timeoutmilliseconds " +
		"timelimit timelimitms timelimits timelimitseconds maxtime runtimeout",
	"timeout":         "timeoutms timeoutseconds timelimit",
	"memory_mb":       "mem memory memorymib memlimit memorylimit memorylimitmb maxmemory maxmemorymb",
	"max_output":      "outputlimit maxoutputchars maxoutputlength",
	"cases":           "tests testcase testcases testdata examples samples",
	"stop_on_failure": "failfast bail stoponfail stoponerror stoponfirstfailure",
	"expected_stdout": "out output outputs stdout answer want",
	"expected_result": "result return returns returnvalue expectedreturn expectedreturnvalue expectedvalue",
	"call":            "callargs params parameters",
	"compare":         "comparison comparemode match exact exactmatch ignorecase",
	"tolerance":       "epsilon eps atol rtol abstol reltol floattolerance",
	"checker":         "validator outputvalidator specialjudge spj",
	"test_code":       "test testlist unittests assertions asserts",
	"entry":           "entrypoint entryfunction functionname funcname fnname",
	"flags":           "cflags cxxflags compilerflags compileflags compileroptions compileoptions compilerargs compileargs",
	"cpu_limit_ms":    "cpulimit cputime cputimems cputimelimit cputimelimitms",
	"stack_mb":        "stacksize stacksizemb stacklimit stacklimitmb",
	"stdin_file":      "inputfile inputpath stdinpath",
	"expected_file":   "answerfile expectedoutputfile expectedstdoutfile expectedpath",
	"upload":          "uploadid fileid",
	"stdin_upload":    "inputupload",
	"expected_upload": "expectedstdoutupload expectedoutputupload",
	"path":            "name file filename filepath",
	"content":         "text data body code source",
	"executable":      "exec mode",
}

// meantKey returns the known key that an unknown one stands for, or "" if it is like none.
func meantKey(unknown string, known []string) string {
	if len(unknown) > maxKey {
		return ""
	}
	unknown = fold(unknown)
	for _, resembles := range []func(unknown, name string) bool{isSpelling, isSynonym, isTypo, isExpectation} {
		for _, name := range known {
			if resembles(unknown, name) {
				return name
			}
		}
	}
	return ""
}

// fold makes expected_stdout, expectedStdout and "Expected stdout" the same.
func fold(key string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("_- ", r) {
			return -1
		}
		return r
	}, strings.ToLower(key))
}

func isSpelling(unknown, name string) bool { return unknown == fold(name) }

func isSynonym(unknown, name string) bool {
	return slices.Contains(strings.Fields(synonyms[name]), unknown)
}

func isExpectation(unknown, name string) bool {
	return name == "expected_stdout" && strings.HasPrefix(unknown, "expect")
}

// isTypo wants the first letter right: "mode" is no slip for "code", nor "version" for "session".
func isTypo(unknown, name string) bool {
	if name = fold(name); len(name) < 4 || !strings.HasPrefix(unknown, name[:1]) {
		return false
	}
	distance := levenshtein.ComputeDistance(unknown, name)
	if len(name) > 6 {
		return distance <= 2
	}
	// Two letters that changed places count as two edits.
	return distance == 1 || distance == 2 && slices.Equal(letters(unknown), letters(name))
}

func letters(word string) []byte { return slices.Sorted(slices.Values([]byte(word))) }
