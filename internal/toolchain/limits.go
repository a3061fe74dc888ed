package toolchain

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
)

// Limits are what a runtime is sized to as it starts, in bytes. Zero leaves the runtime's own size.
type Limits struct{ Memory, Stack int64 }

// Limits gives those of a run that has that much memory, and asks for that stack or for zero.
func (l *Language) Limits(memory, stack int64) Limits {
	return Limits{Memory: memory, Stack: cmp.Or(stack, l.StackMB<<20)}
}

// stack is a size to tell a runtime, where the row and the request chose none too.
func (l Limits) stack() int64 { return cmp.Or(l.Stack, 8<<20) }

// heap is a soft limit for a collector such as Go's, which would let garbage grow as large as what is live.
func (l Limits) heap() int64 { return cmp.Or(l.Memory-l.Memory/8, math.MaxInt64) }

// jvmOptions size the heap and the stacks. A JVM would go by the host's memory, and so pass
// the limit with garbage alone. The young generation is small, since one array must fit in the rest.
func (l Limits) jvmOptions() []string {
	options := []string{"-Xms96m", "-Xmn64m"}
	if memory := l.Memory >> 20; memory > 0 {
		// The JVM holds classes, compiled code and the collector's tables besides.
		heap := max(memory-24-min(memory/16, 32)-memory/256, 8)
		options = []string{
			fmt.Sprintf("-Xms%dm", min(heap, 96)), fmt.Sprintf("-Xmn%dm", min(max(heap/10, 2), 64)), fmt.Sprintf("-Xmx%dm", heap),
		}
	}
	if l.Stack > 0 {
		const most = 1 << 30 // A JVM refuses more.
		options = append(options, fmt.Sprintf("-Xss%dk", min(l.Stack, most)>>10))
	}
	return options
}

// V8Options do the same for Node and Deno.
func (l Limits) V8Options() (options []string) {
	if memory := l.Memory >> 20; memory > 0 {
		// The young generation takes up to three of these.
		semiSpace := min(max(memory/32, 1), 16)
		options = append(options, fmt.Sprintf("--max-semi-space-size=%d", semiSpace),
			fmt.Sprintf("--max-old-space-size=%d", max(memory-3*semiSpace-16-memory/32, 16)))
	}
	if l.Stack > 0 {
		// V8 checks only its own frames, and a process that reaches the true end crashes.
		const spare = 256 << 10
		options = append(options, "--stack-size="+strconv.FormatInt(max(l.Stack-spare, l.Stack/2)>>10, 10))
	}
	return options
}
