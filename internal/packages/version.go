package packages

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// satisfies says whether a version surely lies in a range. It knows only plain
// numbered releases and the common operators. For the rest it says no, and the
// installer decides.
func (k *Kind) satisfies(version, want string) bool {
	if want == "" || want == "*" || want == "latest" {
		return true
	}
	have, ok := parseRelease(version)
	clauses := strings.FieldsFunc(want, func(r rune) bool { return r == ',' || r == ' ' })
	return ok && !slices.ContainsFunc(clauses, func(clause string) bool { return !k.meetsClause(have, clause) })
}

func (k *Kind) meetsClause(have []int, clause string) bool {
	number := strings.TrimLeft(clause, "<>=!~^")
	operator := clause[:len(clause)-len(number)]
	stem := strings.TrimRight(number, ".*x")
	bound, ok := parseRelease(stem)
	if !ok {
		return false
	}
	length, wild := max(len(have), len(bound)), stem != number
	if wild || !k.Operators {
		// 1.2 stands for every 1.2.x.
		length = len(bound)
	}
	order := compareRelease(have, bound, length)
	if operator == "" && !wild {
		operator = k.ImpliedOperator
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

// parseRelease reads a version that is numbers and dots alone.
func parseRelease(version string) (numbers []int, ok bool) {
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

// CompareVersions orders plain releases by number, after all other versions.
func CompareVersions(a, b string) int {
	x, _ := parseRelease(a)
	y, _ := parseRelease(b)
	return cmp.Or(slices.Compare(x, y), strings.Compare(a, b))
}

// ChooseVersion picks a tool's release: the one that Sandpit is tested with, unless the index lacks it.
func ChooseVersion(versions []string, tested string) string {
	if slices.Contains(versions, tested) {
		return tested
	}
	return slices.MaxFunc(versions, CompareVersions)
}
