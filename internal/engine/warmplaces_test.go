package engine

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestFewPoliciesKeepSandboxesWarm(t *testing.T) {
	var evicted []string
	w := newWarmPlaces(2, "own", func(key string) { evicted = append(evicted, key) })
	limitTo := func(own string, keys ...string) {
		set := policySet{"": {key: own}}
		for _, key := range keys {
			set[key] = &Policy{key: key}
		}
		w.limitTo(set)
	}
	check := func(calls, wantWarm, wantEvicted string) {
		t.Helper()
		for _, key := range strings.Fields(calls) {
			w.note(key)
		}
		warm := slices.DeleteFunc(strings.Fields("own new a b c d"), func(key string) bool { return !w.holds(key) })
		if slices.Sort(evicted); strings.Join(warm, " ") != wantWarm || strings.Join(evicted, " ") != wantEvicted {
			t.Errorf("after %q, %v are warm and %v were evicted; want %q and %q", calls, warm, evicted, wantWarm, wantEvicted)
		}
		evicted = nil
	}
	limitTo("own", "a", "b", "c", "d")
	check("", "own", "")
	check("a b c d a b c d own", "own a b", "")
	check("d", "own b d", "a")
	limitTo("own", "a", "d")
	check("b b", "own d", "b")
	limitTo("new", "d")
	check("", "new d", "own")
}

func TestPackageRulesCoverOnlyNarrowerOnes(t *testing.T) {
	day := time.Date(2025, 1, 31, 0, 0, 0, 0, time.UTC)
	for _, widestFirst := range [][]PackageRules{
		{{}, {Allow: []string{"a", "b"}}, {Allow: []string{"b"}}, {Allow: []string{}}},
		{{ImportHosts: []string{"a"}}, {}, {AsOf: day}, {AsOf: day.Add(-time.Hour)}},
	} {
		for i, a := range widestFirst {
			for j, b := range widestFirst {
				if a.covers(b) != (i <= j) || (a.key() == b.key()) != (i == j) {
					t.Errorf("%+v against %+v: covers is %t", a, b, a.covers(b))
				}
			}
		}
	}
}
