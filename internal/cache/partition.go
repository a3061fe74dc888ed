package cache

import "strings"

const partitionPrefix = string(Packages) + "_"

// Partition gives the area for the packages of programs that must not see all of Packages. Its folder lies beside
// that one and is made when it is first needed. All areas share the store's size and are evicted alike.
func Partition(rules ...string) Area { return Area(partitionPrefix + Key(rules...)[:16]) }

// Kind is Packages for a partition, and otherwise the area itself.
func (a Area) Kind() Area {
	if mark, ok := strings.CutPrefix(string(a), partitionPrefix); ok && len(mark) == 16 && isHex(mark) {
		return Packages
	}
	return a
}

func isHex(text string) bool { return strings.Trim(text, "0123456789abcdef") == "" }

// areas lists those that have a folder now.
func (s *Store) areas() []Area {
	areas := Areas()
	for _, child := range list(s.root) {
		if area := Area(child); area.Kind() != area {
			areas = append(areas, area)
		}
	}
	return areas
}

func (s *Store) makePartition(area Area) error {
	if area.Kind() == area {
		return nil
	}
	return makeFolder(s.path(string(area)), packagesMode)
}
