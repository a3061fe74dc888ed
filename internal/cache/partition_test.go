package cache_test

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/sandpit/sandpit/internal/cache"
)

func TestAPartitionIsApartButSharesTheSize(t *testing.T) {
	const size = 1 << 20
	store, err := cache.Open(t.TempDir(), size)
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	add := func(area cache.Area, key string) {
		entry, _, err := store.Fill(t.Context(), area, "", key, func(_ context.Context, dir string) error {
			return os.WriteFile(filepath.Join(dir, "file"), make([]byte, size/4), 0o644)
		})
		if err != nil {
			t.Fatal(err)
		}
		entry.Release()
	}
	partition := cache.Partition("rules")
	add(partition, "private")
	if seen, _ := os.ReadDir(store.Dir(cache.Packages)); len(seen) > 0 || len(store.Keys(cache.Partition("other"), "")) > 0 {
		t.Errorf("other areas hold %v", seen)
	}
	if items := store.List(); len(items) != 1 || items[0].Area != partition || partition.Kind() != cache.Packages {
		t.Errorf("the store lists %v", items)
	}
	for i := range 4 {
		add(cache.Packages, strconv.Itoa(i))
	}
	if keys := store.Keys(partition, ""); len(keys) > 0 {
		t.Errorf("%v was not evicted", keys)
	}
	add(partition, "private")
	if _, _, err := store.Clear(func(cache.Item) bool { return true }); err != nil || len(store.Keys(partition, "")) > 0 {
		t.Errorf("it was not cleared: %v", err)
	}
}
