package packages

import (
	"fmt"
	"maps"
	"slices"
)

// maxFetchedListed and maxProblems bound what a result says of a visit.
const maxFetchedListed, maxProblems = 100, 5

// A Report says what a program did with the gateway.
type Report struct {
	// Fetched lists the packages whose files it was given.
	Fetched []string
	Notes   []string
	// HostFailed says that an index or the host failed. If the program did too, the same request may succeed later.
	HostFailed bool
}

// Report is for a Visit that has ended. failure is the end of the program's output if it failed, and otherwise empty.
func (v *Visit) Report(failure string) Report {
	v.mu.Lock()
	defer v.mu.Unlock()
	report := Report{Fetched: slices.Sorted(maps.Keys(v.fetched)), Notes: slices.Clone(v.problems), HostFailed: v.hostFailed}
	for _, x := range v.opened {
		if reason := x.gateway.Withheld(failure); reason != "" {
			report.Notes = append(report.Notes, reason)
		}
	}
	if total := len(report.Fetched); total > maxFetchedListed {
		report.Fetched = report.Fetched[:maxFetchedListed]
		report.Notes = append(report.Notes, fmt.Sprintf("the program fetched %d packages, of which the first %d are listed",
			total, maxFetchedListed))
	}
	if absent := v.absent(); len(absent) > 0 {
		report.Notes = append(report.Notes, "the package indexes were asked for these and did not give them: "+Brief(absent))
	}
	return report
}

// absent names the packages that were missed, apart from those that lacked only one of their files.
func (v *Visit) absent() (names []string) {
	for q := range v.misses {
		if q.Package != "" && !q.served[q.Package] {
			names = append(names, q.Package)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
