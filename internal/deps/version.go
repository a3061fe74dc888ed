package deps

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// satisfies says whether a version surely lies in a range. It knows only plain
// numbered releases and the common operators. For the rest it says no, and the
// installer decides.
func satisfies(kind, version, want string) bool {
	if want == "" || want == "*" || want == "latest" {
		return true
	}
	have, ok := release(version)
	clauses := strings.FieldsFunc(want, func(r rune) bool { return r == ',' || r == ' ' })
	return ok && !slices.ContainsFunc(clauses, func(clause string) bool { return !meetsClause(kind, have, clause) })
}

func meetsClause(kind string, have []int, clause string) bool {
	number := strings.TrimLeft(clause, "<>=!~^")
	operator := clause[:len(clause)-len(number)]
	stem := strings.TrimRight(number, ".*x")
	bound, ok := release(stem)
	if !ok {
		return false
	}
	// Outside Python, 1.2 stands for every 1.2.x.
	length := max(len(have), len(bound))
	if kind != kindPyPI || stem != number {
		length = len(bound)
	}
	order := compareRelease(have, bound, length)
	if operator == "" && kind == kindCargo && stem == number {
		operator = "^"
	}
	switch operator {
	case "", "=", "==":
		return order == 0
	case "!=":
		return order != 0
	case "<":
		return order < 0
	case "<=":
		return order <= 0
	case ">":
		return order > 0
	case ">=":
		return order >= 0
	case "~=":
		return order >= 0 && compareRelease(have, bound, len(bound)-1) == 0
	case "~":
		return order >= 0 && compareRelease(have, bound, min(len(bound), 2)) == 0
	case "^":
		fixed := 1
		for fixed < len(bound) && bound[fixed-1] == 0 {
			fixed++
		}
		return order >= 0 && compareRelease(have, bound, fixed) == 0
	}
	return false
}

// release reads a version that is numbers and dots alone.
func release(version string) (numbers []int, ok bool) {
	for part := range strings.SplitSeq(version, ".") {
		number, err := strconv.ParseUint(part, 10, 31)
		if err != nil {
			return nil, false
		}
		numbers = append(numbers, int(number))
	}
	return numbers, true
}

// compareRelease compares the first length numbers. Those that are missing are zero.
func compareRelease(a, b []int, length int) int {
	zeros := make([]int, length)
	return slices.Compare(slices.Concat(a, zeros)[:length], slices.Concat(b, zeros)[:length])
}

// compareVersions orders plain releases by number, after all other versions.
func compareVersions(a, b string) int {
	x, _ := release(a)
	y, _ := release(b)
	return cmp.Or(slices.Compare(x, y), strings.Compare(a, b))
}
