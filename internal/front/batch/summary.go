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
	// Of the Total, an earlier run wrote Kept, and resuming would try Unfinished again.
	Total, Kept, Unfinished int
}

func (s *Summary) count(r record, kept bool) {
	s.Total++
	s.Statuses[r.Status]++
	if kept {
		s.Kept++
	}
	if r.unfinished() {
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
	separator := ": "
	for _, status := range slices.Sorted(maps.Keys(s.Statuses)) {
		line += fmt.Sprintf("%s%d %s", separator, s.Statuses[status], status)
		separator = ", "
	}
	return line
}
