//go:build linux

package main

import (
	"strings"
	"testing"
)

func TestTableGivesPercentilesAndMarksMisses(t *testing.T) {
	many := series{name: "direct", unit: "ms"}
	for i := 200; i > 0; i-- {
		many.values = append(many.values, float64(i))
	}
	few := series{name: "few", unit: "ms", values: []float64{900, 0.5, 100.5}}
	var out table
	out.add("x", []row{
		ratio("equal", few, many, atMost(1)),
		ratio("equal", few, many, under(1)),
		difference("more", single("", 130, "MiB"), single("before", 2.5, "MiB"), atMost(120)),
		absolute("alone", single("", 0.01234, "ms"), target{}),
	})
	want := "| `x` | equal | 3 | 100 ms | 900 ms | direct | 100 ms | 198 ms | 1.00 × | ≤ 1 |\n" +
		"| `x` | equal | 3 | 100 ms | 900 ms | direct | 100 ms | 198 ms | 1.00 × | < 1 **missed** |\n" +
		"| `x` | more | 1 | 130 MiB |  | before | 2.50 MiB |  | 128 MiB more | ≤ 120 **missed** |\n" +
		"| `x` | alone | 1 | 0.0123 ms |  |  |  |  | 0.0123 ms |  |"
	if got := strings.Join(out.lines, "\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestAWrongOutputFailsTheCall(t *testing.T) {
	for printed, right := range map[string]bool{"42\n": true, "41\n": false, "42": false, "": false} {
		s := timed("", python.program, func(string) (string, error) { return printed, nil })
		if _, err := s.call(41); (err == nil) != right {
			t.Errorf("printing %q gave %v", printed, err)
		}
	}
}
