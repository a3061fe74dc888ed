package sandboxfusion

import (
	"encoding/json"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/sandpit/sandpit/internal/front/api"
)

// keepAliveInterval is within the 10 s of silence that verl allows beyond a request's own timeouts.
var keepAliveInterval = 5 * time.Second

// A slowReply sends spaces ahead of its JSON, so that a client's read timeout does not end a call that is waiting its turn.
type slowReply struct {
	w http.ResponseWriter
	// stop waits for the last space. Until then, only the goroutine that sends them uses w and begun.
	stop  func()
	begun bool
}

func keepAlive(w http.ResponseWriter) *slowReply {
	done, ticker := make(chan struct{}), time.NewTicker(keepAliveInterval)
	var sender sync.WaitGroup
	reply := &slowReply{w: w, stop: sync.OnceFunc(func() {
		close(done)
		sender.Wait()
	})}
	sender.Go(func() {
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
				reply.sendSpace()
			}
		}
	})
	return reply
}

// sendSpace ignores errors: a client that has left has cancelled its run.
func (r *slowReply) sendSpace() {
	if !r.begun {
		r.begun = true
		api.BeginJSON(r.w, http.StatusOK)
	}
	_, _ = io.WriteString(r.w, " ")
	_ = http.NewResponseController(r.w).Flush()
}

// send loses the status once a space has gone out. The body alone then tells of an error.
func (r *slowReply) send(status int, body *response) {
	if r.stop(); !r.begun {
		api.WriteJSON(r.w, status, body)
		return
	}
	_ = json.NewEncoder(r.w).Encode(body)
}
