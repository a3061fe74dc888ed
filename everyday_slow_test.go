//go:build slow

package sandpit_test

import "testing"

func TestEverydayPackages(t *testing.T) { runEverydayCases(t, "testdata/packages.json") }

func TestNotebookHabits(t *testing.T) { runEverydayCases(t, "testdata/notebook.json") }

func TestOrdinaryPrograms(t *testing.T) { runEverydayCases(t, "testdata/programs.json") }
