package judge0

import (
	"math"
	"strconv"
	"strings"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
)

// The names of a submission's numbers. Times are in seconds, and sizes in KiB.
const (
	cpuTimeLimit  = "cpu_time_limit"
	cpuExtraTime  = "cpu_extra_time"
	wallTimeLimit = "wall_time_limit"
	memoryLimit   = "memory_limit"
	stackLimit    = "stack_limit"
	maxProcesses  = "max_processes_and_or_threads"
	maxFileSize   = "max_file_size"
	numberOfRuns  = "number_of_runs"
)

// Sites switch these on to run Judge0 without cgroups. A sandbox's limits are for all its processes together,
// which makes no difference to a program that stays within them. One that does not is told.
const (
	perProcessTime   = "enable_per_process_and_thread_time_limit"
	perProcessMemory = "enable_per_process_and_thread_memory_limit"
)

var perProcessLimits = []string{perProcessTime, perProcessMemory}

// A limit is one of a submission's numbers.
type limit struct {
	name               string
	least, usual, most float64
	isTime             bool
}

// limitsUnder has Judge0's defaults, and the policy's maximums.
func limitsUnder(policy *sandpit.Policy) []limit {
	seconds, memory := policy.MaxTimeout.Seconds(), float64(policy.Memory>>20<<10)
	limits := []limit{
		{cpuTimeLimit, 0, 5, seconds, true},
		// It only delays the end of a program that has already lost.
		{cpuExtraTime, 0, 1, seconds, true},
		{wallTimeLimit, 1, 10, seconds, true},
		{memoryLimit, 2048, 128000, memory, false},
		{stackLimit, 0, 64000, memory, false},
		// The policy's limit takes its place. That will do for a guard against fork bombs, as Judge0's default
		// and sites' 10 or 16 are, but not for a number that is meant to forbid threads.
		{maxProcesses, 10, 60, float64(policy.Processes), false},
		{maxFileSize, 0, 1024, engine.MaxOutputBytes >> 10, false},
		{numberOfRuns, 1, 1, 20, false},
	}
	for i, l := range limits {
		limits[i].least, limits[i].usual = min(l.least, l.most), min(l.usual, l.most)
	}
	return limits
}

// read returns the limit's value in a submission, or what is wrong with it in Rails's words.
func (l limit) read(p params) (value float64, problem string) {
	given := strings.TrimSpace(p[l.name])
	if given == "" {
		return l.usual, ""
	}
	switch value, err := strconv.ParseFloat(given, 64); {
	case err != nil || math.IsNaN(value):
		return 0, "is not a number"
	case value < l.least:
		return 0, "must be greater than or equal to " + strconv.FormatFloat(l.least, 'f', -1, 64)
	case value > l.most:
		return 0, "must be less than or equal to " + strconv.FormatFloat(l.most, 'f', -1, 64)
	case l.isTime:
		return value, ""
	default:
		return math.Trunc(value), ""
	}
}

// decimal writes a number of seconds as Rails writes a decimal column: a string, with at least one digit after the point.
func decimal(seconds float64) string {
	text := strconv.FormatFloat(math.Round(seconds*1000)/1000, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}
