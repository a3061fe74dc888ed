package registry

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

const day = 24 * time.Hour

// A cutoff keeps out what was published after a time, or more lately than an age. The zero value keeps out nothing.
type cutoff struct {
	// setting is how the user wrote it, such as "exclude-newer = 7 days".
	setting string
	at      time.Time
	age     time.Duration
}

func (c cutoff) time() time.Time {
	if c.age > 0 {
		return time.Now().Add(-c.age)
	}
	return c.at
}

func (c cutoff) off() bool { return c.age <= 0 && c.at.IsZero() }

// admits is false for a release with no date, which may be of any age.
func (c cutoff) admits(published time.Time) bool {
	return c.off() || !published.IsZero() && !published.After(c.time())
}

// explain says why a package has fewer versions than its index lists.
func (c cutoff) explain(name string, undated bool) string {
	if undated {
		return fmt.Sprintf("the index gives no dates for %s, which the setting %s needs", name, c.setting)
	}
	return fmt.Sprintf("the setting %s leaves out the newer versions of %s", c.setting, name)
}

// An ageRule is one tool's cutoff, with its exceptions.
type ageRule struct {
	all cutoff
	// packages, by name or pattern, come before indexes, by address, and both before all.
	packages, indexes map[string]cutoff
	// replacesDefault says that it stands in place of Deno's own guard.
	replacesDefault bool
}

func (r ageRule) empty() bool {
	return r.all.off() && len(r.packages)+len(r.indexes) == 0 && !r.replacesDefault
}

// String is for keys. It holds the settings' text, which unlike an age's time stays the same.
func (r ageRule) String() string {
	texts := map[string]string{"": r.all.setting}
	for _, exceptions := range []map[string]cutoff{r.packages, r.indexes} {
		for name, c := range exceptions {
			texts[name] = c.setting
		}
	}
	return fmt.Sprint(texts)
}

func (r ageRule) cutoff(name string, from index) cutoff {
	for pattern, c := range r.packages {
		if name != "" && matches(pattern, name) {
			return c
		}
	}
	if c, ok := r.indexes[from.address()]; ok {
		return c
	}
	return r.all
}

func (s *settings) addAge(rule ageRule) {
	if !rule.empty() {
		s.ages = append(s.ages[:len(s.ages):len(s.ages)], rule)
	}
}

func strictest(rules []ageRule, name string, from index) (limit cutoff) {
	for _, rule := range rules {
		if c := rule.cutoff(name, from); !c.off() && (limit.off() || c.time().Before(limit.time())) {
			limit = c
		}
	}
	return limit
}

// parseCutoff reads a timestamp, an age such as "1 week" or "P7D", or "false".
// A date alone is read by midnight, since the tools differ in what it means.
func parseCutoff(name, value string, midnight func(date time.Time) time.Time) (cutoff, error) {
	if value == "" {
		return cutoff{}, nil
	}
	c := cutoff{setting: name + " = " + value}
	if date, err := time.ParseInLocation(time.DateOnly, value, time.Local); err == nil {
		c.at = midnight(date)
		return c, nil
	}
	if c.at = parseTime(value, time.Local); !c.at.IsZero() || value == "false" {
		return c, nil
	}
	var ok bool
	if c.age, ok = parseAge(value); !ok {
		return c, fmt.Errorf("%s is neither a date such as 2025-01-31 nor an age such as P7D", name)
	}
	return c, nil
}

// endOfDay is uv's reading of a date, startOfDay pip's, and startOfUTCDay npm's and Deno's.
func endOfDay(date time.Time) time.Time   { return date.AddDate(0, 0, 1) }
func startOfDay(date time.Time) time.Time { return date }
func startOfUTCDay(date time.Time) time.Time {
	return time.Date(date.Year(), date.Month(), date.Day(), 0, 0, 0, 0, time.UTC)
}

// parseTime reads an ISO 8601 timestamp, in zone if it names none. It gives zero for anything else.
func parseTime(value string, zone *time.Location) time.Time {
	value = strings.Replace(strings.ToUpper(value), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if at, err := time.ParseInLocation(layout, value, zone); err == nil {
			return at
		}
	}
	return time.Time{}
}

// An ISO 8601 duration is P, weeks and days, then T and the smaller units. Months and years have no fixed length.
var agePatterns = sync.OnceValues(func() (iso, words *regexp.Regexp) {
	part := func(units string) string { return `(?:(\d+(?:\.\d+)?) *(?:` + units + `),? *)?` }
	return regexp.MustCompile(`(?i)^P` + part("W") + part("D") + `(?:T` + part("H") + part("M") + part("S") + `)?$`),
		regexp.MustCompile(`^` + part("w|wks?|weeks?") + part("d|days?") + part("h|hrs?|hours?") +
			part("m|mins?|minutes?") + part("s|secs?|seconds?") + `(?:ago)?$`)
})

func parseAge(value string) (age time.Duration, ok bool) {
	iso, words := agePatterns()
	parts := iso.FindStringSubmatch(value)
	if parts == nil {
		parts = words.FindStringSubmatch(value)
	}
	if parts == nil {
		return 0, false
	}
	for i, unit := range []time.Duration{7 * day, day, time.Hour, time.Minute, time.Second} {
		if count, err := strconv.ParseFloat(parts[i+1], 64); err == nil {
			age, ok = age+times(count, unit), true
		}
	}
	return age, ok
}

// times stops at 50 years, so that no sum of a few overflows.
func times(count float64, unit time.Duration) time.Duration {
	return time.Duration(min(count*float64(unit), float64(50*365*day)))
}

// earliest gives a project's first publication, or zero if any release has no date.
func earliest(dates []time.Time) (first time.Time) {
	for i, date := range dates {
		if i == 0 || date.Before(first) {
			first = date
		}
	}
	return first
}
