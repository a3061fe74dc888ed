//go:build slow

package sandboxfusion

import (
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
)

func TestATestFrameworkDecidesByItsExitCode(t *testing.T) {
	const (
		pytest = "import six\ndef test_sum(): assert six.PY3 and 1 + 1 == WANT\n"
		goTest = "package sums_test\nimport (\"testing\"; \"github.com/google/uuid\")\nfunc main() { uuid.New() }\n" +
			"func TestSum(t *testing.T) { if 1+1 != WANT { t.Error(\"wrong sum\") } }\n"
		junit = "import org.junit.jupiter.api.*;\n" +
			"public class SumTest { @Test void sum() { Assertions.assertEquals(WANT, 1 + 1); } }\n"
		jest = "import { sum } from 'lodash';\nconst want: number = WANT;\ntest('sum', () => expect(sum([1, 1])).toBe(want));\n"
	)
	want := func(code, sum string) string { return strings.ReplaceAll(code, "WANT", sum) }
	report := fields{"fetch_files": []string{"jest-report.json"}}
	check(t, sandpit.Policy{}, []example{
		{"pytest passes", "pytest", want(pytest, "2"), nil, ran, "1 passed"},
		{"pytest fails", "pytest", want(pytest, "3"), nil, failed, "1 failed"},
		{"go_test passes", "go_test", want(goTest, "2"), nil, ran, `"stdout":"PASS\n"`},
		{"go_test fails", "go_test", want(goTest, "3"), nil, failed, "wrong sum"},
		{"junit passes", "junit", want(junit, "2"), nil, compiledAndRan, "1 tests successful"},
		{"junit fails", "junit", want(junit, "3"), nil, "Failed, Finished 0, Finished 1", "1 tests failed"},
		{"jest passes", "jest", want(jest, "2"), report, ran, `"jest-report.json":"ey`},
		{"jest fails", "jest", want(jest, "3"), nil, failed, "1 failed"},
		{"javatuples", "java", "import org.javatuples.*;\n" +
			"class Main { public static void main(String[] a) { System.out.print(Pair.with(1, 2)); } }",
			nil, compiledAndRan, "[1, 2]"},
	})
}
