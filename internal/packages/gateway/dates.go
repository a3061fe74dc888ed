package gateway

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Day is the unit of most ages.
const Day = 24 * time.Hour

// ParseCutoff reads a timestamp, an age such as "1 week" or "P7D", or "false".
// A date alone is read by midnight, since the tools differ in what it means.
func ParseCutoff(name, value string, midnight func(date time.Time) time.Time) (Cutoff, error) {
	if value == "" {
		return Cutoff{}, nil
	}
	c := Cutoff{Setting: name + " = " + value}
	if date, err := time.ParseInLocation(time.DateOnly, value, time.Local); err == nil {
		c.At = midnight(date)
		return c, nil
	}
	if c.At = ParseTime(value, time.Local); !c.At.IsZero() || value == "false" {
		return c, nil
	}
	var ok bool
	if c.Age, ok = parseAge(value); !ok {
		return c, fmt.Errorf("%s is neither a date such as 2025-01-31 nor an age such as P7D", name)
	}
	return c, nil
}

// StartOfUTCDay is one reading of a date, for ParseCutoff.
func StartOfUTCDay(date time.Time) time.Time {
	return time.Date(date.Year(), date.Month(), date.Day(), 0, 0, 0, 0, time.UTC)
}

// ParseCount reads an age that is a number of units.
func ParseCount(name, value string, unit time.Duration) (Cutoff, error) {
	count, err := strconv.ParseFloat(value, 64)
	if err != nil || !(count >= 0) {
		return Cutoff{}, fmt.Errorf("%s is not a number", name)
	}
	return Cutoff{Setting: name + " = " + value, Age: times(count, unit)}, nil
}

// ParseTime reads an ISO 8601 timestamp, in zone if it names none. It gives zero for anything else.
func ParseTime(value string, zone *time.Location) time.Time {
	value = strings.Replace(strings.ToUpper(value), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if at, err := time.ParseInLocation(layout, value, zone); err == nil {
			return at
		}
	}
	return time.Time{}
}

// DateOf reads a timestamp in an index's JSON. It gives zero for anything else.
func DateOf(value any) time.Time {
	text, _ := value.(string)
	return ParseTime(text, time.UTC)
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
	for i, unit := range []time.Duration{7 * Day, Day, time.Hour, time.Minute, time.Second} {
		if count, err := strconv.ParseFloat(parts[i+1], 64); err == nil {
			age, ok = age+times(count, unit), true
		}
	}
	return age, ok
}

// times stops at 50 years, so that no sum of a few overflows.
func times(count float64, unit time.Duration) time.Duration {
	return time.Duration(min(count*float64(unit), float64(50*365*Day)))
}

// Earliest gives a project's first publication, or zero if any release has no date.
func Earliest(dates []time.Time) (first time.Time) {
	for i, date := range dates {
		if i == 0 || date.Before(first) {
			first = date
		}
	}
	return first
}
