//go:build slow

package harness_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// A suite is one build. Its solution is right, wrong or cheats according to its argument, so that one build makes many cases.
type suite struct {
	Name, Code, Tests   string
	Flags, Dependencies []string
	// Want has a line for each case: its name, its verdict, and a part of its error.
	Want string
	// CompileError holds parts of the compiler's output.
	CompileError []string `toml:"compile_error"`
	// Needs is a file of the host's without which the suite is skipped.
	Needs string
}

func TestRightWrongAndCheatingSolutionsGetTheirVerdicts(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{})
	for _, language := range []string{"go", "rust", "java", "c", "cpp"} {
		var file struct{ Suite []suite }
		if _, err := toml.DecodeFile("testdata/"+language+".toml", &file); err != nil {
			t.Fatal(err)
		}
		for _, s := range file.Suite {
			t.Run(language+"/"+s.Name, func(t *testing.T) {
				if !sandpittest.Has(t, runner, language) {
					sandpittest.Missing(t, language)
				}
				if found, _ := filepath.Glob(s.Needs); s.Needs != "" && found == nil {
					t.Skip("there is no " + s.Needs)
				}
				request := sandpit.Request{Language: language, Code: s.Code, Flags: s.Flags, Dependencies: s.Dependencies}
				result, err := runner.RunTests(t.Context(), sandpit.TestRequest{Request: request, TestCode: s.Tests})
				if err != nil {
					t.Fatal(err)
				}
				if problem := s.check(result); problem != "" {
					text, _ := json.MarshalIndent(result, "", " ")
					t.Errorf("%s\n%.6000s", problem, text)
				}
			})
		}
	}
}

func (s suite) check(result *sandpit.TestResult) (problems string) {
	for _, part := range s.CompileError {
		if result.Status != sandpit.StatusCompileError || !strings.Contains(result.Stderr, part) {
			problems += fmt.Sprintf("want a compile error with %q\n", part)
		}
	}
	cases := map[string]sandpit.CaseResult{}
	for _, c := range result.Cases {
		cases[c.Name] = c
	}
	for line := range strings.Lines(s.Want) {
		name, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		verdict, part, _ := strings.Cut(strings.TrimSpace(rest), " ")
		if c := cases[name]; string(c.Verdict) != verdict || !strings.Contains(c.Error, part) {
			problems += fmt.Sprintf("%s: got %s %q, want %s %q\n", name, c.Verdict, c.Error, verdict, part)
		}
	}
	if want := strings.Count(s.Want, "\n"); len(result.Cases) != want {
		problems += fmt.Sprintf("got %d cases, want %d\n", len(result.Cases), want)
	}
	return problems
}
