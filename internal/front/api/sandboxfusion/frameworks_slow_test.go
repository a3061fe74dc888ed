//go:build slow

package sandboxfusion

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/apitest"
)

func TestATestFrameworkDecidesByItsExitCode(t *testing.T) {
	const (
		pytest = "import six\ndef test_sum(): assert six.PY3 and 1 + 1 == WANT\n"
		goTest = "package sums_test\nimport (\"testing\"; \"github.com/google/uuid\")\nfunc main() { uuid.New() }\n" +
			"func TestSum(t *testing.T) { if 1+1 != WANT { t.Error(\"wrong sum\") } }\n"
		junit = "import org.junit.jupiter.api.*;\n" +
			"public class SumTest { @Test void sum() { Assertions.assertEquals(WANT, 1 + 1); } }\n"
	)
	want := func(code, sum string) string { return strings.ReplaceAll(code, "WANT", sum) }
	check(t, sandpit.Policy{}, []example{
		{"pytest passes", "pytest", want(pytest, "2"), nil, ran, "1 passed"},
		{"pytest fails", "pytest", want(pytest, "3"), nil, failed, "1 failed"},
		{"go_test passes", "go_test", want(goTest, "2"), nil, ran, `"stdout":"PASS\n"`},
		{"go_test fails", "go_test", want(goTest, "3"), nil, failed, "wrong sum"},
		{"junit passes", "junit", want(junit, "2"), nil, compiledAndRan, "1 tests successful"},
		{"junit fails", "junit", want(junit, "3"), nil, "Failed, Finished 0, Finished 1", "1 tests failed"},
		{"javatuples", "java", "import org.javatuples.*;\n" +
			"class Main { public static void main(String[] a) { System.out.print(Pair.with(1, 2)); } }",
			nil, compiledAndRan, "[1, 2]"},
	})
}

func TestJestsReportHasTheFormThatTheDataSetsRead(t *testing.T) {
	const code = "import isOdd from 'is-odd';\nconst n: number = N;\n" +
		"test('odd', async () => expect(isOdd(n) && (await import('node:path')).sep).toBe('/'));\n"
	server := apitest.Start(t, New(), sandpit.Policy{})
	for _, c := range []struct{ n, summary, status string }{{"1", ran, "passed"}, {"2", failed, "failed"}} {
		got := runOn(t, server, "jest", strings.ReplaceAll(code, "N", c.n), fields{"fetch_files": []string{"jest-report.json"}})
		var report struct {
			TestResults []struct {
				TestFilePath string
				TestResults  []struct{ Status string }
			}
		}
		text, _ := base64.StdEncoding.DecodeString(got.Files["jest-report.json"])
		if err := json.Unmarshal(text, &report); err != nil || got.summary() != c.summary || len(report.TestResults) != 1 {
			t.Fatalf("%v: %v", err, got)
		}
		file := report.TestResults[0]
		if tests := file.TestResults; file.TestFilePath == "" || len(tests) != 1 || tests[0].Status != c.status {
			t.Errorf("got %s", text)
		}
		if strings.Contains(got.RunResult.Stderr, "\x1b[") {
			t.Errorf("colours in %q", got.RunResult.Stderr)
		}
	}
}
