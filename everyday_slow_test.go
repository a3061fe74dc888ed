//go:build slow

package sandpit_test

import "testing"

func TestEverydayPackages(t *testing.T) { runEverydayCases(t, "testdata/packages.json") }
