package structure

import (
	"maps"
	"slices"
	"testing"
)

// A graph holds, for each module, the modules that it imports.
type graph map[string][]string

// reachable returns what module imports, directly or through others.
func (g graph) reachable(module string) map[string]bool {
	seen := map[string]bool{}
	pending := slices.Clone(g[module])
	for len(pending) > 0 {
		next := pending[0]
		pending = pending[1:]
		if !seen[next] {
			seen[next] = true
			pending = append(pending, g[next]...)
		}
	}
	return seen
}

// circles returns each group of modules that all reach one another, sorted.
func (g graph) circles() [][]string {
	var circles [][]string
	for _, module := range slices.Sorted(maps.Keys(g)) {
		var circle []string
		for other := range g.reachable(module) {
			if g.reachable(other)[module] {
				circle = append(circle, other)
			}
		}
		slices.Sort(circle)
		// Every member finds the same circle, so only the first reports it.
		if len(circle) > 0 && circle[0] == module {
			circles = append(circles, circle)
		}
	}
	return circles
}

func (g graph) wantCircles(t *testing.T, want ...[]string) {
	t.Helper()
	if got := g.circles(); !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("the groups of modules that import each other are %s, want %s", got, want)
	}
}
