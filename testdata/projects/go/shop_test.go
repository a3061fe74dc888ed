package shop

import "testing"

func TestTotalHasTheTax(t *testing.T) {
	if got := Total(10, 2); got != 12 || Symbol() != "$" {
		t.Errorf("got %s%d", Symbol(), got)
	}
}
