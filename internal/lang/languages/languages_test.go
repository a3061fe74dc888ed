package languages

import (
	"strings"
	"testing"
)

func TestBuiltInRowsNameCodeThatExists(t *testing.T) {
	table, err := Load("")
	if err != nil {
		t.Fatal(err)
	}
	for _, l := range table.All() {
		if err := check(l); err != nil {
			t.Errorf("%s: %v", l.ID, err)
		}
	}
	for _, id := range Common() {
		if _, err := table.Lookup(id); err != nil {
			t.Error(err)
		}
	}
}

func TestARowThatNamesUnknownCodeIsRefused(t *testing.T) {
	for key, want := range map[string]string{"driver": `c: there is no driver "x"`, "layout": `c: there is no layout "x"`} {
		if _, err := Load("[language.c]\n" + key + "='x'"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
