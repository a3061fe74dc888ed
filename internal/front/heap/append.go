package heap

import (
	"runtime/debug"
	"slices"
	"time"
	"weak"
)

// growth bounds both what a request reserves ahead of its bytes, and the garbage that it leaves: a third of its room.
const growth = 4

// Append adds a part to a request that has at most limit bytes. Its last step of growth is to exactly that limit.
func Append(request *[]byte, part []byte, limit int) {
	if size := len(*request) + len(part); size > cap(*request) && *request != nil {
		room := max(limit, size)
		for room/growth >= size {
			room /= growth
		}
		if room >= large {
			// Earlier requests, and then the smaller buffer, would add to the peak until the collector came to them.
			Expect(room)
			freeAnswered()
			defer debug.FreeOSMemory()
		}
		*request = append(newBuffer(room), *request...)
	}
	*request = append(*request, part...)
}

// answered has the large requests that may still be in memory after their replies. mu guards it.
var answered []weak.Pointer[byte]

func isFreed(request weak.Pointer[byte]) bool { return request.Value() == nil }

// Answered says that a request has had its reply. part is most of it.
func Answered(part []byte) {
	if len(part) >= large {
		Expect(len(part))
		mu.Lock()
		defer mu.Unlock()
		answered = append(slices.DeleteFunc(answered, isFreed), weak.Make(&part[0]))
	}
}

// freeAnswered waits a little for the engine, which holds a request after its reply until the run's files are safe.
func freeAnswered() {
	mu.Lock()
	requests := answered
	answered = nil
	mu.Unlock()
	for pause := 5 * time.Millisecond; ; pause *= 2 {
		debug.FreeOSMemory()
		if requests = slices.DeleteFunc(requests, isFreed); len(requests) == 0 || pause > time.Second/2 {
			return
		}
		time.Sleep(pause)
	}
}
