package sandpit

import (
	"cmp"
	"slices"

	"github.com/sandpit/sandpit/internal/engine"
)

// CacheInfo describes the cache. Sizes are bytes on disk; a file that several entries share counts in each.
type CacheInfo struct {
	Dir     string `json:"dir"`
	Entries int    `json:"entries"`
	Size    int64  `json:"size"`
	MaxSize int64  `json:"max_size"`
	// Groups are sorted by language, then kind.
	Groups []CacheGroup `json:"groups"`
}

// A CacheGroup is the entries of one kind for one language.
type CacheGroup struct {
	// Language is empty for what no one language owns.
	Language string `json:"language"`
	// Kind is "packages", "builds" or "tools".
	Kind    string `json:"kind"`
	Entries int    `json:"entries"`
	Size    int64  `json:"size"`
}

// ClearedCache says what ClearCache removed.
type ClearedCache struct {
	Entries int   `json:"entries"`
	Size    int64 `json:"size"`
	// InUse counts the entries that stayed because some process is using them.
	InUse int `json:"in_use"`
}

// CacheInfo says what the cache holds.
func (r *Runner) CacheInfo() (CacheInfo, error) {
	info := CacheInfo{Dir: r.policy.CacheDir, MaxSize: r.policy.CacheSize, Groups: []CacheGroup{}}
	for _, item := range engine.Of(r).CacheItems() {
		group := CacheGroup{Language: item.Language, Kind: string(item.Area.Kind())}
		i, found := slices.BinarySearchFunc(info.Groups, group, func(a, b CacheGroup) int {
			return cmp.Or(cmp.Compare(a.Language, b.Language), cmp.Compare(a.Kind, b.Kind))
		})
		if !found {
			info.Groups = slices.Insert(info.Groups, i, group)
		}
		info.Groups[i].Entries++
		info.Groups[i].Size += item.Size
		info.Entries++
		info.Size += item.Size
	}
	return info, nil
}

// ClearCache removes a language's entries, or with "" all. Packages that it
// shares with another language, as JavaScript does with TypeScript, go too.
// Entries that any process is using stay.
func (r *Runner) ClearCache(language string) (ClearedCache, error) {
	removed, inUse, err := engine.Of(r).ClearCache(language)
	cleared := ClearedCache{Entries: len(removed), InUse: len(inUse)}
	for _, item := range removed {
		cleared.Size += item.Size
	}
	return cleared, err
}
