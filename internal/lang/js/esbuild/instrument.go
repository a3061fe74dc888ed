package esbuild

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Test code is given calls of sandpit$checks, which is driver/checks.cjs. They move columns, but no line.

var (
	// assertImport matches a statement that takes names from the assert module.
	assertImport = pattern(`^(?:import|const|let|var) ([^="]*)(?: from |= require\()"(?:node:|jsr:@std/)?assert(?:/strict|@.*)?"`)
	// truthCheck matches the assertions that are given only a condition.
	truthCheck = pattern(`^(?:console\.|t\d*\.)?assert(?:\.strict)?(?:\.ok)?$`)
	// asyncHead matches an async function or method up to the parenthesis of its parameters.
	asyncHead = pattern(`\basync (?:function ?)?(?:` + identifier + `)?\(`)
	throws    = pattern(`\bthrow `)
	// testHead matches a test function, or check(candidate), up to the brace of its body.
	testHead = pattern(`\b(?:function (?:test[\w$]*\(\)|check\(candidate\d*\))|` +
		`test[\w$]* = (?:async )?(?:function ?)?\(\)(?: =>)?) \{`)
	// runnerCall matches a call that is named as a test runner's are, such as runTest( or suite.test(.
	runnerCall = pattern(`(?:^|[^\w$.])(?:([\w$]+)\.)?((?i:it|describe|(?:run|add|async)?_?test_?(?:case|async)?))\(`)
)

// mask blanks the strings, regular expressions and comments in code, and keeps its length.
func mask(code string) string {
	return literals().ReplaceAllStringFunc(code, func(text string) string { return strings.Repeat(`"`, len(text)) })
}

// assertionCalls gives what matches a call of an assertion up to its parenthesis, by any name that statements import.
func assertionCalls(statements []statement) *regexp.Regexp {
	names := `assert[\w$]*|expect`
	for _, s := range statements {
		if match := assertImport().FindStringSubmatch(s.text); match != nil {
			for _, word := range words().FindAllString(match[1], -1) {
				names += "|" + regexp.QuoteMeta(word)
			}
		}
	}
	return regexp.MustCompile(`(?:^|[^\w$.])((?:console\.|t\d*\.)?(?:` + names + `)(?:\.\w+)*)\(`)
}

// brackets gives, for the offset of each opening bracket, that of its partner.
func brackets(masked string) map[int]int {
	partners := map[int]int{}
	var open []int
	for at := range len(masked) {
		switch masked[at] {
		case '(', '[', '{':
			open = append(open, at)
		case ')', ']', '}':
			if last := len(open) - 1; last >= 0 {
				partners[open[last]], open = at, open[:last]
			}
		}
	}
	return partners
}

// An edit puts text in place of length bytes.
type edit struct {
	at, length int
	text       string
}

