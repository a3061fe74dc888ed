package engine

import (
	"cmp"
	"slices"
	"sync"

	"github.com/sandpit/sandpit/internal/engine/output/spool"
)

// maxTestOutput is the output that all the cases of one request may return.
const maxTestOutput = 64 << 20

// A caseBudget bounds that output. Every case is sure of an equal share of a
// quarter of it. The rest goes to longer streams as they come, if they then need no cut.
type caseBudget struct {
	share int

	mu    sync.Mutex
	spare int64
}

func newCaseBudget(cases int) *caseBudget {
	return &caseBudget{share: maxTestOutput / 4 / cases, spare: maxTestOutput - maxTestOutput/4}
}

// divide gives the bytes that each part of one case must be cut to, or 0 where the budget covers it.
func (b *caseBudget) divide(parts []*spool.Buffer, chars int) (rooms [3]int) {
	if b == nil {
		return rooms
	}
	// The shortest go first, and leave what they do not need to the others.
	order := []int{0, 1, 2}
	slices.SortFunc(order, func(i, j int) int { return cmp.Compare(parts[i].Reader().Size(), parts[j].Reader().Size()) })
	left := b.share
	for done, i := range order {
		room := left / (len(order) - done)
		size := parts[i].TextSize(chars)
		// A flood has lost its middle already, so more of it is worth no memory.
		if _, dropped := parts[i].Size(); size > int64(room) && (dropped > 0 || !b.borrow(size-int64(room))) {
			rooms[i] = room
		}
		left -= int(min(size, int64(room)))
	}
	return rooms
}

func (b *caseBudget) borrow(size int64) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if size > b.spare {
		return false
	}
	b.spare -= size
	return true
}
