package gateway

import (
	"fmt"
	"time"
)

// A Cutoff keeps out what was published after a time, or more lately than an age. The zero value keeps out nothing.
type Cutoff struct {
	// Setting is how the user wrote it, such as "exclude-newer = 7 days".
	Setting string
	At      time.Time
	Age     time.Duration
}

// Time gives the newest publication that it lets in.
func (c Cutoff) Time() time.Time {
	if c.Age > 0 {
		return time.Now().Add(-c.Age)
	}
	return c.At
}

// Off says that it keeps out nothing.
func (c Cutoff) Off() bool { return c.Age <= 0 && c.At.IsZero() }

// Admits is false for a release with no date, which may be of any age.
func (c Cutoff) Admits(published time.Time) bool {
	return c.Off() || !published.IsZero() && !published.After(c.Time())
}

// Explain says why a package has fewer versions than its index lists.
func (c Cutoff) Explain(name string, undated bool) string {
	if undated {
		return fmt.Sprintf("the index gives no dates for %s, which the setting %s needs", name, c.Setting)
	}
	return fmt.Sprintf("the setting %s leaves out the newer versions of %s", c.Setting, name)
}

// An AgeRule is one tool's cutoff, with its exceptions.
type AgeRule struct {
	All Cutoff
	// Packages, by name or pattern, come before Indexes, by address, and both before All.
	Packages, Indexes map[string]Cutoff
	// ReplacesDefault says that it stands in place of an installer's own guard.
	ReplacesDefault bool
	// NoExemptions says that it also holds for the sources that never have dates, such as a folder of files.
	NoExemptions bool
}

func (r AgeRule) empty() bool {
	return r.All.Off() && len(r.Packages)+len(r.Indexes) == 0 && !r.ReplacesDefault
}

// String is for keys. It holds the settings' text, which unlike an age's time stays the same.
func (r AgeRule) String() string {
	texts := map[string]string{"": r.All.Setting}
	for _, exceptions := range []map[string]Cutoff{r.Packages, r.Indexes} {
		for name, c := range exceptions {
			texts[name] = c.Setting
		}
	}
	return fmt.Sprint(texts)
}

func (r AgeRule) cutoffFor(name string, from Index) Cutoff {
	for pattern, c := range r.Packages {
		if name != "" && matches(pattern, name) {
			return c
		}
	}
	if c, ok := r.Indexes[from.Address()]; ok {
		return c
	}
	return r.All
}

// AddAge adds a rule, unless that is empty.
func (s *Settings) AddAge(rule AgeRule) {
	if !rule.empty() {
		s.Ages = append(s.Ages[:len(s.Ages):len(s.Ages)], rule)
	}
}

// Strictest gives the earliest of the rules' cutoffs for a package.
func Strictest(rules []AgeRule, name string, from Index) (limit Cutoff) {
	for _, rule := range rules {
		if c := rule.cutoffFor(name, from); !c.Off() && (limit.Off() || c.Time().Before(limit.Time())) {
			limit = c
		}
	}
	return limit
}

// ForUndated gives the cutoff that rules out the sources that never have dates. It is off if none does.
func ForUndated(rules []AgeRule) Cutoff {
	for _, rule := range rules {
		if rule.NoExemptions {
			return rule.All
		}
	}
	return Cutoff{}
}
