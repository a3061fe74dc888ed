//go:build slow

package sandpit_test

import "testing"

func TestSlowEverydayPackages(t *testing.T) { runEverydayCases(t, "testdata/packages.json") }
