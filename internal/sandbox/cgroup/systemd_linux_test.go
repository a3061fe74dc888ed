package cgroup

import (
	"maps"
	"os"
	"path/filepath"
	"testing"
)

func TestAScopeKeepsTheLimitsOfTheUnitThatItLeaves(t *testing.T) {
	own := t.TempDir()
	for name, text := range map[string]string{"memory.max": "1073741824\n", "memory.high": "max\n", "cpu.max": "150000 100000\n"} {
		if err := os.WriteFile(filepath.Join(own, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got := map[string]any{}
	for _, limit := range limitsOf(own) {
		got[limit.Name] = limit.Value.Value()
	}
	if want := map[string]any{"MemoryMax": uint64(1 << 30), "CPUQuotaPerSecUSec": uint64(1_500_000)}; !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