// instrument has code report each assertion that runs, what a condition compared, and
// the start and end of each async function that asserts. sites counts those assertions.
func instrument(code, masked string, check *regexp.Regexp, own map[string]bool) (_ string, sites int) {
	partners := brackets(masked)
	var edits []edit
	var checks []int
	for _, match := range check.FindAllStringSubmatchIndex(masked, -1) {
		callee, open := masked[match[2]:match[3]], match[1]-1
		end, isClosed := partners[open]
		isDefinition := strings.HasPrefix(masked[end+1:], " {")
		mustNotRun := strings.HasSuffix("."+callee, ".fail") || strings.HasPrefix(masked[open:], "(false")
		if !isClosed || isDefinition || mustNotRun || strings.HasPrefix(callee, "expect.") {
			continue
		}
		checks = append(checks, open)
		edits = append(edits, edit{open + 1, 0, "...sandpit$checks.ran(" + strconv.Itoa(len(checks)) + "), "})
		if truthCheck().MatchString(callee) {
			edits = append(edits, showComparison(masked, partners, open+1, end)...)
		}
	}
	sites = len(checks)
	for _, match := range throws().FindAllStringIndex(masked, -1) {
		checks = append(checks, match[0])
	}
	slices.Sort(checks)
	for _, match := range asyncHead().FindAllStringIndex(masked, -1) {
		after := partners[match[1]-1] + 1
		open := len(masked) - len(strings.TrimPrefix(strings.TrimPrefix(masked[after:], " =>"), " "))
		next, _ := slices.BinarySearch(checks, open)
		if end := partners[open]; end > 0 && masked[open] == '{' && next < len(checks) && checks[next] < end {
			edits = append(edits, edit{open + 1, 0, " sandpit$checks.enter(); try {"}, edit{
				end, 0, "} catch (sandpit$) { throw sandpit$checks.escaped(sandpit$) } finally { sandpit$checks.leave() } ",
			})
		}
	}
	// The tests' own runner may catch a failure only to print it.
	for _, match := range testHead().FindAllStringIndex(masked, -1) {
		open := match[1] - 1
		next, _ := slices.BinarySearch(checks, open)
		if end := partners[open]; next < len(checks) && checks[next] < end {
			// At one offset, the try that opens last has to close first.
			edits = append(edits, edit{open + 1, 0, " try {"})
			edits = slices.Insert(edits, 0, edit{end, 0, "} catch (sandpit$) { throw sandpit$checks.testThrew(sandpit$) } "})
		}
	}
	for _, open := range ownRunnerCalls(masked, own) {
		if end := partners[open]; end > 0 && !strings.HasPrefix(masked[end+1:], " {") {
			edits = append(edits, edit{open + 1, 0, "...sandpit$checks.watch("}, edit{end, 0, ")"})
		}
	}
	return apply(code, edits), sites
}

// ownRunnerCalls gives the offsets of the parentheses at which code calls a test runner that is among own.
func ownRunnerCalls(masked string, own map[string]bool) (opens []int) {
	for _, match := range runnerCall().FindAllStringSubmatchIndex(masked, -1) {
		first := match[2:4]
		if first[0] < 0 {
			first = match[4:6]
		}
		if own[masked[first[0]:first[1]]] {
			opens = append(opens, match[1]-1)
		}
	}
	return opens
}

// showComparison passes both sides through compare, if the first argument within start and end is one comparison.
func showComparison(masked string, partners map[int]int, start, end int) []edit {
	var found edit
	for at := start; at < end; at = max(at, partners[at]) + 1 {
		if masked[at] == ',' {
			end = at
		}
		if masked[at] != ' ' {
			continue
		}
		// esbuild puts a space on each side of an operator.
		operator, _, _ := strings.Cut(masked[at+1:min(at+6, end)], " ")
		switch operator {
		case "===", "!==", "==", "!=":
			if found.length > 0 {
				return nil
			}
			found = edit{at, len(operator) + 1, `, "` + operator + `",`}
		case "&&", "||", "??", "?", "&", "|", "^", "=>", "=", "+=", "-=":
			return nil
		}
	}
	if found.length == 0 {
		return nil
	}
	return []edit{{start, 0, "sandpit$checks.compare("}, found, {end, 0, ")"}}
}

func apply(code string, edits []edit) string {
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.at, b.at) })
	var out strings.Builder
	done := 0
	for _, e := range edits {
		out.WriteString(code[done:e.at] + e.text)
		done = e.at + e.length
	}
	return out.String() + code[done:]
}

// followPromise has the driver wait for a chain of the top level that asserts, and that nothing awaits.
func followPromise(s statement) statement {
	isChain := strings.Contains(s.text, ".then(") && strings.Contains(s.text, "sandpit$checks.ran(")
	if chain, ends := strings.CutSuffix(s.text, ");\n"); ends && isChain && !s.isDeclaration() && isExpression(s) {
		s.text = "sandpit$checks.follow(" + chain + "));\n"
	}
	return s
}

// goOnAfter lets the tests that are declared after a failing statement be found.
func goOnAfter(s statement) statement {
	if isLoop := s.keyword() == "for"; !isLoop && (s.isDeclaration() || !isExpression(s)) {
		return s
	}
	return statement{"try {\n" + s.text + "} catch (sandpit$) { sandpit$checks.caught(sandpit$) }\n", s.line - 1}
}
