package batch

import (
	"fmt"
	"strconv"
	"strings"
)

// JobIndexVariable is where Kubernetes puts the index of an Indexed Job's pod.
const JobIndexVariable = "JOB_COMPLETION_INDEX"

// A Shard is every Count-th request, from the one at Index. The zero value is all of them.
type Shard struct{ Index, Count int }

// ParseShard reads I/N, or N alone with jobIndex for I.
func ParseShard(spec, jobIndex string) (Shard, error) {
	if spec == "" {
		return Shard{}, nil
	}
	index, count, found := strings.Cut(spec, "/")
	if !found {
		index, count = "", spec
	}
	if index == "" {
		if index = jobIndex; index == "" {
			return Shard{}, fmt.Errorf("--shard %s has no index and %s is not set; give I/N, such as 0/4", spec, JobIndexVariable)
		}
	}
	i, indexErr := strconv.Atoi(index)
	n, countErr := strconv.Atoi(count)
	if indexErr != nil || countErr != nil || i < 0 || i >= n {
		return Shard{}, fmt.Errorf("--shard %s/%s: give I/N with I from 0 to N-1, such as 0/4", index, count)
	}
	return Shard{i, n}, nil
}

func (s Shard) holds(request int) bool { return s.Count == 0 || request%s.Count == s.Index }
