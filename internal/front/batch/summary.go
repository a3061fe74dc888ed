package batch

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sandpit/sandpit"
)

// A Summary counts the results in the output.
type Summary struct {
	Statuses map[sandpit.Status]int
	// Verdicts counts test requests, and not their cases.
	Verdicts map[sandpit.Verdict]int
	// Of the Total, an earlier run wrote Kept, and resuming would try Unfinished again.
	Total, Kept, Unfinished int
	// Stale results were replaced because a file had changed.
	Stale int
}

func (s *Summary) count(t *task) {
	s.Total++
	s.Statuses[t.record.Status]++
	if t.record.Verdict != "" {
		s.Verdicts[t.record.Verdict]++
	}
	if t.earlier.kept {
		s.Kept++
	}
	if t.stale {
		s.Stale++
	}
	if t.record.unfinished() {
		s.Unfinished++
	}
}

// Pace describes a batch under way. expected is zero when the input is a stream.
func (s Summary) Pace(expected int, elapsed time.Duration) string {
	rate := float64(s.Total-s.Kept) / elapsed.Seconds()
	if expected < s.Total || s.Total == s.Kept {
		return fmt.Sprintf("%d done, %.1f a second", s.Total, rate)
	}
	return fmt.Sprintf("%.1f a second, %v left", rate, time.Duration(float64(expected-s.Total)/rate)*time.Second)
}

// Line describes a batch that has ended.
func (s Summary) Line(elapsed time.Duration) string {
	noun := "results"
	if s.Total == 1 {
		noun = "result"
	}
	line := fmt.Sprintf("%d %s in %v", s.Total, noun, elapsed.Round(time.Millisecond))
	if s.Kept > 0 {
		line += fmt.Sprintf(" (%d from an earlier run)", s.Kept)
	}
	if s.Stale > 0 {
		line += fmt.Sprintf(" (%d run again for a changed file)", s.Stale)
	}
	return line + listCounts(": ", s.Statuses) + listCounts("; verdicts: ", s.Verdicts)
}

func listCounts[Name ~string](before string, counts map[Name]int) (list string) {
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		list += fmt.Sprintf("%s%d %s", before, counts[name], name)
		before = ", "
	}
	return list
}
