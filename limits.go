package sandpit

import (
	"fmt"
	"time"

	"github.com/sandpit/sandpit/internal/engine"
)

// A request with a CPU limit and no time limit gets so much time that a busy machine does not end it first.
const (
	timePerCPUTime = 10
	timeToStart    = 2 * time.Second
)

// narrow gives the job the limits of its request, which never pass the policy's,
// and a note for each that was lowered. It compares before it multiplies, so
// that no number can overflow into a small or negative limit.
func narrow(p *Policy, q *Request, job *engine.Job) error {
	switch {
	case q.TimeoutMS < 0 || q.MemoryMB < 0 || q.MaxOutput < 0:
		return engine.Refuse(ErrInvalid, "timeout_ms, memory_mb and max_output cannot be negative")
	case q.CPULimitMS < 0 || q.StackMB < 0:
		return engine.Refuse(ErrInvalid, "cpu_limit_ms and stack_mb cannot be negative")
	case q.WaitMS < 0:
		return errNegativeWait()
	case q.MemoryMB > 0 && q.StackMB > q.MemoryMB:
		return engine.Refuse(ErrInvalid, "stack_mb is larger than memory_mb, which includes the stack")
	}
	atMost := func(field string, asked, most int64, flag string) int64 {
		if asked > most {
			job.Notes = append(job.Notes, fmt.Sprintf("%s was lowered to %d, the most that %s allows", field, most, flag))
		}
		return min(asked, most)
	}
	mostMS := p.MaxTimeout.Milliseconds()
	job.Timeout = time.Duration(atMost("timeout_ms", q.TimeoutMS, mostMS, "--max-timeout")) * time.Millisecond
	job.Memory = atMost("memory_mb", q.MemoryMB, p.Memory>>20, "--memory") << 20
	job.CPULimit = time.Duration(atMost("cpu_limit_ms", q.CPULimitMS, mostMS, "--max-timeout")) * time.Millisecond
	job.Stack = atMost("stack_mb", q.StackMB, p.Memory>>20, "--memory") << 20
	if job.Wait = waitOf(q.WaitMS); job.Wait > 0 && job.Options.KeepNothing {
		job.Wait, job.Notes = 0, append(job.Notes, "wait_ms was ignored, since here nothing could ask for the result later")
	}
	if job.Memory == 0 {
		job.Memory = p.Memory
	}
	switch job.DefaultTimeout = q.TimeoutMS == 0; {
	case job.Timeout > 0:
	case job.CPULimit == 0:
		job.Timeout = p.Timeout
	case job.CPULimit > (p.MaxTimeout-timeToStart)/timePerCPUTime:
		job.Timeout = p.MaxTimeout
	default:
		job.Timeout = timePerCPUTime*job.CPULimit + timeToStart
	}
	return nil
}
